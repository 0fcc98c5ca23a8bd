"""The bound on the stack, which follows chains of calls from each entry point."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import front_end, write_coreset

from grace.core.calls import INDIRECT, Node, components
from grace.core.stack import StackLimit, Usage
from grace.ir.text import Text

THUMB = ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-ffunction-sections")
EITHER = """
void use(char *), fill(char *), deep(void);
static int either(int which) {
    char b[1024];
    if (which) { use(b); use(b + 1); return b[5] * b[3]; }
    fill(b); fill(b + 4); return b[9] - b[1];
}
int second(void) { return either(0) + 2; }
"""


def usage(entries="main", **functions):
    """Each function is its frame, then its callees."""
    graph = {
        name: Node(1, dict.fromkeys(callees, 1), name in entries.split())
        for name, (_, *callees) in functions.items()
    }
    return Usage(graph, {name: frame for name, (frame, *_) in functions.items()})


def excess(before, after):
    return StackLimit(64, dict(before.frames), before.entries).excess(after)


def test_frames_that_each_keep_the_limit_may_add_up_to_more():
    before = usage(main=(8, "a", "other"), a=(8, "b"), b=(8,), other=(8,))
    after = usage(main=(8, "a", "other"), a=(48, "b"), b=(48,), other=(48,))
    assert excess(before, after) == ("the stack of main grows by 80 bytes", ("a", "b"))
    assert after.growth_over(before) == {"main": 80}


def test_a_frame_that_moves_into_its_caller_is_no_growth():
    assert not excess(usage(main=(8, "a"), a=(900,)), usage(main=(908,)))


@pytest.mark.parametrize("out", ["library", INDIRECT])
def test_a_call_out_of_the_module_may_not_start_deeper(out):
    assert excess(usage(main=(8, "a", out), a=(900,)), usage(main=(908, out)))


def test_a_helper_is_no_way_out():
    assert not excess(usage(main=(8, "a", "memcpy"), a=(900,)), usage(main=(908, "memcpy")))


def test_each_frame_of_a_recursion_is_bounded():
    before = usage(main=(8, "walk"), walk=(8, "walk", "leaf"), leaf=(200,))
    assert excess(before, usage(main=(8, "walk"), walk=(208, "walk"))).culprits == ("walk",)


def test_it_says_where_the_depth_is_unknown():
    found = usage("a b c", a=(8, "x"), x=(8, "y"), y=(8, "x"), b=(8, INDIRECT), c=(8, "library"))
    assert found.unknown == {"a": "recursion", "b": "indirect call"}


@given(st.lists(st.sets(st.integers(0, 7), max_size=3), min_size=8, max_size=8))
def test_components_are_what_reaches_each_other_callees_first(edges):
    graph = {str(n): Node(1, {str(c): 1 for c in to}, False) for n, to in enumerate(edges)}
    reach = {name: {name} for name in graph}
    for _ in graph:
        reach = {f: seen.union(*(graph[g].calls for g in seen)) for f, seen in reach.items()}
    done = set()
    for component in components(graph):
        first = component[0]
        assert sorted(component) == sorted(f for f in reach[first] if first in reach[f])
        done.update(component)
        assert reach[first] <= done
    assert done == graph.keys()


def test_a_long_chain_needs_no_deep_recursion():
    chain = {f"f{n}": (8, f"f{n + 1}") for n in range(5000)}
    assert usage("f0", **chain).growth_over(usage("f0", f0=(0,))) == {"f0": 40_000}


def test_the_graph_is_read_from_the_ir(each_llvm):
    Path("a.c").write_text(
        "struct big { int a[9]; } make(int); void (*hook)(void);\n"
        'static void handler(void) {} static void inner(void) { __asm__("nop # %0(" :: "r"(1)); }\n'
        'void alias(void) __attribute__((alias("inner")));\n'
        "static void jumps(int k) { static void *to[] = {&&a, &&b}; goto *to[k]; a: hook(); b:; }\n"
        "void outer(void) { hook = handler; make(1); make(2); alias(); jumps(1); }\n"
    )
    graph = Text(front_end(each_llvm, "a.c", Path("a.ll")).read_text()).call_graph()
    assert {name: (node.calls, node.is_entry) for name, node in graph.items()} == {
        "inner": ({}, True),
        "handler": ({}, True),
        "jumps": ({INDIRECT: 1}, False),
        "outer": ({"make": 2, "inner": 1, "jumps": 1}, True),
    }


@pytest.fixture
def inlined(grace, each_llvm):
    def tune(first, *options):
        Path("a.c").write_text(EITHER + first)
        write_coreset(Path("c.json"), ["-inline-threshold=120", "default<Oz>"])
        words = ("tune", "a.c", "--coreset", "c.json", "--refine", "none", *options)
        return grace(*words, "--llvm", each_llvm.major, "--", *THUMB)

    return tune


def test_harmless_inlining_ships_and_is_reported(inlined):
    [record] = inlined("int first(void) { return either(1) + 1; }", "--json").records
    assert not record["fell_back"] and record["stack_growth"]["first"] >= 1024
    assert "stack_depth_growth" not in record


def test_inlining_that_deepens_a_call_is_bounded_on_bare_metal(inlined):
    first = "int first(void (*then)(void)) { int n = either(1); then(); return n + 1; }"
    assert inlined(first, "--json").records[0]["fell_back"]
    printed = inlined(first, "--max-stack-growth", 5000).stdout
    assert "stack is unknown from first (indirect call)" in printed
