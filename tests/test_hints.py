"""Hints: lock files name them, so each must do the very same to a function in every release."""

import re
from pathlib import Path

import pytest
from support import build

from grace.core.recipe import Recipe

ODDS = {"1, i32 1": "=", "1000, i32 1": "<", "1, i32 1000": ">", "7, i32 3": "own"}


def ladder(steps, own_odds=()):
    blocks = (
        f"b{n}:\n  %c{n} = call i1 @test()\n  br i1 %c{n}, label %b{n + 1}, label %b{steps}"
        + ", !prof !0" * (n in own_odds)
        for n in range(steps)
    )
    Path("a.ll").write_text(
        "declare i1 @test()\ndefine void @f() {\n"
        + "\n".join(blocks)
        + f'\nb{steps}:\n  ret void\n}}\n!0 = !{{!"branch_weights", i32 7, i32 3}}\n'
    )


def hinted(toolchain, tail):
    recipe = Recipe(()).with_tails({"f": tuple(tail.split())})
    return build(toolchain, "a.ll", recipe, "out.ll").read_text()


def odds_in(text):
    nodes = dict(re.findall(r'(!\d+) = !{!"branch_weights", i32 (.*)}', text))
    marks = re.findall(r"br i1 [^!\n]*(?:!prof (!\d+))?", text)
    return "".join(ODDS[nodes[mark]] if mark else "." for mark in marks)


@pytest.mark.parametrize(
    ("steps", "tail", "odds"),
    [
        (16, "odds<even> odds<first;1> odds<second;8>", "<<============>>"),
        (16, "odds<drawn;1>", "...>=<.........."),
        (3, "odds<first;1> odds<second;8>", "<.>"),
        (0, "odds<even;1> odds<drawn;1> block-order<1>", ""),
    ],
)
def test_odds_go_to_the_same_branches(llvm, steps, tail, odds):
    ladder(steps)
    assert odds_in(hinted(llvm, tail)) == odds


def test_a_branch_keeps_the_odds_that_it_came_with(each_llvm):
    ladder(3, own_odds=[1])
    assert odds_in(hinted(each_llvm, "odds<even> odds<second>")) == ">own>"


def test_blocks_take_the_same_order_and_the_entry_stays_first(each_llvm):
    ladder(7)
    assert "".join(re.findall(r"(?m)^b(\d):", hinted(each_llvm, "block-order<2>"))) == "01437562"
