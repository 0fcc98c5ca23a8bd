"""Reads what the objectives need from IR as `opt -S` prints it, for toolchains with no C API."""

import functools
import re
from collections import Counter
from typing import NamedTuple

from grace.ir.contract import checks_a_size

_NAME = r'@("[^"]*"|[-\w$.]+)'
# A switch's cases and a landing pad's clauses are indented further, and debug records start with #.
_INSTRUCTION = re.compile(r"^  [^ \]#;]", re.MULTILINE)
_DEBUG_CALL = re.compile(r"^  (?:tail )?call void @llvm\.dbg\.", re.MULTILINE)
_DEFINITION = re.compile(rf"^define ([^@\n]*){_NAME}([^\n]*)\n(.*?)^}}", re.MULTILINE | re.DOTALL)
_FUNCTION = re.compile(rf"^(define|declare) ([^@\n]*){_NAME}", re.MULTILINE)
_VARIABLE = re.compile(rf"^{_NAME} = (\w+)", re.MULTILINE)
_NOT_EXPORTED = frozenset({"private", "internal", "linkonce", "linkonce_odr", "appending"})
_ELSEWHERE = frozenset({"declare", "external", "extern_weak", "available_externally"})


class Function(NamedTuple):
    instructions: int
    attributes: frozenset[str]
    section: str


def _count(text: str, with_debug: bool) -> int:
    return len(_INSTRUCTION.findall(text)) - (0 if with_debug else len(_DEBUG_CALL.findall(text)))


def _plain(name: str) -> str:
    if not name.startswith('"'):
        return name
    escaped = re.sub(
        rb"\\([0-9A-F]{2})", lambda m: bytes.fromhex(m[1].decode()), name[1:-1].encode()
    )
    return escaped.decode(errors="replace")


class Text:
    def __init__(self, text: str) -> None:
        self.text = text

    @property
    def triple(self) -> str:
        found = re.search(r'^target triple = "(.*)"', self.text, re.MULTILINE)
        return found[1] if found else ""

    def instructions(self, *, with_debug: bool = False) -> int:
        return _count(self.text, with_debug)

    def functions(self, *, with_debug: bool = False) -> dict[str, Function]:
        groups = dict(re.findall(r"^attributes (#\d+) = \{(.*)\}", self.text, re.MULTILINE))
        functions = {}
        for _, name, rest, body in _DEFINITION.findall(self.text):
            words = " ".join(groups.get(group, "") for group in re.findall(r"#\d+", rest))
            section = "".join(re.findall(r' section "([^"]*)"', rest))
            instructions = _count(body, with_debug)
            functions[_plain(name)] = Function(instructions, frozenset(words.split()), section)
        return functions

    @functools.cached_property
    def _linkages(self) -> dict[str, set[str]]:
        functions = {
            name: {how, *words.split()} for how, words, name in _FUNCTION.findall(self.text)
        }
        return functions | {name: {word} for name, word in _VARIABLE.findall(self.text)}

    def exports(self) -> frozenset[str]:
        hidden = _NOT_EXPORTED | _ELSEWHERE
        names = (name for name, words in self._linkages.items() if not words & hidden)
        return frozenset(_plain(name) for name in names if not name.isdecimal())

    def imports(self) -> frozenset[str]:
        mentions = Counter(re.findall(_NAME, self.text))
        foreign = (name for name, words in self._linkages.items() if words & _ELSEWHERE)
        return frozenset(
            _plain(n) for n in foreign if mentions[n] > 1 and not n.startswith("llvm.")
        )

    def live_checks(self) -> Counter[str]:
        """As for a parsed module: the calls of fortified functions whose object size is known."""
        checks: Counter[str] = Counter()
        for *_, body in _DEFINITION.findall(self.text) if "_chk(" in self.text else ():
            unknown = {"-1", *re.findall(r"(%\S+) = .*@llvm\.objectsize", body)}
            for name, passed in re.findall(r"@(\w+_chk)\((.*)\)", body):
                if checks_a_size(name) and not unknown & {
                    a.split()[-1] for a in passed.split(",") if a
                }:
                    checks[name] += 1
        return checks
