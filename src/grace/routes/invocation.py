"""A command that the launcher was given, read as far as the routes need."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from grace.core import arguments, reasons
from grace.core.reasons import Reason

TYPE_CHECKING = False

if TYPE_CHECKING:
    from grace.core.rustc_arguments import RustcArguments

_OTHER_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_NEUTRAL_NAMES = ("cc", "c++")
_STOPS_EARLY = frozenset({"-E", "-S", "-M", "-MM", "-fsyntax-only"})
# autoconf, CMake, Meson and zlib's configure. A probe's object is thrown away.
_PROBE = (
    r"(^|/)(conftest\d*|ztest\d+|sanitycheck\w*|CMake\w+CompilerId)\.\w+$"
    r"|/(CMakeTmp|CMakeScratch|meson-private)/"
)


class Invocation:
    """`words` is the whole command, with any launcher such as ccache that it starts with.

    `clang` has its arguments if the compiler is clang, or GCC linking through LLVM's plug-in, and
    `rustc` if it is that. `is_wanted` says whether anyone has a use for a step of some lock kind
    and name. With a `fault`, no route can take the command.
    """

    def __init__(self, words: list[str], is_wanted: Callable[[str, str], bool]) -> None:
        start = 0
        while start + 1 < len(words) and os.path.basename(words[start]) in _OTHER_LAUNCHERS:
            start += 1
        self.words = words
        self.compiler = words[start]
        self.cache = next((w for w in words[:start] if os.path.basename(w) == "ccache"), None)
        self.is_wanted = is_wanted
        self.clang: arguments.Arguments | None = None
        self.rustc: RustcArguments | None = None
        self.fault: Reason | None = None
        try:
            self._read(words[start + 1 :])
        except arguments.ReadableOnce:
            self.fault = reasons.READABLE_ONCE
        except (OSError, ValueError):
            self.fault = reasons.UNREADABLE_RESPONSE_FILE

    def _read(self, words: list[str]) -> None:
        if is_rustc(self.compiler):
            from grace.core.rustc_arguments import RustcArguments

            self.rustc = RustcArguments(words)
        elif is_clang(self.compiler) or (arguments.llvm_plugin(words) and "-c" not in words):
            self.clang = arguments.Arguments(arguments.expand_response_files(words))
        else:
            self.fault = reasons.NOT_CLANG

    @property
    def image(self) -> str | None:
        """The file that the command links, if it does."""
        if rustc := self.rustc:
            return rustc.image if rustc.writes_code and rustc.is_shipped else None
        clang = self.clang
        if not clang or clang.compiles_only or not clang.inputs or _STOPS_EARLY & set(clang.flags):
            return None
        return clang.output or "a.out"

    @property
    def unit(self) -> str:
        """The one source that it compiles, or the image that it links. A probe is no unit."""
        if self.rustc:
            return self.rustc.sources[0] if self.image else ""
        clang = self.clang
        if not clang or not self.writes_lasting_code:
            return ""
        return self.image or (clang.inputs[0] if len(clang.inputs) == 1 else "")

    @property
    def writes_code(self) -> bool:
        if self.rustc:
            return self.rustc.writes_code
        return bool(self.image or (self.clang and self.clang.compiles_only))

    @property
    def writes_lasting_code(self) -> bool:
        return self.writes_code and not self.is_probe

    @property
    def reads_a_stream(self) -> bool:
        """Whether an argument, or the value in one, can be read only once."""
        words = self.clang.without_output if self.clang else ()
        names = (name for word in words for name in (word[2:], *re.split("[=,@]", word)))
        return any(map(arguments.is_stream, names))

    @property
    def is_probe(self) -> bool:
        names = (*self.clang.inputs, self.clang.output or "a.out") if self.clang else ()
        return any(re.search(_PROBE, os.path.abspath(name)) for name in names)


def is_special_file(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path))


def is_rustc(compiler: str) -> bool:
    return os.path.basename(compiler) == "rustc"


def is_clang(compiler: str) -> bool:
    name = os.path.basename(compiler)
    if name in _NEUTRAL_NAMES:
        folders = [""] if os.sep in compiler else os.get_exec_path()
        paths = (os.path.join(folder, compiler) for folder in folders)
        path = next(filter(os.path.exists, paths), name)
        name = os.path.basename(os.path.realpath(path))
        if name in _NEUTRAL_NAMES:  # a script or a copy
            return _calls_itself_clang(path)
    stem, _, version = name.rpartition("-")
    name = stem if version.replace(".", "").isdecimal() else name
    return name.rpartition("-")[2] in ("clang", "clang++")


def _calls_itself_clang(compiler: str) -> bool:
    import subprocess

    try:
        done = subprocess.run([compiler, "--version"], input=b"", capture_output=True)
    except OSError:
        return False
    return b"clang version" in done.stdout
