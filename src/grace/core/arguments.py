"""Takes a clang command apart. Every `grace cc` call runs it, so it compiles no pattern."""

import os
from collections.abc import Iterator, Sequence

SOURCE_SUFFIXES = frozenset({".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".i", ".ii"})
IR_SUFFIXES = frozenset({".ll", ".bc"})
OUTPUT_SUFFIXES = (".o", ".s", ".ll", ".bc")
_RESPONSE_DEPTH = 20
_WINDOWS_QUOTING = ("--rsp-quoting=windows", "--driver-mode=cl")

# Options whose value is the next argument, from clang's Options.td.
_TAKES_VALUE = frozenset(
    """-o -x -I -D -U -L -l -F -B -G -T -e -u -z -MF -MT -MQ -MJ -include -imacros -include-pch
    -isystem -iquote -idirafter -iprefix -iwithprefix -iwithprefixbefore -iwithsysroot -isysroot
    -imultilib -iframework -ivfsoverlay -isystem-after -cxx-isystem -stdlib++-isystem -target
    -arch -mllvm -Xclang -Xassembler -Xlinker -Xpreprocessor -Xanalyzer -framework -rpath -meabi
    -mthread-model -resource-dir -working-directory -gcc-toolchain -dumpdir -dependency-file
    -serialize-diagnostics --serialize-diagnostics -fdebug-compilation-dir --sysroot --param
    --config --include --include-directory --define-macro --undefine-macro --language --output
    --std""".split()  # noqa: SIM905
)
_SIDE_OUTPUTS = frozenset(
    """-MD -MMD -MP -MV --write-dependencies --write-user-dependencies -serialize-diagnostics
    --serialize-diagnostics""".split()  # noqa: SIM905
)
_SIDE_OUTPUT_STARTS = ("-MF", "-MT", "-MQ", "-Wp,-MD,", "-Wp,-MMD,")
_NAMED_LEVELS = ("-O", "-Os", "-Oz", "-Og", "-Ofast")


class Arguments:
    """`flags` shape the object. `side_outputs` only ask for dependency and diagnostic files."""

    def __init__(self, words: Sequence[str]) -> None:
        self.inputs: list[str] = []
        self.output: str | None = None
        self.compiles_only = False
        flags: list[str] = []
        side_outputs: list[str] = []
        without_output: list[str] = []
        for option in options(words):
            word = option[0]
            if (output := _output_in(option)) is not None:
                self.output = output
                continue
            without_output += option
            if word in ("-c", "--compile"):
                self.compiles_only = True
            elif word in _SIDE_OUTPUTS or word.startswith(_SIDE_OUTPUT_STARTS):
                side_outputs += option
            elif word == "-" or not word.startswith("-"):
                self.inputs.append(word)
            elif word != "--":
                flags += option
        self.flags = tuple(flags)
        self.side_outputs = tuple(side_outputs)
        self.without_output = tuple(without_output)


def _output_in(option: tuple[str, ...]) -> str | None:
    word = option[0]
    if word in ("-o", "--output"):
        return option[-1]
    if word.startswith("--output="):
        return word.partition("=")[2]
    is_joined = word.startswith("-o") and not word.startswith(("-objc", "-object", "-order_file"))
    return word[2:] if is_joined else None


class ReadableOnce(OSError):
    """A response file is a pipe, which must reach the tool unread."""


def expand_response_files(
    words: Sequence[str], directory: str = "", *, reads_pipes: bool = False, depth: int = 0
) -> list[str]:
    """Replace each `@file`. Raises OSError or ValueError unless it can read it as LLVM does."""
    expanded: list[str] = []
    for word in words:
        if not word.startswith("@"):
            expanded.append(word)
            continue
        if depth == _RESPONSE_DEPTH:
            raise ValueError(f"response files nest too deeply at {word}")
        path = os.path.join(directory, word[1:])
        if not reads_pipes and is_stream(path):
            raise ReadableOnce(f"{word} can be read only once")
        with open(path, encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            text = file.read()
        if "\0" in text or any(w.startswith(_WINDOWS_QUOTING) for w in words):
            raise ValueError(f"{word} is not UTF-8 text with GNU quoting")
        inner = list(filter(None, split_words(text)))  # LLVM drops a word of only two quotes
        expanded += expand_response_files(
            inner, directory, reads_pipes=reads_pipes, depth=depth + 1
        )
    return expanded


def is_stream(path: str) -> bool:
    """Whether reading it may use it up, or give another process something else."""
    if any(folder in path for folder in ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")):
        return True
    is_stored = os.path.isfile(path) or os.path.isdir(path) or path == os.devnull
    return not is_stored and os.path.exists(path)


def split_words(text: str) -> list[str]:
    """As LLVM's GNU tokeniser: unlike in a shell, a backslash escapes inside any quotes."""
    words: list[str] = []
    word: list[str] | None = None
    quote = ""
    characters = iter(text)
    for character in characters:
        if not quote and character in " \t\r\n":
            words += [] if word is None else ["".join(word)]
            word = None
            continue
        word = word or []
        if character == "\\":
            word.append(next(characters, "\\"))
        elif character == quote or (not quote and character in "\"'"):
            quote = "" if quote else character
        else:
            word.append(character)
    return words if word is None else [*words, "".join(word)]


def options(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Group each option with its separate value."""
    rest = iter(words)
    for word in rest:
        value = next(rest, None) if word in _TAKES_VALUE else None
        yield (word,) if value is None else (word, value)


def for_llvm(llvm_options: Sequence[str]) -> list[str]:
    """The words by which a tool passes these on to LLVM."""
    return [word for option in llvm_options for word in ("-mllvm", option)]


def with_flags(command: Sequence[str], flags: Sequence[str]) -> list[str]:
    """They go last, or before a `--`, after which every word is an input."""
    end = command.index("--") if "--" in command else len(command)
    return [*command[:end], *flags, *command[end:]]


def level(flags: Sequence[str]) -> str | None:
    """The optimisation level in force, such as "Oz": the last one given."""
    words = (option[0] for option in options(flags))
    levels = [w[1:] for w in words if w in _NAMED_LEVELS or (w[:2] == "-O" and w[2:].isdecimal())]
    return levels[-1] if levels else None


def language(flags: Sequence[str]) -> str | None:
    """The value of the last `-x`."""
    named = [o[-1].removeprefix("-x") for o in options(flags) if o[0].startswith("-x")]
    return named[-1] if named and named[-1] != "none" else None


def lto_mode(flags: Sequence[str]) -> str | None:
    """Which link-time optimisation is in force: "full", "thin" or None."""
    named = (w for w in reversed(flags) if w.partition("=")[0] in ("-flto", "-fno-lto"))
    last = next(named, "-fno-lto")
    return None if last == "-fno-lto" else "thin" if last == "-flto=thin" else "full"


def llvm_plugin(flags: Sequence[str]) -> str | None:
    """The path of LLVM's plug-in for GNU ld, if the flags hand it to the linker."""
    parts = (part for word in flags if "LLVMgold" in word for part in word.split(","))
    paths = (part.rpartition("plugin=")[2] for part in parts)
    return next((path for path in paths if os.path.basename(path).startswith("LLVMgold")), None)


def suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def form_of(output: "str | os.PathLike[str]") -> str:
    """What kind of file `output` is. A build may call its objects anything, such as x.lo."""
    form = suffix(os.fspath(output))
    return form if form in OUTPUT_SUFFIXES else ".o"
