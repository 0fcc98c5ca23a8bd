"""The latest stems of one program inside a worker, from which trials of tails and options start."""

import contextlib
import functools
from collections.abc import Callable, Iterator

from grace.core.application import Application
from grace.core.queries import DrawnGraph, FunctionSizes, SizeExcerpt, TableSaving
from grace.ir import tables
from grace.ir.applying import apply_stem, apply_tails, run_sequence, takes_a_tail
from grace.ir.shelf import Shelf
from grace.ir.sizing import Sizer
from grace.ir.text import Text
from grace.llvm.door import Library
from grace.llvm.module import Context, Module

_STEMS_KEPT = 4


class Stems:
    """`untuned` gives the bitcode of the program before any pass."""

    def __init__(self, llvm: Library, untuned: Callable[[], bytes]) -> None:
        self._llvm = llvm
        self._untuned = functools.cache(untuned)
        self._bitcode = functools.lru_cache(_STEMS_KEPT)(self._run_stem)
        self._shelf: tuple[Application, Shelf] | None = None
        self._sizer = Sizer()

    def close(self) -> None:
        if self._shelf:
            self._shelf[1].close()
        self._shelf = None

    @contextlib.contextmanager
    def _parsed(self, bitcode: bytes) -> Iterator[Module]:
        with Context(self._llvm) as context:
            self._llvm.ContextSetDiscardValueNames(context.ref, True)
            yield context.parse(bitcode)

    def _run_stem(self, stem: Application) -> bytes:
        with self._parsed(self._untuned()) as module:
            apply_stem(module, stem)
            module.verify()
            return module.bitcode()

    def _after_stem(self, application: Application) -> bytes:
        return self._bitcode(application.of(application.recipe.stem))

    def _run_tails(self, application: Application) -> bytes:
        with self._parsed(self._after_stem(application)) as module:
            apply_tails(module, application)
            module.verify()
            return module.bitcode()

    def applied(self, application: Application) -> contextlib.AbstractContextManager[Module]:
        run = self._run_tails if application.recipe.functions else self._after_stem
        return self._parsed(run(application))

    def graph(self, application: Application) -> DrawnGraph:
        with self._parsed(self._after_stem(application)) as module:
            is_fixed = lambda f: module.section(f) or not takes_a_tail(module, f)  # noqa: E731
            fixed = frozenset(map(module.name, filter(is_fixed, module.definitions())))
            return DrawnGraph(Text(module.text()).call_graph(), fixed)

    def table_saving(self, application: Application) -> TableSaving:
        if application.major < tables.FIRST_MAJOR:
            return TableSaving(0)
        with self._parsed(self._after_stem(application)) as module:
            return TableSaving(tables.narrowing_saves(module))

    def sizes(self, query: SizeExcerpt) -> FunctionSizes:
        if not self._shelf or self._shelf[0] != query.shelved:
            self.close()
            self._shelf = (query.shelved, Shelf(self._llvm, self._after_stem(query.shelved)))
        shelf, change = self._shelf[1], query.shelved.of(query.change)
        with shelf.excerpt(query.kept, query.inlined) as module:
            if query.change.stem.genes:
                run_sequence(module, change, inlines=True)
            apply_tails(module, change)
            module.verify()
            options = change.mandate.options + query.change.codegen_options
            found = self._sizer.sizes(module, options, shelf.defined, linked=query.linked)
        return FunctionSizes(found)
