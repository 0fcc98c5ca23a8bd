"""The gate on the object as it ships."""

import json
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from support import BALLAST, CASES, run, size_of, verdicts, write_coreset

import grace as library
from grace.core.outline import Bounds
from grace.toolchain.elf import Elf
from grace.toolchain.outlining import read_outline

HAZARDS = CASES / "hazards.c"
THUMB = ("--target=thumbv7em-none-eabi", "-mcpu=cortex-m4")
TARGETS = [(), THUMB, ("--target=riscv32-none-elf",), ("--target=aarch64_be-none-elf",), ("-m32",)]
CALLS_MEMCPY = ["-inline-threshold=45", "default<Oz>", "loop-idiom", "gvn-hoist", "simplifycfg"]
KEEPS_THE_LOOP = [
    "-inline-threshold=45",
    "-disable-loop-idiom-all=true",
    "default<Oz>",
    "gvn-hoist",
]
FAST = '__attribute__((section(".text.fast")))'
SLOW = "__attribute__((noinline)) static void slow(int *p) { *p += 7; }"
START = "void a(void), b(void); __attribute__((constructor))"


def coreset(monkeypatch, *sequences):
    monkeypatch.setenv("GRACE_CORESET", str(write_coreset(Path("set.json").absolute(), *sequences)))
    monkeypatch.setenv("GRACE_REFINE", "none")


@pytest.mark.parametrize("target", TARGETS)
def test_the_reader_agrees_with_pyelftools(clang, target):
    run(clang, *target, "-Oz", "-fexceptions", "-c", HAZARDS, "-o", "a.o")
    ours = Elf(Path("a.o").read_bytes())
    with Path("a.o").open("rb") as file:
        theirs = ELFFile(file)
        sections = list(theirs.iter_sections())
        assert [(s.name, s.size) for s in ours.sections] == [
            (s.name, s["sh_size"]) for s in sections
        ]
        symbols = theirs.get_section_by_name(".symtab").iter_symbols()
        assert [s[:3] for s in ours.symbols] == [
            (s.name, s["st_value"], s["st_size"]) for s in symbols
        ]
        tables = (s for s in sections if s["sh_type"] in ("SHT_REL", "SHT_RELA"))
        rows = (r.entry for table in tables for r in table.iter_relocations())
        assert [r for t in ours.relocation_tables() for r in ours.relocations(t)] == [
            (r.r_offset, r.r_info_type, r.r_info_sym, r.get("r_addend")) for r in rows
        ]


@pytest.mark.parametrize("target", [(), THUMB, ("--target=aarch64-linux-gnu",)])
@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (
            "int f(int x) { return x * 3; }",
            "static int t[9]; int f(int x) { return t[x]++; }",
            None,
        ),
        ("void f(void) {}", "void g(void); void f(void) { g(); }", "new-symbol"),
        ("void g(void); void f(void) { g(); }", "void f(void) {}", "lost-reference"),
        ("int puts(char *); void f(char *s) { puts(s); }", "void f(char *s) {}", None),
        (
            "__attribute__((weak)) extern int w; int *p = &w;",
            "extern int w; int *p = &w;",
            "new-symbol",
        ),
        ("int x, y;", "int x;", "other-exports"),
        ("__attribute__((weak)) int x;", "int x;", "other-exports"),
        ("int x;", '__attribute__((visibility("hidden"))) int x;', "other-exports"),
        ("const char *p;", 'const char *p = "x";', "new-relocation"),
        (
            f"{START} void f(void) {{ a(); }}",
            "void a(void); void f(void) { a(); }",
            "other-constructors",
        ),
        ('asm(".section .note.own,\\"\\",%note; .byte 1");', "", "other-sections"),
        ('__attribute__((section("set"), used)) static int x = 1;', "", "other-sections"),
        (f"{FAST} void f(int *p) {{ *p = 1; }}", "void f(int *p) { *p = 1; }", "leaves-section"),
        (
            f"{FAST} __attribute__((noinline)) void f(int *p) {{ *p = 1; }}"
            "void g(int *p) { f(p); }",
            f"{FAST} void f(int *p) {{ *p = 1; }} void g(int *p) {{ *p = 1; }}",
            "leaves-section",
        ),
        (
            f"{FAST} void f(int *p) {{ *p += 7; }}",
            f"{SLOW} {FAST} void f(int *p) {{ slow(p); }}",
            "leaves-section",
        ),
    ],
)
def test_each_rule(llvm, clang, target, before, after, reason):
    def outline(source):
        run(clang, *target, "-Oz", "-fPIE", "-w", "-c", "-xc", "-", "-o", "a.o", input=source)
        return read_outline(Path("a.o").read_bytes(), llvm, [".text.fast"])

    bounds = Bounds(outline(before), is_position_independent=True)
    assert next((breach.reason.id for breach in bounds.breaches(outline(after))), None) == reason


@pytest.mark.parametrize("target", [THUMB, ("--target=riscv32-none-elf", "-march=rv32imc")])
def test_the_search_passes_over_what_cannot_ship(llvm, clang, grace, monkeypatch, target):
    coreset(monkeypatch, CALLS_MEMCPY, KEEPS_THE_LOOP)
    log = grace("cc", "--verbose", clang, *target, "-Oz", "-c", HAZARDS, "-o", "a.o").stderr
    assert verdicts(grace) == {"tuned": 1} and log.count("ships at") == 1
    symbols = run(llvm.tool("llvm-objdump"), "-t", "a.o")
    assert "memcpy" in log and "memcpy" not in symbols


@pytest.mark.parametrize(
    "placing",
    [
        '__attribute__((section(".ramfunc")))',
        FAST,
        '_Pragma("clang section text=\\".text.fast\\"")',
    ],
)
def test_a_function_stays_in_its_section_and_the_rest_is_tuned(each_llvm, monkeypatch, placing):
    coreset(monkeypatch, ["-inline-threshold=120", "default<Oz>", "gvn-hoist"])
    Path("a.c").write_text(
        f"{placing} void wait(volatile int *p, int k) {{ p[1] = p[2] = k; while (*p & 1); }}\n"
        '#pragma clang section text=""\nvoid erase(volatile int *p) { wait(p, 2); p[3] = 0; }'
    )
    [record] = library.tune("a.c", "a.o", llvm=each_llvm.major, clang_flags=[*THUMB, *BALLAST])
    code = run(each_llvm.tool("llvm-objdump"), "-r", "--disassemble-symbols=erase", "a.o")
    assert not record.fell_back and "R_ARM_THM_CALL\twait" in code
    tuned = Path("a.o").read_bytes()
    for command in record.replay:
        run(*command)
    assert Path("a.o").read_bytes() == tuned


def test_a_project_may_borrow_what_its_image_has_anyway(llvm, clang, grace, monkeypatch):
    coreset(monkeypatch, CALLS_MEMCPY)
    Path("a.c").write_text(HAZARDS.read_text())
    rest = "void work(int *p) {} void release(int *p) {} __thread int own;"
    compile_a = f"$CC -Oz -I{CASES} -c a.c"
    for call, borrowed in (("0", []), ("!__builtin_memcpy(v[0], v[1], n - 1)", ["memcpy"])):
        Path("main.c").write_text(f"{rest} int main(int n, char **v) {{ return {call}; }}")
        grace("project", "--build", f"{compile_a} && $CC -O0 main.c a.o", "--check", "./a.out")
        [entry] = json.loads(Path("grace.lock").read_text())["units"]
        assert entry.get("borrowed", []) == borrowed and ("recipe" in entry) == bool(borrowed)
    with Path("a.c").open("a") as source:
        source.write("/* an edit */")
    grace("cc", clang, *compile_a.split()[1:])
    assert size_of(llvm, "a.o") == entry["tuned"] and entry["pinned"] == ["start"]


def test_the_search_heeds_what_the_link_drops_too(llvm, grace, monkeypatch):
    coreset(monkeypatch, CALLS_MEMCPY, KEEPS_THE_LOOP)
    flags = " ".join((*THUMB, "-Oz -ffunction-sections -fdata-sections"))
    link = f"$CC {flags} -nostdlib -Wl,--gc-sections,-e,ballast_mix,-u,work,--defsym=work=0 a.o"
    words = ("--build", f"$CC {flags} -c {HAZARDS} -o a.o && {link}", "--artifact", "a.out")
    done = grace("project", *words, "--verbose", "--json")
    assert "[invalid-result]: needs a symbol" in done.stderr and not done.records[0]["fell_back"]


def test_an_older_lock_file_does_not_take_code_out_of_its_section(llvm, clang, grace, monkeypatch):
    coreset(monkeypatch, KEEPS_THE_LOOP)
    flags = (*THUMB, "-Oz", f"-I{CASES}", "-c", "a.c")
    Path("a.c").write_text('#include "hazards.c"')
    Path("hazards.c").write_text(HAZARDS.read_text().replace('section(".ramfunc")', ""))
    grace("project", "--build", " ".join(("$CC", *flags)))
    lock = json.loads(Path("grace.lock").read_text())
    del lock["units"][0]["proven"]
    Path("grace.lock").write_text(json.dumps(lock))
    Path("hazards.c").unlink()  # the same code as was locked, if `start` is inlined
    grace("cc", clang, *flags)
    assert ".ramfunc" in run(llvm.tool("llvm-size"), "-A", "a.o")
