"""Reads what the objectives need from IR as `opt -S` prints it, for toolchains with no C API."""

import functools
import re
from collections import Counter
from typing import NamedTuple

from grace.core.calls import INDIRECT, Node
from grace.ir.contract import checks_a_size

_NAME = r'@("[^"]*"|[-\w$.]+)'
# A switch's cases and a landing pad's clauses are indented further, and debug records start with #.
_INSTRUCTION = re.compile(r"^  [^ \]#;]", re.MULTILINE)
_DEBUG_CALL = re.compile(r"^  (?:tail )?call void @llvm\.dbg\.", re.MULTILINE)
_DEFINITION = re.compile(rf"^define ([^@\n]*){_NAME}([^\n]*)\n(.*?)^}}", re.MULTILINE | re.DOTALL)
_FUNCTION = re.compile(rf"^(define|declare) ([^@\n]*){_NAME}", re.MULTILINE)
_VARIABLE = re.compile(rf"^{_NAME} = (\w+)", re.MULTILINE)
_CALL = re.compile(
    r'^  (?:%\S+ = )?(?:\w*tail )?(?:call|invoke) [^@"\n]*?([@%])("[^"]*"|[-\w$.]+)\(', re.MULTILINE
)
# What a function's text may refer to: an attribute group, metadata, a symbol or a named type.
_TOKEN = re.compile(r'[#!]\d+|@"[^"]*"|@[-\w$.]+|%(?:"[^"]*"|(?:struct|class|union)[-\w$.]+)')
_MEANING = re.compile(rf"^(?:attributes )?({_TOKEN.pattern}) = (.*)", re.MULTILINE)
_HEADER = re.compile(rf"^(?:define|declare) (?:weak )?([^@\n]*{_NAME}.*?)(?: \{{)?$", re.MULTILINE)
_NUMBERED = re.compile(r"[#!]\d+")
# A weight is unsigned, but printed as if it were signed.
_BRANCH_WEIGHTS = re.compile(r'^(!\d+) = !\{!"branch_weights", i32 ([-\d, i]+)\}', re.MULTILINE)
_METADATA_DEPTH = 3
# Where clang itself puts the code that constructs globals.
_STARTUP = re.compile(r"\.text\.startup|__TEXT,__StaticInit.*")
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

    def block_lengths(self) -> dict[str, list[int]]:
        """The instructions in each block of each function, in their order."""
        return {
            _plain(name): [_count(block, False) for block in body.split("\n\n")]
            for _, name, _, body in _DEFINITION.findall(self.text)
        }

    def busiest_branches(self) -> dict[str, int]:
        """For each function, the largest sum of one branch's weights."""
        nodes = _BRANCH_WEIGHTS.findall(self.text)
        sums = {
            node: sum(int(w) % 2**32 for w in weights.split(", i32 ")) for node, weights in nodes
        }
        return {
            _plain(name): max(
                (sums.get(n, 0) for n in re.findall(r"!prof (!\d+)", body)), default=0
            )
            for _, name, _, body in _DEFINITION.findall(self.text)
        }

    def label_tables(self) -> dict[str, str]:
        """Each variable that holds the addresses of labels, with the function that has those."""
        found = re.findall(rf"^{_NAME} = .*\bblockaddress\({_NAME}", self.text, re.MULTILINE)
        return {_plain(table): _plain(function) for table, function in found}

    @property
    def places_code(self) -> bool:
        """Whether the source has put any function into a section that it names."""
        sections = (function.section for function in self.functions().values())
        is_named = any(section and not _STARTUP.fullmatch(section) for section in sections)
        return is_named or '"implicit-section-name"' in self.text

    def call_graph(self) -> dict[str, Node]:
        """Of the functions that the module emits. Intrinsics are no callees."""
        mentions = Counter(re.findall(_NAME, self.text))
        mentions.subtract(re.findall(rf"blockaddress\({_NAME}", self.text))
        aliases = dict(re.findall(rf"^{_NAME} = [^@\n]* alias [^@\n]*{_NAME}", self.text, re.M))
        bodies = {}
        for words, name, _, body in _DEFINITION.findall(self.text):
            calls = Counter(n if sign == "@" else INDIRECT for sign, n in _CALL.findall(body))
            mentions.subtract(calls)
            mentions[name] -= 1
            if "available_externally" not in words:
                bodies[name] = (_count(body, False), calls, not _NOT_EXPORTED & {*words.split()})
        return {
            _plain(name): Node(
                length,
                {_plain(aliases.get(c, c)): n for c, n in calls.items() if c[:5] != "llvm."},
                is_exported or mentions[name] > 0,
            )
            for name, (length, calls, is_exported) in bodies.items()
        }

    def contents(self) -> dict[str, str]:
        """Each function with all that it refers to, the same in whichever module it stands."""
        meanings = dict(_MEANING.findall(self.text))
        for header, name in _HEADER.findall(self.text):
            meanings[f"@{name}"] = re.sub(r" %\d+(?=[,)])| personality .*", "", header)

        @functools.cache
        def spelt(token: str, depth: int = _METADATA_DEPTH) -> str:
            meaning = meanings.get(token, "") if depth else ""
            inner = _NUMBERED.sub(lambda found: spelt(found[0], depth - 1), meaning)
            return f"{token * (token[0] in '@%')}<{hash(inner)}>"

        return {
            _plain(name): _TOKEN.sub(lambda found: spelt(found[0]), f"{words}@{name}{rest}{body}")
            for words, name, rest, body in _DEFINITION.findall(self.text)
        }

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
