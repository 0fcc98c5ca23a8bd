"""Tips: plain flags that may shrink a build, as far as its compiler and linker lack them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from grace import objectives
from grace.cc.session import Written
from grace.core import arguments, catalogue
from grace.core.commands import execute
from grace.core.errors import CommandFailed
from grace.core.mandate import option_name
from grace.routes.intent import DryRun
from grace.stages.preparing import usual_coreset
from grace.toolchain.model import Toolchain
from grace.toolchain.probe import refining_genes, usable_genes

_CODE_OPTIONS, _PASS_OPTIONS = 10, 4
_SECTIONS = ("-ffunction-sections", "-fdata-sections")
_LTO = "-flto"


class Tip(NamedTuple):
    """`caution` says what it gives up. An LLVM `option` goes to whichever tool will read it."""

    name: str
    compile_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()
    caution: str | None = None
    option: str | None = None


class UsualCommands:
    """What the driver says that the build's commonest compile, and its link, will do."""

    def __init__(self, compiles: Sequence[Written], link: Written | None) -> None:
        sources = [written for written in compiles if arguments.level(written.flags)] or compiles
        usual = Counter((w.compiler, *w.flags) for w in sources).most_common(1)[0][0]
        self.compiler, self.flags = usual[0], usual[1:]
        self.front_end = _last_job([*usual, "-c", "-x", "c", os.devnull])
        self.linker = _last_job([link.compiler, *link.flags, os.devnull]) if link else []
        self.has_lto = any(word.startswith(_LTO) for word in self.front_end)
        words = self.front_end
        self.triple = words[words.index("-triple") + 1] if "-triple" in words else ""

    def flags_of(self, tips: Iterable[Tip]) -> tuple[list[str], list[str]]:
        """For the compiles, and for the link."""
        tips = list(tips)
        compiling = list(dict.fromkeys(flag for tip in tips for flag in tip.compile_flags))
        linking = list(dict.fromkeys(flag for tip in tips for flag in tip.link_flags))
        has_lto = self.has_lto or _LTO in compiling
        for option in filter(None, (tip.option for tip in tips)):
            if not has_lto or catalogue.genes()[option].kind == "opt":
                compiling += ["-mllvm", option]
            if has_lto:
                linking.append(f"-Wl,-plugin-opt={option}")
        return compiling, linking

    def tips(self, toolchain: Toolchain) -> list[Tip]:
        """The likeliest savings first."""
        linking = self._linking() if self.linker else ()
        options = self._options(toolchain) if self.linker or not self.has_lto else ()
        return [*linking, *self._compiling(), *options]

    def _linking(self) -> Iterator[Tip]:
        linker = os.path.basename(os.path.realpath(self.linker[0]))  # noqa: PTH119
        lld = () if "lld" in linker else ("-fuse-ld=lld",)
        text = " ".join(self.linker[1:])
        lacks = tuple(f for f in _SECTIONS if f not in self.front_end and not self.has_lto)
        collecting = () if "-gc-sections" in text else ("-Wl,--gc-sections",)
        if "-flto=full" not in self.front_end:
            yield Tip("link-time optimisation", (_LTO,), (_LTO, *lld))
        if lacks or collecting:
            yield Tip("section collection", lacks, collecting)
        if "-icf=" not in text:
            folding = (*lld, "-Wl,--icf=safe")
            yield Tip("identical-code folding", tuple(set(lacks) & {_SECTIONS[0]}), folding)
        if "-O2" not in self.linker:
            yield Tip("string merging", (), (*lld, "-Wl,-O2"))

    def _compiling(self) -> Iterator[Tip]:
        settings = self.front_end
        if "-Oz" not in settings:
            is_for_size = "-Os" in settings
            yield Tip("-Oz", ("-Oz",), caution=None if is_for_size else "the code runs slower")
        if "-mframe-pointer=none" in settings:
            yield Tip("frame pointers", ("-fno-omit-frame-pointer",))
        else:
            caution = "a profiler or a fault handler can no longer follow the chain of frames"
            yield Tip("no frame pointers", ("-fomit-frame-pointer",), caution=caution)
        if any(word.startswith("-funwind-tables") for word in settings):
            flags = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
            caution = "backtraces, thread cancellation and exceptions cannot pass through C code"
            yield Tip("no unwind tables", flags, caution=caution)
        if self.triple.startswith("riscv") and "+save-restore" not in settings:
            yield Tip("shared prologues", ("-msave-restore",))
        if "-fmerge-all-constants" not in settings:
            caution = "two constants of one value may share an address, which C forbids"
            yield Tip("merged constants", ("-fmerge-all-constants",), caution=caution)

    def _options(self, toolchain: Toolchain) -> Iterator[Tip]:
        """Those that help most often in training, each with its likeliest value."""
        size, triple, known = objectives.find("size"), self.triple, catalogue.genes()
        offered = {*usable_genes(toolchain, size.aim, "stable")}
        offered.update(refining_genes(toolchain, "stable", triple))
        coreset = usual_coreset(size, triple, toolchain.major)
        uses = Counter(gene for genes in coreset.bare_sequences for gene in genes)
        ranked = [*(coreset.guide.options if coreset.guide else ()), *dict(uses.most_common())]
        taken = {option_name(word) for word in (*self.front_end, *self.linker) if word[:1] == "-"}
        for kind, count in (("codegen", _CODE_OPTIONS), ("opt", _PASS_OPTIONS)):
            best: dict[str, str] = {}
            for gene in (g for g in ranked if g in offered and known[g].kind == kind):
                best.setdefault(option_name(gene), gene)
            fresh = [gene for name, gene in best.items() if name not in taken]
            yield from (Tip(gene, option=gene) for gene in fresh[:count])


def _last_job(command: list[str]) -> list[str]:
    try:
        return (DryRun(command, execute).jobs or [[]])[-1]
    except CommandFailed:
        return []
