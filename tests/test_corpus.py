import hashlib
import io
import json
import tarfile
from pathlib import Path

import pytest
from support import EXAMPLE, ROOT, count_after, run

from grace.corpus.fetch import fetch
from grace.corpus.manifest import Package, read_manifest


def package(name, files, **fields):
    with tarfile.open(f"{name}.tar.gz", "w:gz") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}-1/{path}")
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    digest = hashlib.sha256(Path(f"{name}.tar.gz").read_bytes()).hexdigest()
    return {
        "name": name,
        "registry": "file",
        "file": f"{name}.tar.gz",
        "sha256": digest,
        "globs": ["*.c"],
        **fields,
    }


def test_two_runs_may_unpack_a_package_at_once(monkeypatch, tmp_path):
    def extract_after_a_rival(*arguments, **options):
        monkeypatch.setattr(tarfile.TarFile, "extractall", extract)
        fetch(wanted, Path())
        extract(*arguments, **options)

    monkeypatch.setenv("GRACE_DATA_DIR", str(tmp_path / "data"))
    wanted, extract = Package(**package("one", {"a.c": "int a;"})), tarfile.TarFile.extractall
    monkeypatch.setattr(tarfile.TarFile, "extractall", extract_after_a_rival)
    assert (fetch(wanted, Path()) / "a.c").read_text() == "int a;"


@pytest.fixture
def build(grace, llvm, monkeypatch, tmp_path):
    monkeypatch.setenv("GRACE_LLVM", str(llvm.prefix))
    monkeypatch.setenv("GRACE_DATA_DIR", str(tmp_path / "data"))

    def built(packages, *words, status=0):
        Path("manifest.json").write_text(json.dumps(packages))
        grace("corpus", "build", "manifest.json", "-o", "out", *words, status=status)
        return json.loads(Path("out/corpus.json").read_text())

    return built


def test_a_manifest_is_checked_deduplicated_and_its_failures_listed(build):
    same = "int f(int x) { return x + N; }"
    files = {"a.c": same, "twin.c": same, "bad.c": "int (", "skip.c": "int ("}
    index = build(
        [
            package("good", files, flags=["-DN=1"], exclude=["skip.c"], validation=True),
            package("forged", {"a.c": "int g;"}, sha256="0" * 64),
            package("escaping", {"../../../out.c": "int h;"}),
        ],
        "--kinds",
        "Oz,O2-optimised",
        status=1,
    )
    listed = [(m["path"], m["level"], m["optimised"], m["validation"]) for m in index["modules"]]
    assert listed == [
        ("good/Oz/a.c.bc", "Oz", False, True),
        ("good/O2-optimised/a.c.bc", "O2", True, True),
    ]
    assert index["duplicates"] == 2
    reasons = {failure["unit"]: failure["reason"] for failure in index["failures"]}
    assert "checksum" in reasons["forged"] and "outside" in reasons["escaping"]
    assert "expected" in reasons["good/Oz/bad.c"]


def test_slices_are_small_valid_and_keep_callees(build, grace, llvm):
    build([package("p", {"console.c": EXAMPLE.read_text()})])
    grace("corpus", "slice", "out", "-o", "slices", "--max-instructions", "200")
    slices = list(Path("slices").rglob("*.bc"))
    assert len(slices) >= 4
    assert all(40 <= count_after(llvm, path) <= 200 for path in slices)
    assert any(run(llvm.tool("opt"), "-S", path).count("\ndefine ") > 1 for path in slices)


def test_a_manifest_includes_another_but_no_deeper(build, grace):
    Path("directory.json").write_text(json.dumps([package("old", {"a.c": "int a;"})]))
    index = build(["directory.json", package("new", {"b.c": "int b;"})])
    assert [module["package"] for module in index["modules"]] == ["old", "new"]
    for name, cause in (("manifest.json", "included corpus manifest"), ("gone.json", "gone.json")):
        Path("manifest.json").write_text(json.dumps([name]))
        assert cause in grace("corpus", "build", "manifest.json", "-o", "out", status=2).stderr


@pytest.mark.parametrize("name", ["packages.json", "wide.json"])
def test_a_shipped_manifest_holds_out_whole_packages_and_no_evaluation_project(name):
    packages = read_manifest(ROOT / "corpus" / name)
    assert 0.2 < sum(p.validation for p in packages) / len(packages) < 0.4
    assert not {"zlib", "bzip2", "cjson", "lupa"} & {p.name for p in packages}


def test_the_timed_packages_are_the_corpus_s_own_and_held_out_alike():
    known = {(p.name, p.sha256, p.validation) for p in read_manifest(ROOT / "corpus/packages.json")}
    timed = [p for p in read_manifest(ROOT / "corpus/timed.json") if p.workloads]
    assert timed and {(p.name, p.sha256, p.validation) for p in timed} <= known


LIBRARY = {
    "twice.c": "int twice(int x) { return 2 * x; }",
    "more.c": "int twice(int); int (*how)(int) = twice; int more(int x) { return how(x) + 1; }",
    "other.c": "int less(int x) { return x - 1; } int main(void) { return 99; }",
}


def test_each_workload_makes_a_program_of_what_it_reaches(build, llvm):
    Path("my work.c").write_text(
        "int more(int), less(int);"
        "int workload_up(void) { return more(3) != 7; }"
        "int workload_down(void) { return less(3) != 2; }"
    )
    packages = [package("one", LIBRARY, workloads="my work.c", validation=True)]
    index = build(packages, "--kinds", "O3,O3-merged", "--per-package", "1")
    paths = [f"one/{kind}/{name}.bc" for kind in ("O3", "O3-merged") for name in ("down", "up")]
    assert [m["path"] for m in index["modules"] if m["validation"]] == paths
    for path in paths:
        run(llvm.tool("clang"), "-w", f"out/{path}", "-o", "program")
        run("./program")
    up, merged = (run(llvm.tool("opt"), "-S", f"out/{path}") for path in paths[1::2])
    assert "define dso_local i32 @twice" in up and "@less" not in up
    assert "define internal i32 @twice" in merged


def test_workloads_that_are_missing_are_named(build, grace):
    Path("work.c").write_text("int up(void) { return 1; }")
    index = build([package("one", LIBRARY, workloads="work.c")], "--kinds", "O3", status=1)
    [failure] = index["failures"]
    assert failure["unit"] == "one/O3" and "int workload_NAME(void)" in failure["reason"]
    Path("work.c").unlink()
    refusal = grace("corpus", "build", "manifest.json", "-o", "out", status=2).stderr
    assert "one's workloads, work.c: no such file" in refusal


def test_a_debian_package_is_unpacked(monkeypatch, tmp_path):
    monkeypatch.setenv("GRACE_DATA_DIR", str(tmp_path / "data"))
    packing = "echo 2.0 > version && tar caf data.tar.gz usr && ar rc a.deb version data.tar.gz"
    run("sh", "-c", f"mkdir usr && echo text > usr/lib.rs && {packing}")
    digest = hashlib.sha256(Path("a.deb").read_bytes()).hexdigest()
    assert (fetch(Package("a", "file", "a.deb", digest), Path()) / "lib.rs").read_text() == "text\n"
