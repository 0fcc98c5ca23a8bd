"""Links by ThinLTO, by GNU ld, and of C++ with whole-program vtables."""

import importlib
import os
import re
import shutil
from pathlib import Path

import pytest
from firmware import locked
from support import CASES, ROOT, run, size_of, thorough, write_coreset

from grace import routes
from grace.building.builder import Builder
from grace.core.commands import execute
from grace.core.errors import CommandFailed
from grace.routes.step import Step
from grace.toolchain import archives, discovery
from grace.toolchain.elf import Elf
from grace.toolchain.gnu_map import extractions
from grace.toolchain.likeness import are_alike

DEBIAN = Path("/usr/lib/llvm-19")
PLUGIN = DEBIAN / "lib" / "LLVMgold.so"
needs_plugin = pytest.mark.skipif(
    not all(path.exists() for path in (PLUGIN, DEBIAN / "bin/llc", DEBIAN / "bin/clang")),
    reason="needs Debian's clang-19 and llvm-19",
)
SOURCES = {
    "kept": (CASES / "ballast.h")
    .read_text()
    .replace("\nvoid", "\n__attribute__((used, retain)) void"),
    "main": "int puts(const char *), native(void), price(void), tax(void); const char *who(void);"
    "int dead(void) { return native(); } int __real_price(void);"
    '__attribute__((weak)) const char *who(void) { return "weak"; }'
    "int __wrap_price(void) { return __real_price() + 1; }"
    '__attribute__((constructor)) static void first(void) { puts("first"); }'
    "int main(void) { puts(who()); return price() - tax(); }",
    "tax": "int puts(const char *); int tax(void) { return 8; }"
    '__attribute__((constructor)) static void first(void) { puts("second"); }',
    # Only dead code refers to it, yet that pulls it in, and with it the strong `who`.
    "native": 'int native(void) { return 1; } const char *who(void) { return "strong"; }',
    "price": "int price(void) { return 7; }",
}
INPUTS = "main.o 'kept one.o' -L. -lparts -Wl,--gc-sections,--wrap=price,-Map=app.map -o app"


@pytest.fixture(autouse=True)
def one_sequence(tmp_path, monkeypatch):
    path = write_coreset(tmp_path / "one.json", ["default<Oz>", "gvn-hoist"])
    monkeypatch.setenv("GRACE_CORESET", str(path))
    monkeypatch.setenv("GRACE_REFINE", "none")
    for name, text in SOURCES.items():
        Path(f"{name}.c").write_text(text)


def script(tools, lto, link, kept_lto=None):
    return (
        f"$CC -Oz {lto} -c main.c && $CC -Oz {lto} -c tax.c && $CC -O1 -c native.c price.c && "
        f"$CC -Oz {kept_lto or lto} -c kept.c -o 'kept one.o' && rm -f libparts.a && "
        f"{tools}/llvm-ar rc libparts.a tax.o native.o price.o && {link} {INPUTS}"
    )


def tuned_and_replayed(grace, llvm, tools, build, image="app"):
    clang = f"{tools}/clang"
    run("sh", "-c", build.replace("grace-cc", ""), env={**os.environ, "CC": clang})
    expected, before, files = run(f"./{image}"), size_of(llvm, image), {*Path().iterdir()}
    words = ("--artifact", image, "--llvm", Path(tools).parent, "--max-stack-growth", 500)
    [record, *_] = grace("project", "--build", build, *words, "--json").records
    assert record["baseline"] == before > record["tuned"] == size_of(llvm, image)
    assert run(f"./{image}") == expected and {*Path().iterdir()} - files == {Path("grace.lock")}
    tuned = Path(image).read_bytes()
    for command in record["replay"]:
        run(*command)
    assert size_of(llvm, image) == record["tuned"]
    environment = {**os.environ, "CC": f"grace-cc {clang}", "GRACE_STRICT": "1"}
    run("sh", "-c", build, env=environment)
    assert Path(image).read_bytes() == tuned
    return expected


def test_a_link_that_assembles_a_source_too(grace, llvm):
    Path("start.S").write_text("#define ENTRY extra\n.globl ENTRY\nENTRY: jmp tax\n")
    build = (
        "$CC -Oz -flto -fuse-ld=lld kept.c main.c tax.c native.c start.S price.o -Wl,--wrap=price"
    )
    tuned_and_replayed(grace, llvm, llvm.prefix / "bin", f"$CC -c price.c && {build}", "a.out")


@pytest.mark.parametrize(
    ("flags", "order"),
    [
        ((), ["ClimbByFunction"]),
        (("--refine", "append,functions"), ["AppendGreedily", "ClimbByFunction"]),
        (("--budget", "600"), ["ClimbByFunction", "AppendGreedily"]),
    ],
)
def test_a_link_breeds_on_request_or_with_time_left_over(grace, monkeypatch, flags, order):
    monkeypatch.setenv("GRACE_REFINE", "")
    monkeypatch.setenv("GRACE_LOG", str(Path("log").absolute()))
    Path("a.c").write_text("int puts(const char *); int main(int n, char **v) { puts(v[n - 1]); }")
    build = "$CC -Oz -flto -c a.c && $CC -Oz -flto -fuse-ld=lld a.o -o app"
    grace("project", "--build", build, *flags)
    stages = re.findall(r"after (ClimbByFunction|AppendGreedily) and", Path("log").read_text())
    assert list(dict.fromkeys(stages)) == order


def test_a_replayed_link_skips_the_recipe_while_its_module_is_the_same(grace, llvm, clang):
    build = script(llvm.prefix / "bin", "-flto", "$CC -Oz -flto -fuse-ld=lld")
    grace("project", "--build", build, "--artifact", "app")
    grace("cache", "clear")
    tuned = Path("app").read_bytes()

    def applies_the_recipe(**more):
        Path("log").unlink(missing_ok=True)
        environment = {**os.environ, "CC": f"grace-cc {clang}", "GRACE_LOG": "log", **more}
        run("sh", "-c", build, env=environment)
        return "gvn-hoist" in Path("log").read_text()

    assert applies_the_recipe() and not applies_the_recipe()
    assert Path("app").read_bytes() == tuned and applies_the_recipe(GRACE_NO_CACHE="1")
    for name, old, new in (("tax.c", "second", "edited"), ("native.c", "strong", "native")):
        Path(name).write_text(Path(name).read_text().replace(old, new))
        applies_the_recipe()
        assert new in run("./app")


@pytest.mark.parametrize("level", ["-Oz", "-O2"])
def test_a_link_with_no_level_goes_by_that_of_its_compiles(grace, level):
    build = f"$CC {level} -flto -w -c kept.c tax.c && $CC -flto -fuse-ld=lld -shared kept.o tax.o"
    done = grace("project", "--build", build, "--json", status=int(level == "-O2"))
    if level == "-Oz":
        assert done.records[0]["tuned"] < done.records[0]["baseline"]
    else:
        assert "a.out" in done.stderr and "-Os or -Oz" in done.stderr


def test_webassembly_is_tuned_by_compile_and_never_sent_to_lto(grace):
    def project(flag, status):
        compiler = f"$CC --target=wasm32 -Oz {flag}"
        link = f"{compiler} -nostdlib -Wl,--no-entry,--export-all,--allow-undefined kept.o -o app"
        build = f"{compiler} -w -c kept.c && {link}"
        return grace("project", "--build", build, "--json", status=status)

    plain = project("", 0)
    assert not plain.records[0]["fell_back"]
    assert "-flto" not in plain.stderr and "gc-sections" not in plain.stderr
    refused = project("-flto", 1).stderr
    assert "Only links that write ELF are tuned" in refused and "unknown argument" not in refused


def test_strict_lets_a_link_pass_that_nothing_could_tune(clang):
    Path("words").write_text("--lto-partitions=2")
    flags = ("-Oz", "-flto", "-fuse-ld=lld", "-shared", "-Wl,@words")
    run("grace-cc", clang, *flags, "tax.c", env={**os.environ, "GRACE_STRICT": "1"})
    assert Path("a.out").exists()


@pytest.mark.parametrize("kept_lto", ["-flto", thorough("-flto=thin")])
def test_thin_and_mixed_links_are_merged(grace, llvm, kept_lto, monkeypatch):
    monkeypatch.setenv("GRACE_NO_CACHE", "1")
    tools = llvm.prefix / "bin"
    link = "$CC -Oz -flto=thin -fuse-ld=lld -Wl,--thinlto-cache-dir=lto"
    # With an option of their own they keep their passes, and so stay ThinLTO's.
    build = script(tools, "-flto=thin -mllvm -inline-threshold=5", link, kept_lto)
    assert tuned_and_replayed(grace, llvm, tools, build) == "first\nsecond\nstrong\n"
    assert "price" in Path("app.map").read_text()


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")
def test_cmakes_own_link_time_optimisation(grace):
    Path("app.c").write_text("void ballast_mix(); int main(void) { return !&ballast_mix; }")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(app C)\n"
        "set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)\nadd_library(kept STATIC kept.c)\n"
        "add_executable(app app.c)\ntarget_link_libraries(app kept -fuse-ld=lld -uballast_mix)\n"
    )
    build = "cmake -B out -DCMAKE_BUILD_TYPE=MinSizeRel && cmake --build out"
    [record, *_] = grace("project", "--build", build, "--artifact", "out/app", "--json").records
    assert record["tuned"] < record["baseline"] and run("out/app") == ""


@pytest.mark.thorough
def test_a_merge_calls_no_calloc_that_thin_lto_does_not(grace, llvm):
    Path("a.c").write_text(
        "#include <string.h>\nvoid *(*hook(void))(size_t); void *volatile kept;"
        "int main(int n, char **v) { kept = memset(hook()(n), 0, n); }"
    )
    Path("b.c").write_text(
        "#include <stdlib.h>\n"
        "__attribute__((noinline)) void *(*hook(void))(size_t) { return malloc; }"
    )
    compiles = " && ".join(f"$CC -Oz -flto=thin -c {name}.c" for name in ("a", "b", "kept"))
    build = f"{compiles} && $CC -flto=thin -fuse-ld=lld a.o b.o kept.o -o app"
    assert not grace("project", "--build", build, "--json").records[0]["fell_back"]
    assert "calloc" not in run(llvm.tool("llvm-nm"), "app")


def test_thin_code_that_a_script_places_by_its_file_is_not_merged(grace):
    Path("a.c").write_text("int fast(int); int main(int n, char **v) { return fast(n); }")
    Path("ram.c").write_text("__attribute__((noinline)) int fast(int n) { return n - 1; }")
    Path("ram.ld").write_text("SECTIONS { .ram : { *ram.o(.text*) } } INSERT AFTER .text;")
    compiles = " && ".join(f"$CC -Oz -flto=thin -c {name}.c" for name in ("a", "ram", "kept"))
    build = f"{compiles} && $CC -flto=thin -fuse-ld=lld a.o ram.o kept.o -Wl,-T,ram.ld -o app"
    [record] = grace("project", "--build", build, "--json").records
    assert record["reason"] == "leaves-section" and not any("recipe" in u for u in locked())


@needs_plugin
@pytest.mark.parametrize(
    "link", [f"grace-cc gcc -Wl,-plugin,{PLUGIN}", thorough("$CC -Oz -flto -fuse-ld=bfd")]
)
def test_gnu_ld_keeps_archives_wraps_and_constructors(grace, llvm, link):
    build = script(DEBIAN / "bin", "-flto", link)
    assert tuned_and_replayed(grace, llvm, DEBIAN / "bin", build) == "first\nsecond\nstrong\n"
    assert "libparts.a(native.o)" in Path("app.map").read_text()


@needs_plugin
@pytest.mark.skipif(not shutil.which("arm-none-eabi-ld"), reason="needs binutils for Arm")
def test_a_driver_that_names_the_plugin_last(grace, llvm):
    flags = "--target=thumbv7em-none-eabi -Oz -flto -nostdlib -Wl,-e,0,--fatal-warnings"
    build = f"$CC {flags} -w -c kept.c && $CC {flags} -fuse-ld=$(which arm-none-eabi-ld) kept.o"
    [record, *_] = grace("project", "--build", build, "--llvm", DEBIAN, "--json").records
    assert record["baseline"] > record["tuned"] == size_of(llvm, "a.out")


@needs_plugin
def test_llc_gives_the_plugins_own_code_whatever_the_order_of_uses(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    source, _ = importlib.import_module("specimens").write("loops:3", tmp_path, None)
    clang = f"{DEBIAN}/bin/clang"
    run(clang, "-Oz", "-Xclang", "-disable-llvm-passes", "-flto", "-fPIC", "-c", source, "-oa.o")
    words = ("-flto", "-fuse-ld=bfd", "-shared", "a.o")
    step = Step("gnu_link", "app", words, None, clang, "app")
    route = routes.of_step(step, discovery.select(str(DEBIAN)))
    texts = []
    for code in Builder(route, tmp_path, "", needs_lowering=False).regeneration():
        file = Elf(code)
        texts.append([file.contents(s) for s in file.sections if s.name.startswith(".text")])
    assert texts[0] == texts[1] and len(texts[0]) > 1


@pytest.mark.parametrize("driver", ["gcc", "clang"])
def test_gnu_lds_own_words_are_the_cause_of_its_failure(clang, driver):
    with pytest.raises(CommandFailed, match="undefined reference to `native'"):
        execute([clang if driver == "clang" else driver, "-fuse-ld=bfd", "main.c"])


@needs_plugin
@pytest.mark.parametrize(
    ("link", "remedy"),
    [("-flto=thin -fuse-ld=bfd", "ThinLTO link without lld"), ("-flto -fuse-ld=gold", "neither")],
)
def test_other_links_name_their_cause(grace, link, remedy):
    build = f"$CC -Oz {link.split()[0]} -c kept.c && $CC {link} -shared kept.o"
    assert remedy in grace("project", "--build", build, "--llvm", DEBIAN, status=1).stderr
    strictly = {**os.environ, "CC": f"grace-cc {DEBIAN}/bin/clang", "GRACE_STRICT": "1"}
    run("sh", "-c", build, env=strictly)


@pytest.mark.parametrize("linker", ["lld", thorough("bfd")])
def test_whole_program_vtables(grace, llvm, linker):
    if linker == "bfd" and not PLUGIN.exists():
        pytest.skip("needs Debian's clang-19")
    tools = llvm.prefix / "bin" if linker == "lld" else DEBIAN / "bin"
    shutil.copy(CASES / "shapes.cpp", ".")
    flags = "-Oz -flto -fvisibility=hidden -fwhole-program-vtables -fvirtual-function-elimination"
    build = (
        f"$CC {flags} -fno-rtti -fno-exceptions -c shapes.cpp && $CC -Oz -flto -c kept.c && "
        f"$CC {flags} -fuse-ld={linker} shapes.o kept.o -Wl,--gc-sections -o app"
    )
    assert tuned_and_replayed(grace, llvm, tools, build) == "square 9\n"
    assert b"never called" not in Path("app").read_bytes()


def test_objects_are_alike_only_under_the_same_settings(clang):
    def compiled(*flags):
        run(clang, "--target=thumbv7em-none-eabi", "-Os", "-c", CASES / "printer.c", *flags)
        return Path("printer.o").read_bytes()

    assert are_alike(compiled(), compiled("-ffunction-sections"))
    for flag in ("-mcpu=cortex-m7", "-mfloat-abi=hard", "-O1"):
        assert not are_alike(compiled(), compiled(flag))


@pytest.mark.parametrize("how", ["rc", "rcT"])
def test_an_archive_is_copied_whole(llvm, how):
    contents = {"a.o": b"odd", "a name that is too long for its field.o": b"even"}
    for name, data in contents.items():
        Path(name).write_bytes(data)
    run(llvm.tool("llvm-ar"), how, "lib.a", *contents)
    Path("copy.a").write_bytes(archives.archive_of(archives.members(Path("lib.a"))))
    assert {name: run("ar", "p", "copy.a", name).encode() for name in contents} == contents


def test_the_members_in_a_map_of_gnu_ld(llvm, clang):
    run(clang, "-O1", "-c", "price.c", "native.c", "tax.c", "main.c")
    long = "a folder with a name that fills the column/lib.a"
    Path(long).parent.mkdir()
    run("ar", "rc", long, "price.o")
    run("ar", "rc", "b.a", "native.o")
    run("ld", "-r", "-u", "price", "main.o", "tax.o", long, "b.a", "-Map=map")
    rows = [("", f"{long}(price.o)", "price"), ("main.o", "b.a(native.o)", "native")]
    assert extractions(Path("map").read_text()) == rows
