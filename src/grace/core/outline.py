"""An outline: what a link and a loader see of an object, and the rules that a candidate's keeps."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from grace.core import reasons
from grace.core.reasons import Reason

Names = tuple[str, ...]
# What compilers call unasked, or call in place of one another. No program can count on its
# references to these, so one may go. Mach-O puts an underscore before every name.
_HELPER = re.compile(
    r"_?(b(cmp|zero)|mem(cpy|move|set|cmp|chr|pcpy)|st[rp]n?(len|cmp|cpy|cat|r?chr|str)"
    r"|s?n?printf|fprintf|f?put[sc]|putchar|fwrite|[mc]alloc|free|(sqrt|pow|exp2?|ldexp)[fl]?"
    r"|__aeabi_\w+|__gnu_thumb1_\w+|__riscv_(save|restore)_\d+|__[a-z]+[sdthx][if]\d?"
    r"|_Z(NK?S[a-z]|St|[dn][alw])\w+)"
)
# Devirtualising exports these to ThinLTO's modules, of which a tuned link has none.
_FOR_THIN_LTO = "__typeid_"
_PROMOTED = re.compile(r"\.llvm\.\d+\b")
_NUMBER = re.compile(r"(\.llvm)?\.\d+$")
_FROM_THE_LINKER = frozenset(
    ("_GLOBAL_OFFSET_TABLE_", "__stack_pointer", "__indirect_function_table", "__memory_base")
)
_UNWIND_TABLES = frozenset(
    (".eh_frame", ".ARM.extab", ".gcc_except_table", "__eh_frame", ".pdata", ".xdata")
)


def is_helper(symbol: str) -> bool:
    return bool(_HELPER.fullmatch(symbol))


def unpromoted(text: str) -> str:
    """Without what ThinLTO adds to the name of a static function that another module uses."""
    return _PROMOTED.sub("", text)


def unnumbered(symbol: str) -> str:
    """ThinLTO and a merge keep local names apart by different suffixes."""
    return _NUMBER.sub("", symbol)


class Outline(msgspec.Struct, frozen=True, array_like=True):
    """Of any format but ELF, only the `imports` and the `sections` are known.

    `imports` says of each whether the reference is weak. `exports` gives binding, kind and
    visibility, and every user of a `link_once` symbol has its own copy. `sections` are those that
    hold no ordinary code or data. `absolute` are the kinds of relocation that need a fixed address.

    For each named section, `data` and `code` have its symbols, and `reach` what its code refers to
    outside it. The functions in `entered` are referred to from outside their section.
    """

    imports: dict[str, bool] = {}
    sections: Names = ()
    exports: dict[str, tuple[int, int, int]] = {}
    link_once: Names = ()
    absolute: Names = ()
    constructors: dict[str, Names] = {}
    data: dict[str, Names] = {}
    code: dict[str, Names] = {}
    reach: dict[str, Names] = {}
    entered: Names = ()

    def unnumbered(self) -> "Outline":
        def plain(groups: dict[str, Names]) -> dict[str, Names]:
            return {key: tuple(map(unnumbered, names)) for key, names in groups.items()}

        return msgspec.structs.replace(
            self,
            constructors=plain(self.constructors),
            data=plain(self.data),
            code=plain(self.code),
            reach=plain(self.reach),
            entered=tuple(map(unnumbered, self.entered)),
        )


class Breach(NamedTuple):
    reason: Reason
    detail: str

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


class Bounds(msgspec.Struct, frozen=True, array_like=True):
    """The `baseline`'s outline, and how far a candidate may depart from it.

    `named` are the sections that the module asks for. The link has the `supplied` symbols anyway.
    With `keeps_imports`, only a helper may go. Where the object `is_whole_program`, its link's
    archive members are compared, so only new helpers are ruled out here. `digest` is that of the
    baseline's code, which follows the files that inline assembly includes. A baseline that
    `is_split` is ThinLTO's, and its exports say nothing.
    """

    baseline: Outline
    named: Names = ()
    supplied: Names = ()
    is_position_independent: bool = False
    keeps_imports: bool = True
    is_whole_program: bool = False
    digest: str = ""
    is_split: bool = False

    def _compared(self, candidate: Outline) -> tuple[Outline, Outline]:
        if self.is_split:
            return self.baseline.unnumbered(), candidate.unnumbered()
        return self.baseline, candidate

    def allows(self, symbol: str) -> bool:
        return symbol in self.baseline.imports or symbol in self.supplied

    def breaches(self, candidate: Outline) -> Iterator[Breach]:
        yield from self.foreseeable_breaches(candidate)
        yield from self._interface(candidate)

    def foreseeable_breaches(self, candidate: Outline) -> Iterator[Breach]:
        """Those that show in a worker's object too, which lacks most of the user's flags."""
        baseline, candidate = self._compared(candidate)
        for name, is_weak in candidate.imports.items():
            is_new = name not in baseline.imports or (baseline.imports[name] and not is_weak)
            counts = is_helper(name) if self.is_whole_program else name not in _FROM_THE_LINKER
            if is_new and counts and name not in self.supplied:
                yield Breach(reasons.NEW_SYMBOL, name)
        # A reference pulls in an archive member, which may hold a constructor or an override.
        for name in baseline.imports if self.keeps_imports else ():
            if not (name in candidate.imports or name in _FROM_THE_LINKER or is_helper(name)):
                yield Breach(reasons.LOST_REFERENCE, name)
        for kind in candidate.absolute if self.is_position_independent else ():
            if kind not in baseline.absolute:
                yield Breach(reasons.NEW_RELOCATION, kind)
        for section in sorted(baseline.constructors.keys() | candidate.constructors.keys()):
            if baseline.constructors.get(section) != candidate.constructors.get(section):
                yield Breach(reasons.OTHER_CONSTRUCTORS, section)
        for section in sorted(baseline.data.keys() | candidate.data.keys()):
            if baseline.data.get(section) != candidate.data.get(section):
                yield Breach(reasons.OTHER_SECTIONS, section)
        yield from self.misplaced_code(candidate)

    def misplaced_code(self, candidate: Outline) -> Iterator[Breach]:
        baseline, candidate = self._compared(candidate)
        for section, functions in baseline.code.items():
            for name in sorted({*functions} - {*candidate.code.get(section, ())}):
                yield Breach(reasons.LEAVES_SECTION, f"{name} is not in {section}")
        for name in sorted({*baseline.entered} - {*candidate.entered}):
            yield Breach(reasons.LEAVES_SECTION, f"{name} is inlined")
        for section, targets in candidate.reach.items():
            for name in sorted({*targets} - {*baseline.reach.get(section, ())}):
                yield Breach(reasons.LEAVES_SECTION, f"{section} needs {name}")

    def _interface(self, candidate: Outline) -> Iterator[Breach]:
        baseline = self.baseline
        link_once = {*baseline.link_once, *candidate.link_once}
        names = () if self.is_split else baseline.exports.keys() | candidate.exports.keys()
        for name in sorted(name for name in names if not name.startswith(_FOR_THIN_LTO)):
            before, after = baseline.exports.get(name), candidate.exports.get(name)
            if before != after and (name not in link_once or (before and after)):
                yield Breach(reasons.OTHER_EXPORTS, name)
        added = {*candidate.sections} - {*baseline.sections} - _UNWIND_TABLES
        for section in sorted(added | ({*baseline.sections} - {*candidate.sections})):
            yield Breach(reasons.OTHER_SECTIONS, section)
