"""Drafts, in which only the hot functions of a unit are rebuilt."""

from pathlib import Path

import pytest
from support import run

from grace import config, objectives, routes
from grace.building.drafts import Drafts
from grace.building.unit import Terms, Unit
from grace.core.catalogue import O3
from grace.core.compilation import Compilation
from grace.core.recipe import Recipe
from grace.engine.opening import open_engine

# The hot function has a table of labels, and shares state and a string with the rest.
SOURCE = """
extern "C" {
int printf(const char *, ...);
static int count;
__attribute__((constructor)) static void start() { count = 5; }
static __attribute__((noinline)) void clash(const char *name) { printf("%s %d\\n", name, count); }
inline __attribute__((noinline)) int shared(int x) { return x * count; }
int cold(int n) { int sum = 0; for (int i = 0; i < n; i++) sum += shared(i); return sum; }
int hot(int n) {
  static void *const steps[] = {&&even, &&odd};
  goto *steps[n & 1];
even: count += shared(n) & 3; if (--n) goto *steps[count & 1];
odd: for (int i = 0; i < n; i++) clash("odd"); if (n && --n) goto *steps[n & 1];
  return count;
}
}
"""
MAIN = (
    "int hot(int), cold(int); void clash(void) {} int main(void) { return hot(9) + cold(3) < 0; }"
)


@pytest.fixture
def unit(each_llvm, tmp_path):
    Path("unit.cpp").write_text(SOURCE)
    Path("main.c").write_text(MAIN)
    route = routes.of_file(Compilation("unit.cpp", ("-O3", "-g", "-fPIC")), each_llvm)
    with open_engine(config.load({}), each_llvm) as engine:
        yield Unit.load(engine, route, objectives.find("runtime"), "unit", tmp_path, Terms())


def code_of(function, path):
    listing = run("objdump", f"--disassemble={function}", "--no-show-raw-insn", path)
    return [line.split()[1] for line in listing.splitlines() if ":\t" in line]


def test_a_draft_is_the_same_program_with_only_its_hot_functions_changed(unit):
    drafts, clang = Drafts(unit, ["hot", "shared", "inlined_away"]), unit.route.compiler
    tail = ("-unroll-count=4", "loop-unroll<O3;partial;runtime>")
    recipe = Recipe(O3).with_tails({"hot": tail, "cold": tail})
    assert drafts.prepare(recipe)
    draft, whole, plain = drafts.file(recipe), unit.builder.file(recipe), unit.builder.file(None)
    printed = []
    for built in (plain, draft):
        run(clang, "main.c", built)
        printed.append(run("./a.out"))
    assert "odd" in printed[0] and printed[1] == printed[0]
    calls = [
        sum(word.startswith("call") for word in code_of("hot", o)) for o in (plain, draft, whole)
    ]
    assert calls[0] < calls[1] == calls[2]
    assert code_of("cold", draft) == code_of("cold", drafts.cut(recipe.stem))
    assert not drafts.prepare(Recipe(("default<O2>", "-disable-lsr=true")))
