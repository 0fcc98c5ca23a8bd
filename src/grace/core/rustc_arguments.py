"""Takes a rustc command apart. The launcher runs it for every crate, so it imports little."""

import os
from collections.abc import Iterator, Sequence

_TAKES_VALUE = frozenset(
    """-A -C -D -F -L -W -Z -l -o --allow --cap-lints --cfg --check-cfg --codegen --color
    --crate-name --crate-type --deny --diagnostic-width --edition --emit --env-set --error-format
    --explain --extern --forbid --force-warn --json --out-dir --print --remap-path-prefix
    --remap-path-scope --sysroot --target --warn""".split()  # noqa: SIM905
)
_USUAL_OUTPUT = "link"
_FULL_LTO = ("", "y", "yes", "on", "true", "fat")


def options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each option's name and value, however the two are joined. A source has the name ""."""
    rest = iter(words)
    for word in rest:
        name, _, value = word.partition("=")
        if word == "-" or not word.startswith("-"):
            name, value = "", word
        elif word in _TAKES_VALUE:
            value = next(rest, "")
        elif word[:2] in _TAKES_VALUE:
            name, value = word[:2], word[2:]
        yield "-C" if name == "--codegen" else name, value


def without(words: Sequence[str], *names: str) -> list[str]:
    """A name such as "-Cincremental" stands for one of the options under -C."""
    kept = (o for o in options(words) if not {o[0], f"{o[0]}{setting(o[1])[0]}"} & {*names})
    return [word for option in kept for word in spelt(*option)]


def spelt(name: str, value: str) -> list[str]:
    return [name, value] if name in _TAKES_VALUE else [name or value]


def setting(value: str) -> tuple[str, str]:
    name, _, choice = value.partition("=")
    return name.replace("_", "-"), choice


class RustcArguments:
    """`codegen` has the options under -C, each with its last value."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(line for word in words for line in _expanded(word))
        self._options = list(options(self.words))
        self.codegen = dict(map(setting, self.values("-C")))
        self.sources = self.values("")
        self.crate_types = ",".join(self.values("--crate-type") or ["bin"]).split(",")
        self.emits = ",".join(self.values("--emit") or [_USUAL_OUTPUT]).split(",")

    def values(self, name: str) -> list[str]:
        return [value for option, value in self._options if option == name]

    def value(self, name: str) -> str:
        return next(reversed(self.values(name)), "")

    @property
    def has_full_lto(self) -> bool:
        return self.codegen.get("lto", "off") in _FULL_LTO

    @property
    def writes_code(self) -> bool:
        is_a_question = self.sources in ([], ["-"]) or self.values("--print")
        return not is_a_question and _USUAL_OUTPUT in (
            kind.partition("=")[0] for kind in self.emits
        )

    @property
    def crate_name(self) -> str:
        return self.value("--crate-name") or os.path.splitext(os.path.basename(self.sources[0]))[0]

    @property
    def is_shipped(self) -> bool:
        """Whether it links something for use outside the build."""
        is_for_the_build = self.values("--test") or self.crate_name.startswith("build_script_")
        is_final = not {"bin", "cdylib", "staticlib", "dylib"}.isdisjoint(self.crate_types)
        return is_final and not is_for_the_build

    @property
    def stem(self) -> str:
        """The path of its outputs, less their prefixes and suffixes."""
        name = self.crate_name + self.codegen.get("extra-filename", "")
        return os.path.join(self.value("--out-dir"), name)

    @property
    def image(self) -> str:
        """The program or the C library that it links, for an ELF or WebAssembly target."""
        if self.value("--target").startswith("wasm"):
            return f"{self.stem}.wasm"
        folder, name = os.path.split(self.stem)
        return os.path.join(folder, f"lib{name}.so") if "cdylib" in self.crate_types else self.stem


def _expanded(word: str) -> list[str]:
    """Raises OSError or ValueError unless it can read a file of arguments."""
    if not word.startswith("@"):
        return [word]
    if not os.path.isfile(word[1:]):
        raise ValueError(f"{word} is no regular file")
    with open(word[1:], encoding="utf-8") as file:
        return [line.removesuffix("\n") for line in file]
