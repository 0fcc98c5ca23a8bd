"""This project's parsers on input that nobody would write, and hostile stored files."""

import hashlib
import io
import json
import tarfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import count_after, recognised, run

from grace import count_features
from grace.core import arguments, catalogue
from grace.core.errors import InputError, UsageError
from grace.core.features import NAMES
from grace.core.reasons import TABLE
from grace.core.recipe import Recipe, Tail
from grace.coreset.importer import import_sequences
from grace.corpus.fetch import fetch
from grace.corpus.manifest import Package
from grace.ir.text import Text
from grace.lock import LockEntry, check_recipe
from grace.routes.step import Step

GENES = st.sampled_from(sorted(catalogue.genes()))
NOISE = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=6)
WORDS = "-c -o -x c -Oz -O2 -MF -MD -flto -fuse-ld=lld a.c b.o -- - @ @absent -I -Wp,-MD -target"
many = settings(max_examples=400)


def reached(check, *strategies):
    """Run a property, and count the examples by the word that it returns for each."""
    kinds = Counter()

    @many
    @given(st.tuples(*strategies))
    def run_check(example):
        kinds[check(*example)] += 1

    run_check()
    return kinds


def test_an_imported_list_gives_only_catalogue_genes():
    def check(pieces):
        Path("list.txt").write_text("".join(pieces))
        try:
            coreset, _ = import_sequences(Path("list.txt"))
        except UsageError:
            return "refused"
        assert {g for entry in coreset.sequences for g in entry.genes} <= catalogue.genes().keys()
        return "imported"

    marks = st.sampled_from([*",()<> \n#", "--", "-passes="])
    kinds = reached(check, st.lists(GENES | NOISE | marks, max_size=15))
    assert min(kinds["imported"], kinds["refused"]) >= 20


def test_any_compiler_command_is_tuned_or_passed_through():
    def check(words):
        step = recognised(["clang", *words])
        if not isinstance(step, Step):
            assert step.id in TABLE and step.label.isprintable()
            return "passed through"
        assert arguments.level(step.flags) == "Oz" and step.name in words
        assert arguments.lto_mode(step.flags) is None and "-c" not in step.flags
        return "tuned"

    # Few random commands can be tuned, so half are a sound one with other words mixed in.
    others = st.lists(st.sampled_from(WORDS.split()) | NOISE, max_size=8)
    mixed = others.flatmap(lambda some: st.permutations(["-c", "-Oz", "a.c", *some[:3]]))
    kinds = reached(check, others | mixed)
    assert min(kinds["tuned"], kinds["passed through"]) >= 20


def test_a_lock_entry_can_give_opt_nothing_but_passes_and_listed_options():
    def check(stem, tail, name, attribute):
        tails = (Tail(tuple(tail), {name: attribute}), Tail(("dce",), {"g": ""}))
        entry = LockEntry("a.c", "", "", "18", "", 2, 1, recipe=Recipe(tuple(stem), tails))
        try:
            check_recipe(Path("grace.lock"), entry)
        except UsageError:
            return "refused"
        for flag in (flag for flags in entry.recipe.opt_runs(18, False) for flag in flags):
            assert flag in catalogue.genes() or flag.startswith(("-passes=", "-force-"))
        return "accepted"

    genes = st.lists(GENES, max_size=2) | st.lists(GENES | NOISE, max_size=3)
    kinds = reached(check, genes, genes, NOISE, st.sampled_from(["", "minsize"]) | NOISE)
    assert min(kinds["accepted"], kinds["refused"]) >= 20


def test_counts_of_random_ir_agree(llvm):
    paths = [Path(f"{seed}.ll") for seed in range(12)]
    for seed, path in enumerate(paths):
        run(llvm.tool("llvm-stress"), f"-seed={seed}", "-size=120", "-o", path)
    for path, record in zip(paths, count_features(paths), strict=True):
        counts = dict(zip(NAMES, record.features, strict=True))
        assert (
            counts["TotalInsts"] == count_after(llvm, path) == Text(path.read_text()).instructions()
        )
        assert counts["BBNoPhi"] + counts["BeginPhi"] == counts["TotalBlocks"]


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.SYMTYPE])
def test_an_archive_stays_inside_its_folder(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("GRACE_DATA_DIR", str(tmp_path / "data"))
    member = tarfile.TarInfo("../../../escaped" if kind == tarfile.REGTYPE else "link")
    member.type, member.linkname = kind, str(tmp_path)
    with tarfile.open("bad.tar", "w") as archive:
        archive.addfile(member, io.BytesIO())
    digest = hashlib.sha256(Path("bad.tar").read_bytes()).hexdigest()
    with pytest.raises(InputError, match="cannot unpack"):
        fetch(Package("bad", "file", "bad.tar", digest), Path())
    assert not [*tmp_path.rglob("escaped"), *tmp_path.rglob("link")]


def test_a_prelink_entry_cannot_load_a_plugin(clang):
    Path("a.c").write_text("int f(void) { return 1; }")
    entry = {"source": "a.c", "target": "x86_64-linux-gnu", "flags": "-Oz -flto", "llvm": "18"}
    entry |= {"source_sha256": "", "baseline": 0, "tuned": 0, "kind": "prelink"}
    lock = {"format": 1, "units": [entry | {"recipe": {"genes": ["-load=./x.so"]}}]}
    Path("grace.lock").write_text(json.dumps(lock))
    printed = run("sh", "-c", f"grace-cc {clang} -Oz -flto -c a.c 2>&1")
    assert "not an allowed gene" in printed and Path("a.o").read_bytes().startswith(b"BC")
