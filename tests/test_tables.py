"""The narrowing of tables: which ones shrink, to what, and that the program stays the same."""

import json
import re
from pathlib import Path

import pytest
from support import CASES, build, output_of, run, size_of

from grace.core.catalogue import OZ
from grace.core.recipe import Recipe

SOURCE = CASES / "tables.c"
NARROWED = Recipe(OZ, narrows_tables=True)
BYTES = {
    "narrow_bytes": 16,
    "narrow_signed": 16,
    "narrow_both_signs": 32,
    "narrow_high": 16,
    "narrow_long": 64,
    "narrow_grid": 48,
    "narrow_sparse": 128,
    "narrow_unwritten": 16,
}


def table_sizes(toolchain, path):
    rows = map(str.split, run(toolchain.tool("llvm-nm"), "-S", "-t", "d", path).splitlines())
    return {row[3]: int(row[1]) for row in rows if row[-1].startswith(("narrow", "wide"))}


@pytest.mark.parametrize("flags", [(), ("-g", "-fPIC")])
def test_only_tables_that_loads_alone_can_see_are_narrowed(each_llvm, flags):
    plain = build(each_llvm, SOURCE, Recipe(OZ), "plain.o", *flags)
    narrow = build(each_llvm, SOURCE, NARROWED, "narrow.o", *flags)
    shrunk = BYTES if each_llvm.major >= 15 else {}
    assert table_sizes(each_llvm, narrow) == table_sizes(each_llvm, plain) | shrunk
    assert output_of(each_llvm, narrow) == output_of(each_llvm, plain)


@pytest.mark.parametrize(
    ("address", "kind"),
    [
        ("getelementptr inbounds i32, ptr @t, i64 %i", "i8"),
        ("getelementptr inbounds [4 x i8], ptr getelementptr (i8, ptr @t, i64 4), i64 %i", "i8"),
        ("getelementptr i32, ptr @t, i64 %i", "i32"),
        ("getelementptr inbounds i16, ptr @t, i64 %i", "i32"),
        ("getelementptr inbounds i32, ptr getelementptr (i8, ptr @t, i64 2), i64 %i", "i32"),
        ("getelementptr inbounds {i32, i32}, ptr @t, i64 %i, i32 1", "i32"),
    ],
)
def test_an_address_must_be_sure_to_fall_on_an_element(llvm, address, kind):
    Path("a.ll").write_text(
        "@t = internal constant [4 x i32] [i32 1, i32 poison, i32 3, i32 4]\n"
        f"define i32 @f(i64 %i) {{\n  %p = {address}\n  %v = load i32, ptr %p\n  ret i32 %v\n}}\n"
    )
    text = build(llvm, "a.ll", Recipe((), narrows_tables=True), "out.ll").read_text()
    assert re.findall(r"constant \[4 x (\w+)]", text) == [kind]


def test_a_short_search_narrows_and_a_lock_file_replays_it(llvm, grace, small_coreset):
    compile_ = f"{llvm.tool('clang')} -Oz -c {SOURCE}".split()
    run(*compile_, "-o", "plain.o")
    words = ("--coreset", small_coreset, "--refine", "tables", "--clean", "rm -f tables.o")
    grace("project", "--build", f"$CC -Oz -c '{SOURCE}'", *words)
    [entry] = json.loads(Path("grace.lock").read_text())["units"]
    assert entry["recipe"]["narrows_tables"]
    grace("cc", *compile_, "-o", "replayed.o")
    assert BYTES.items() <= table_sizes(llvm, "replayed.o").items()
    assert size_of(llvm, "replayed.o") < size_of(llvm, "plain.o") - 400

    Path("grace.lock").unlink()
    grace("cc", *compile_, "-o", "searched.o")
    assert BYTES.items() <= table_sizes(llvm, "searched.o").items()
