"""One compile, and the clang commands that split it around a pass pipeline."""

from dataclasses import dataclass, replace
from pathlib import Path

from grace.core import arguments

NO_PASSES = ("-Xclang", "-disable-llvm-passes")
_FORMS = {".o": ("-c",), ".s": ("-S",), ".ll": ("-S", "-emit-llvm"), ".bc": ("-c", "-emit-llvm")}
OUTPUT_SUFFIXES = tuple(_FORMS)


def form_of(output: Path) -> str:
    """What kind of file `output` is. A build may call its objects anything, such as x.lo."""
    return output.suffix.lower() if output.suffix.lower() in _FORMS else ".o"


@dataclass(frozen=True)
class Unit:
    """A source or IR file with its flags. Relative paths start from `directory`."""

    source: str
    flags: tuple[str, ...] = ()
    directory: Path | None = None

    @property
    def path(self) -> Path:
        return self.directory / self.source if self.directory else Path(self.source)

    @property
    def is_ir(self) -> bool:
        return arguments.suffix(self.source) in arguments.IR_SUFFIXES

    @property
    def argument(self) -> str:
        """The source, spelt so that no tool takes it for an option."""
        return f"./{self.source}" if self.source.startswith(("-", "@")) else self.source

    @property
    def writes_side_files(self) -> bool:
        """Whether code generation writes .dwo or .su files, named after the object."""
        return any(flag.startswith(("-gsplit-dwarf", "-fstack-usage")) for flag in self.flags)

    def name_for(self, output: Path) -> str:
        """How a tool that runs in the unit's folder must name `output`."""
        return str(output.absolute() if self.directory else output)

    def with_flags(self, *flags: str) -> "Unit":
        return replace(self, flags=(*self.flags, *flags))

    def with_default_level(self, level: str) -> "Unit":
        return self if arguments.level(self.flags) else self.with_flags(f"-{level}")

    def plain(self, clang: str, output: str, form: str = ".o") -> list[str]:
        """What the user would run without GRACE."""
        return [clang, *self.flags, *_FORMS[form], *self._input(), "-o", output]

    def front_end(self, clang: str, output: str) -> list[str]:
        # The real -O level stays: at -O0 clang marks every function optnone.
        return self.with_flags(*NO_PASSES).plain(clang, output, ".bc")

    def back_end(
        self, clang: str, bitcode: str, output: str, form: str, llvm_options: tuple[str, ...]
    ) -> list[str]:
        # Without the user's flags clang retargets to the host and drops section and ABI choices.
        # Its preprocessor flags go unused here, which -Werror would otherwise reject.
        flags = [w for o in arguments.options(self.flags) if not o[0].startswith("-x") for w in o]
        flags += [word for option in llvm_options for word in ("-mllvm", option)]
        flags += ["-Qunused-arguments", "-Wno-override-module", *NO_PASSES]
        return [clang, *flags, *_FORMS[form], "-x", "ir", bitcode, "-o", output]

    def _input(self) -> list[str]:
        source = self.argument
        # clang knows .LL and .BC only in lower case.
        misspelt = self.is_ir and Path(source).suffix not in arguments.IR_SUFFIXES
        return ["-x", "ir", source] if misspelt else [source]
