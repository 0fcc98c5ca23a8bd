"""`grace advise`, and the page of `grace project --report`."""

import re
import shutil
from pathlib import Path

from support import EXAMPLE, run, size_of

import grace as api

MAKEFILE = """CFLAGS = -Os $(MORE)
app: console.o spare.o
\t$(CC) $^ $(LDFLAGS) -o $@
"""


def test_the_advised_flags_give_the_printed_bytes_with_plain_clang(
    llvm, clang, small_coreset, monkeypatch
):
    monkeypatch.setattr("grace.project.advice._LAUNCHER_BUILDS", 1)
    shutil.copy(EXAMPLE, "console.c")
    Path("spare.c").write_text("int spare(int *a, int n) { return a[n] * a[n + 1] / n; }")
    Path("Makefile").write_text(MAKEFILE)
    # These tests refuse an image that has lost its unused function.
    check = f"{llvm.tool('llvm-nm')} app | grep -q spare"
    *singles, best = api.advise('make CC="$CC"', artifact="app", check=check, jobs=1)
    assert size_of(llvm, "app") == best.baseline and not Path("grace.lock").exists()
    by_name = {record.name: record for record in singles}
    assert {"-Oz", "frame pointers", "string merging"} < by_name.keys()
    assert not {"section collection", "link-time optimisation"} & by_name.keys()
    unwinding = by_name["no unwind tables"]
    assert unwinding.caution and unwinding.tuned < unwinding.baseline
    assert best.caution is None and "-fno-unwind-tables" not in best.compile_flags
    assert best.with_launcher <= best.tuned < min(r.tuned for r in singles if not r.caution)
    for record in (unwinding, best):
        flags = (f"MORE={' '.join(record.compile_flags)}", f"LDFLAGS={' '.join(record.link_flags)}")
        run("make", "-B", f"CC={clang}", *flags)
        assert size_of(llvm, "app") == record.tuned


def test_flags_that_lose_a_section_get_a_caution_and_a_budget_is_kept(llvm, firmware):
    with Path("app.c").open("a") as source:
        source.write('__attribute__((section(".vectors"))) void (*const table[])(void) = {_start};')
    link = "'LINK=$(CC) $(F) -nostdlib'"
    done = firmware.run("advise", link, "--budget", "0.1", "--json")
    lto, best = done.records
    assert lto["link_flags"] == ["-flto"] and ".vectors" in lto["caution"]
    assert (best["compile_flags"], best["tuned"], best["caution"]) == ([], best["baseline"], None)
    assert "the budget ran out" in done.stderr


def test_a_compile_of_several_sources_gets_the_flags_too(llvm, clang, grace):
    shutil.copy(EXAMPLE, "console.c")
    Path("spare.c").write_text("int spare(void) { return 1; }")
    build = "$CC -O2 -c console.c spare.c && $CC console.o spare.o -o app"
    words = ("--artifact", "app", "--budget", "0.1", "--json")
    first, *_ = grace("advise", "--build", build, *words).records
    run(clang, "-O2", *first["compile_flags"], "-c", "console.c", "spare.c")
    run(clang, "console.o", "spare.o", *first["link_flags"], "-o", "app")
    assert first["compile_flags"] and first["tuned"] == size_of(llvm, "app")


def test_the_page_tells_the_run_and_keeps_names_as_text(llvm, grace, small_coreset):
    shutil.copy(EXAMPLE, "<b>a.c")
    Path("fast.c").write_text("int fast(void) { return 1; }")
    build = "$CC -Oz -c ./*a.c -o a.o && $CC -O1 -c fast.c && $CC a.o fast.o -o app"
    words = ("--artifact", "app", "--top", "2", "--refine", "none", "--report", "out/run.html")
    grace("project", "--build", build, *words)
    page = Path("out/run.html").read_text()
    assert "&lt;b&gt;a.c" in page and "<b>" not in page and not re.search("src=|href=", page)
    assert f"<td>{size_of(llvm, 'app'):,}</td>" in page and "<polyline" in page
    assert re.search(r"fast\.c</td>.*-O1, not -Os or -Oz", page)
