"""Methods that do not search: a standard pipeline, or every sequence of a coreset."""

from typing import ClassVar

from grace.bench.method import Method, Problem
from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.coreset import shipped


class Fixed(Method):
    sequences: ClassVar[list[Genes]]

    def search(self, problem: Problem) -> None:
        problem.scores(catalogue.restrict(self.sequences, problem.genes)[: problem.remaining])


class Oz(Fixed):
    sequences: ClassVar = [catalogue.OZ]


class O3(Fixed):
    sequences: ClassVar = [catalogue.O3]


def of_coreset(name_or_file: str) -> type[Method]:
    class OfCoreset(Fixed):
        sequences: ClassVar = shipped.find(name_or_file).bare_sequences

    return OfCoreset
