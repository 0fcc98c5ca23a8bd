"""Specimens: C programs with one right behaviour, for differential testing.

A specimen's name says how to get it: `csmith:SEED`, `large:SEED`, `loops:SEED`,
`tables:SEED` or `gcc:FILE`.
"""

import random
import re
from pathlib import Path

from measuring import measure

# Packed structs make Csmith's own pointers misaligned, which is undefined.
_CSMITH = "--no-argc --no-packed-struct --no-hash-value-printf --max-array-dim 2"
_SHAPES = {
    "csmith": ("--max-funcs 2 --max-block-depth 3 --max-array-len-per-dim 4", range(4000, 12_000)),
    "large": ("--max-funcs 8 --max-block-depth 4 --max-array-len-per-dim 6", range(20_000, 60_000)),
}
_CSMITH_FLAGS = (
    "-I/usr/include/csmith",
    "-DCSMITH_MINIMAL",
    f"-I{Path(__file__).parent.absolute() / 'csmith'}",
)
# Whether a product and a sum are fused is the optimiser's choice, unless that is turned off.
_FLAGS = ("-w", "-ffp-contract=off")
_OLD_C = ("implicit-function-declaration", "implicit-int", "int-conversion", "return-type")
_ASKED_FOR = r"-f(?:wrapv|no-strict-\w+|gnu89-inline|no-builtin[\w-]*|no-inline|signaling-nans)"
# They use a variable that they never set, which LLVM takes for undefined behaviour.
_UNDEFINED = ("20090527-1.c", "pr79286.c")
# It reads one member of a union through a pointer to another, which clang takes for no alias.
_UNASKED_FLAGS = {"20000603-1.c": ("-fno-strict-aliasing",)}
_TYPES = ("uint8_t", "uint16_t", "uint32_t", "uint64_t", "float", "double")
_LENGTH = 150


def names(kind: str, count: int, gcc_tests: Path | None) -> list[str]:
    if kind != "gcc":
        return [f"{kind}:{seed}" for seed in range(count)]
    files = sorted([*gcc_tests.glob("*.c"), *gcc_tests.glob("ieee/*.c")]) if gcc_tests else []
    defined = [file for file in files if file.name not in _UNDEFINED]
    return [f"gcc:{file.relative_to(gcc_tests)}" for file in defined[:count]]


def write(name: str, folder: Path, gcc_tests: Path | None) -> tuple[Path, tuple[str, ...]]:
    """The specimen's source, and the flags that it needs."""
    kind, _, detail = name.partition(":")
    if kind == "gcc":
        source = gcc_tests.absolute() / detail
        directives = "".join(re.findall(r"dg-.*options.*", source.read_text(errors="replace")))
        own = (*re.findall(_ASKED_FOR, directives), *_UNASKED_FLAGS.get(detail, ()))
        lenient = (f"-Wno-{warning}" for warning in (*_OLD_C, "incompatible-pointer-types"))
        return source, (*_FLAGS, "-std=gnu17", *lenient, *own)
    source, rng = folder / "program.c", random.Random(name)
    if generate := {"loops": _loops, "tables": _tables}.get(kind):
        source.write_text(generate(rng))
        return source, _FLAGS
    options, sizes = _SHAPES[kind]
    text = ""
    while len(text) not in sizes:
        words = f"csmith --seed {rng.getrandbits(31)} {_CSMITH} {options}".split()
        text = measure(words, folder).output
    source.write_text(text)
    return source, (*_FLAGS, *_CSMITH_FLAGS)


def with_a_partner(source: Path, rng: random.Random) -> list[Path]:
    """The sources of a program that runs a generated specimen, and then a second one."""
    renamed = "".join(f"#define kernel{n} second{n}\n" for n in range(3))
    texts = {
        "first.c": f'#define main first\n#include "{source.name}"\n',
        "second.c": f"#define main second\n{renamed}{_loops(rng)}",
        "both.c": "int first(void), second(void);\nint main() { return first() || second(); }\n",
    }
    for name, text in texts.items():
        source.with_name(name).write_text(text)
    return [source.with_name(name) for name in texts]


def _expression(rng: random.Random, kind: str, depth: int) -> str:
    """Integers are unsigned, and reals stay finite, so every operation is defined."""
    is_real = kind in ("float", "double")
    if depth == 0:
        index = rng.choice(("i", "i", "i + 1", "i + 4", "2 * i", "n - i", "i / 2"))
        leaves = (f"a[{index}]", f"b[{index}]", "k", "i", str(rng.randint(1, 9)))
        promoted = kind if is_real or kind == "uint64_t" else "uint32_t"
        return f"({promoted})({rng.choice(leaves)})"
    x, y = (_expression(rng, kind, rng.randrange(depth)) for _ in range(2))
    shared = (f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"{x} < {y} ? {x} : {y}")
    own = (f"{x} / 3", f"-{x}") if is_real else (f"{x} ^ {y}", f"{x} >> ({y} & 7)", f"{x} % 7")
    return f"({rng.choice(shared + own)})"


def _kernel(rng: random.Random, number: int, kind: str) -> str:
    value, other = (_expression(rng, kind, 2) for _ in range(2))
    body = rng.choice(
        (
            f"out[i] = {value};",
            f"sum += {value};",
            f"if (a[i] > b[i]) out[i] = {value}; else sum += {other};",
            f"out[2 * i] = {value}; out[2 * i + 1] = {other};",
            f"out[i + {rng.randint(1, 9)}] = out[i] / 2 + {value};",
            f"for (int j = 0; j < {rng.randint(2, 5)}; j++) out[i + j] += {value};",
            f"if ({value} > {rng.randint(50, 900)}) break; out[i] = a[i];",
            "out[i] = a[i];",
        )
    )
    # Reals that overlap would feed on themselves, and overflow.
    apart = "restrict" if kind in ("float", "double") or rng.random() < 0.5 else ""
    bound = rng.choice(("n", "n", "4", "16"))
    return (
        f"__attribute__((noinline)) {kind} kernel{number}({kind} *{apart} out, const {kind} *a,"
        f" const {kind} *b, int n, int k) {{\n  {kind} sum = 0;\n"
        f"  for (int i = 0; i < {bound}; i++) {{ {body} }}\n  return sum;\n}}\n"
        f"static void try{number}(void) {{\n"
        f"  static {kind} a[{_LENGTH}], b[{_LENGTH}], out[{_LENGTH}];\n"
        f"  for (int i = 0; i < {_LENGTH}; i++) a[i] = next() / ({kind})3, b[i] = next();\n"
        f"  {kind} *to = {'out' if apart else f'a + {rng.randint(0, 3)}'};\n"
        f"  {kind} sum = kernel{number}(to, a, b, {rng.randint(16, 67)}, next());\n"
        f"  mix(&sum, sizeof sum), mix(a, sizeof a), mix(out, sizeof out);\n}}\n"
    )


def _loops(rng: random.Random) -> str:
    """Loops over arrays of integers and reals, of the kinds that vectorise."""
    kernels = [_kernel(rng, number, rng.choice(_TYPES)) for number in range(3)]
    return (
        "#include <stdint.h>\n#include <stdio.h>\n"
        f"static volatile uint32_t state = {rng.getrandbits(30)};\nstatic uint32_t hash;\n"
        "static int next(void) { return (state = state * 1664525 + 1013904223) >> 25; }\n"
        "__attribute__((noinline)) static void mix(const void *p, int n) {\n"
        "  for (const uint8_t *at = p; n--;) hash = hash * 31 + *at++;\n}\n"
        f"{''.join(kernels)}int main(void) {{\n  try0(), try1(), try2();\n"
        '  printf("checksum = %lx\\n", (unsigned long)hash);\n  return 0;\n}\n'
    )


def _table(rng: random.Random, name: str) -> tuple[str, list[str]]:
    """A table whose values lie at the edge of some width, and ways to read it."""
    rows, columns = rng.randint(1, 4), rng.randint(4, 24)
    edge = 1 << rng.choice((3, 7, 8, 15, 16, 31, 32))
    least, most = rng.choice((0, 0, -1, -edge, -edge - 1)), edge - rng.choice((0, 1, 1))
    row = lambda: (rng.choice((least, most, rng.randint(least, most))) for _ in range(columns))  # noqa: E731
    values = (list(row())[: rng.choice((columns, columns, 1))] for _ in range(rows))
    text = ", ".join(f"{{{', '.join(f'{value}LL' for value in some)}}}" for some in values)
    kind = f"{rng.choice(('const ', ''))}{rng.choice(('', 'u'))}int{rng.choice((16, 32, 64))}_t"
    cell = f"{name}[i % {rows}][j % {columns}]"
    reads = [
        cell,
        f"{name}[{rows - 1}][(uint8_t){cell} % {columns}]",
        f"({name}[j % {rows}] + {columns})[-1 - i % {columns}]",
        f"(i & 1 ? {cell} : {name}[0][i % {columns}])",
        f"({cell} < j)",
        f"((const char *){name})[i % sizeof {name}]",
    ]
    definition = f"static {kind} {name}[{rows}][{columns}] = {{{text}}};\n"
    return definition, rng.choices(reads, (4, 2, 2, 2, 2, 0.5), k=rng.randint(1, 3))


def _tables(rng: random.Random) -> str:
    """Constant tables of every width, and a switch that may become one."""
    tables = [_table(rng, f"t{number}") for number in range(5)]
    cases = "".join(f"case {n}: return {rng.randint(-9, 300)}; " for n in rng.sample(range(16), 12))
    reads = (f"    mix({read});\n" for _, some in tables for read in some)
    return (
        "#include <stdint.h>\n#include <stdio.h>\n"
        "static volatile int count = 40;\nstatic uint64_t hash;\n"
        "__attribute__((noinline)) static void mix(uint64_t n) { hash = hash * 31 + n; }\n"
        f"static int choose(int n) {{ switch (n) {{ {cases}}} return 7; }}\n"
        f"{''.join(definition for definition, _ in tables)}int main(void) {{\n"
        "  for (int i = 0; i < count; i++) for (int j = 0; j < count; j++) {\n"
        f"{''.join(reads)}    mix(choose(j));\n  }}\n"
        '  printf("checksum = %lx\\n", (unsigned long)(uint32_t)(hash ^ hash >> 32));\n'
        "  return 0;\n}\n"
    )
