"""One step of a climb that may take several edits at once: those that each pay are stacked."""

import difflib
import itertools
from collections.abc import Sequence

from grace.core.catalogue import Genes, normal
from grace.search.racing import Fitness, race, ranked

_FINALISTS = 8
_FIRST_ROUND = 18


def stacked(parent: Genes, children: Sequence[Genes]) -> list[Genes]:
    """The parent with the edits of the first two children, of the first three, and so on."""
    edits: list[tuple[int, int, Genes]] = []
    stacks = []
    for child in children:
        changes = difflib.SequenceMatcher(None, parent, child, autojunk=False).get_opcodes()
        own = [(start, end, child[a:b]) for tag, start, end, a, b in changes if tag != "equal"]
        if not any(start <= stop and at <= end for start, end, _ in own for at, stop, _ in edits):
            edits += own
            genes = list(parent)
            for start, end, replacement in sorted(edits, reverse=True):
                genes[start:end] = replacement
            stacks.append(normal(genes))
    return [stack for stack in stacks[1:] if stack]


def step_up(
    parent: Genes, children: Sequence[Genes], programs: Sequence[int], fitness: Fitness
) -> Genes:
    """The best of the parent, its children and the stacks of those that beat it."""
    keep = _FINALISTS + 1
    ranking = race([parent], children, programs, fitness, keep=keep, first_round=_FIRST_ROUND)
    # Where every finalist beats the parent, it is not in the ranking at all.
    better = list(itertools.takewhile(lambda sequence: sequence != parent, ranking))
    return ranked([ranking[0], *stacked(parent, better)], programs, fitness)[0]
