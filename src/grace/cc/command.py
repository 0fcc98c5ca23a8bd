"""Decides from the arguments alone whether a compiler command is one to tune."""

import os
import re

from grace.cc.wanted import is_wanted, note_link
from grace.core import arguments

_OURSELVES = ("grace-cc", "grace")
_OTHER_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_CLANG = r"(.*-)?clang(\+\+)?(-[\d.]+)?"
# autoconf, CMake, Meson and zlib's configure. A probe's object is thrown away.
_PROBE = (
    r"(^|/)(conftest\d*|ztest\d+|sanitycheck\w*|CMake\w+CompilerId)\.\w+$"
    r"|/(CMakeTmp|CMakeScratch|meson-private)/"
)
# The user steers LTO already, or the link has outputs that a tuned one would not keep in step.
_OWN_LTO = (
    r"(^|[ ,])(-r|--relocatable|-gsplit-dwarf\S*|-fwhole-program-vtables|--out-implib\S*"
    r"|--save-temps\S*|--lto-(newpm-passes|emit|obj-path|partitions)\S*)([ ,]|$)"
)


class Compile:
    """`words` is the user's whole command, with any launcher such as ccache that it starts with.

    `kind` is that of its lock entry. A link's `source` is its image, and its `flags` all the rest.
    """

    def __init__(
        self,
        words: list[str],
        compiler: str,
        output: str,
        parsed: arguments.Arguments,
        kind: str = "size",
    ) -> None:
        self.kind = kind
        self.words = words
        self.compiler = compiler
        self.output = output
        self.source = output if kind == "link" else parsed.inputs[0]
        self.flags = parsed.without_output if kind == "link" else parsed.flags
        self.side_outputs = parsed.side_outputs


def without_ourselves(words: list[str]) -> list[str]:
    """CMake puts the launcher first again when CC holds it already."""
    while words and os.path.basename(words[0]) in _OURSELVES:
        words = words[2:] if words[1:2] == ["cc"] and not words[0].endswith("-cc") else words[1:]
    return words


def _is_clang(compiler: str) -> bool:
    name = os.path.basename(compiler)
    if name in ("cc", "c++"):
        folders = [""] if os.sep in compiler else os.get_exec_path()
        paths = (os.path.join(folder, compiler) for folder in folders)
        name = os.path.basename(os.path.realpath(next(filter(os.path.exists, paths), name)))
    return "clang" in name and bool(re.fullmatch(_CLANG, name))


def understand(words: list[str]) -> Compile | str:
    """The compile, or the reason to pass the command through."""
    start = 0
    while start + 1 < len(words) and os.path.basename(words[start]) in _OTHER_LAUNCHERS:
        start += 1
    if not _is_clang(words[start]):
        return "not clang"
    try:
        expanded = arguments.expand_response_files(words[start + 1 :])
    except (OSError, ValueError):
        return "unreadable response file"
    parsed = arguments.Arguments(expanded)
    if not parsed.compiles_only:
        stops_early = {"-E", "-S", "-M", "-MM", "-fsyntax-only"} & set(parsed.flags)
        if not parsed.inputs or stops_early:
            return "no object file"
        return _link(words, words[start], parsed)
    if len(parsed.inputs) != 1:
        return "several sources" if parsed.inputs else "no source"
    [source] = parsed.inputs
    if reason := _odd_source(source, expanded, parsed.flags):
        return reason
    level = arguments.level(parsed.flags) or "O0"
    kind, flags = "size", parsed.flags
    if level in ("O2", "O3") and is_wanted("runtime", source):
        kind = "runtime"
    elif level not in ("Os", "Oz"):
        return f"-{level}, not -Os or -Oz"
    elif arguments.lto_mode(flags) == "full" and is_wanted("prelink", source):
        kind, flags = "prelink", (*flags, "-fno-lto")
    if obstacle := arguments.untunable(flags):
        return obstacle[0]
    output = parsed.output or f"{os.path.splitext(os.path.basename(source))[0]}.o"
    if output == "-" or (os.path.exists(output) and not os.path.isfile(output)):
        return "no object file"
    if re.search(_PROBE, os.path.abspath(source)) or re.search(_PROBE, os.path.abspath(output)):
        return "configure probe"
    return Compile(words, words[start], output, parsed, kind)


def _link(words: list[str], compiler: str, parsed: arguments.Arguments) -> Compile | str:
    output = parsed.output or "a.out"
    if any(re.search(_PROBE, os.path.abspath(name)) for name in (output, *parsed.inputs)):
        return "configure probe" if arguments.lto_mode(parsed.flags) else "link"
    note_link(output, parsed.flags)
    if not (mode := arguments.lto_mode(parsed.flags)):
        return "link"
    if mode == "thin":
        return "ThinLTO link"
    flags = " ".join(parsed.flags)
    chosen = re.findall(r"(?:-fuse-ld|--ld-path)=(\S+)", flags)
    # lld is the default for bare metal, whose targets have no system in their name.
    if "lld" not in chosen[-1] if chosen else not re.search(r"target[= ]\S*-(none|elf)\b", flags):
        return "LTO link without lld"
    if obstacle := arguments.untunable((*parsed.flags, "-fno-lto")):
        return obstacle[0]
    if re.search(_OWN_LTO, flags) or (os.path.exists(output) and not os.path.isfile(output)):
        return "LTO link with unusual flags"
    if not is_wanted("link", output):
        return "LTO link that is not in a lock file"
    return Compile(words, compiler, output, parsed, "link")


def _odd_source(source: str, words: list[str], flags: tuple[str, ...]) -> str | None:
    if source == "-" or (os.path.exists(source) and not os.path.isfile(source)):
        return "standard input"
    language = arguments.language(flags)
    if language != arguments.language(words[: words.index(source)]):
        return "-x after the source"
    if language in ("c", "c++") or (
        not language and arguments.suffix(source) in arguments.SOURCE_SUFFIXES
    ):
        return None
    is_assembly = (language or "").startswith("assembler") or arguments.suffix(source) == ".s"
    return "assembly" if is_assembly else "not C or C++"
