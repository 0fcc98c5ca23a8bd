"""The commands that take the place of `opt` and `llc`, which a Rust toolchain lacks.

python -m grace.worker.rust_object prepare LIBRARY INPUT.bc OUTPUT.bc s|z [--strip-debug]
python -m grace.worker.rust_object print LIBRARY INPUT.bc
python -m grace.worker.rust_object generate LIBRARY INPUT.bc OUTPUT.o RUSTC ARGUMENTS...

rustc takes no bitcode as its input, but under LTO it reads that of libraries. So `generate` puts
the module into a library, the carrier, and has rustc link an empty crate with it and run no passes.
The code generator and all its settings are then rustc's own.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from grace.core import rustc_arguments
from grace.core.errors import GraceError
from grace.core.files import write_atomically
from grace.ir.applying import takes_a_tail
from grace.ir.contract import is_local
from grace.llvm.door import Library
from grace.llvm.machine import run_passes
from grace.llvm.module import Context, Module, Rejected
from grace.toolchain import archives
from grace.worker.rust_build import own_environment

_CARRIER = "#![no_std]\n#[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }\n"
_EMPTY_CRATE = "#![no_std]\nextern crate carrier;\n"
# rustc's pipeline ends with it, since no Rust function is promised an address of its own. It is
# no stable gene, since a C function is. Run first too, it keeps a search from parting twins.
_MERGING = "mergefunc"
_CODE = ".rcgu.o"
# These speak of the user's crate or its link. The module has their effect already.
_OF_THE_CRATE = (
    *("-Cmetadata", "-Cextra-filename", "-Cincremental", "-Clto", "-Cembed-bitcode", "-Cpanic"),
    *("-Cdebuginfo", "-Csplit-debuginfo", "-Ccodegen-units", "-Cprefer-dynamic"),
)


def prepare(module: Module, level: str) -> None:
    """The merged module holds the whole standard library, and that was compiled for speed."""
    run_passes(module, "globaldce")
    for function in module.definitions():
        for name in ("optsize", "minsize")[: 1 + (level == "z")]:
            if takes_a_tail(module, function):
                module.add_attribute(function, name)
    run_passes(module, _MERGING)


def _settings(words: list[str]) -> list[str]:
    """Of the user's arguments, those that bear on the code generator."""
    options = rustc_arguments.options(rustc_arguments.without(words, *_OF_THE_CRATE))
    kept = (option for option in options if option[0] in ("-C", "-Z", "--target", "--sysroot"))
    return [word for option in kept for word in rustc_arguments.spelt(*option)]


def _carrier_source(module: Module) -> str:
    """LTO makes every symbol internal that no crate declares as exported."""
    defined = (symbol for symbol in module.symbols() if not module.llvm.IsDeclaration(symbol))
    names = (module.name(symbol) for symbol in defined if not is_local(module, symbol))
    spelt = (
        "".join(f"\\u{{{ord(c):x}}}" for c in name)
        for name in names
        if not name.startswith("llvm.")
    )
    return _CARRIER + "".join(
        f'#[export_name = "{name}"] pub static S{n}: u8 = 0;\n' for n, name in enumerate(spelt)
    )


def _core_without_code(libraries: Path, folder: Path) -> list[str]:
    """The module holds what it needs of `core`, so LTO must not merge that again."""
    if not (core := next(libraries.glob("libcore-*.rlib"), None)):
        sys.exit(f"error: {libraries} has no libcore; add the target with `rustup target add`")
    metadata = (member for member in archives.members(core) if not member.name.endswith(_CODE))
    (folder / core.name).write_bytes(archives.archive_of(metadata))
    files = (folder / core.name, core.with_suffix(".rmeta"))
    return [f"--extern=core={file}" for file in files if file.exists()]


def generate(module: Module, output: Path, rustc: str, words: list[str]) -> None:
    run_passes(module, _MERGING)
    bitcode = module.bitcode()
    settings = [*_settings(words), "-Cpanic=abort", "-Ccodegen-units=1", "--cap-lints=allow"]

    def run(*more: str | Path) -> bytes:
        command = [rustc, *settings, *more]
        done = subprocess.run(command, stdout=subprocess.PIPE, env=own_environment())
        if done.returncode:
            sys.exit(f"error: rustc ended with status {done.returncode}")
        return done.stdout

    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        folder = Path(scratch)
        (folder / "carrier.rs").write_text(_carrier_source(module))
        (folder / "tuned.rs").write_text(_EMPTY_CRATE)
        run(folder / "carrier.rs", "--crate-type=rlib", "-Clinker-plugin-lto", "--out-dir", folder)
        members = list(archives.members(carrier := folder / "libcarrier.rlib"))
        loaded = (m._replace(data=bitcode) if m.name.endswith(_CODE) else m for m in members)
        carrier.write_bytes(archives.archive_of(loaded))
        libraries = Path(os.fsdecode(run("--print=target-libdir")).removesuffix("\n"))
        crates = (f"--extern=carrier={carrier}", *_core_without_code(libraries, folder))
        # Only a crate that is linked gets LTO, and every target can link a static library.
        outputs = ("--crate-type=staticlib", "--emit=link,obj", "--out-dir", folder)
        run(folder / "tuned.rs", *crates, *outputs, "-Clto", "-Cno-prepopulate-passes")
        shutil.move(folder / "tuned.o", output)


def _carry_out(action: str, library: str, source: str, rest: list[str]) -> None:
    module = Context(Library(library)).parse(Path(source).read_bytes())
    if action == "print" or rest[2:] == ["--strip-debug"]:
        module.llvm.StripModuleDebugInfo(module.ref)
    if action == "print":
        print(module.text(), flush=True)
    elif action == "prepare":
        prepare(module, rest[1])
        write_atomically(Path(rest[0]), module.bitcode())
    else:
        generate(module, Path(rest[0]).absolute(), rest[1], rest[2:])


def main(words: list[str]) -> None:
    least = {"print": 3, "prepare": 5, "generate": 5}
    if not words or len(words) < least.get(words[0], sys.maxsize):
        sys.exit(__doc__)
    try:
        _carry_out(words[0], words[1], words[2], words[3:])
    except (OSError, GraceError, Rejected) as error:
        sys.exit(f"error: {error}")
    os._exit(0)  # LLVM's destructors only waste time


if __name__ == "__main__":
    main(sys.argv[1:])
