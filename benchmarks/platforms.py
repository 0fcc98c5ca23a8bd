"""The processors that differential testing runs on: how to compile, link and run for each.

Cortex-M and RV32 need Debian's qemu-user, picolibc-arm-none-eabi, picolibc-riscv64-unknown-elf,
gcc-arm-none-eabi and gcc-riscv64-unknown-elf. WebAssembly needs nodejs, wasi-libc and
libclang-rt-19-dev-wasm32.
"""

import functools
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from measuring import measure

from grace.toolchain.model import Toolchain

RUN_TIME = Path(__file__).parent.absolute() / "firmware" / "linux_user.c"
_WASI = Path("/usr/lib/wasm32-wasi")
_WASI_HELPERS = "/usr/lib/llvm-19/lib/clang/19/lib/wasi/libclang_rt.builtins-wasm32.a"


@dataclass(frozen=True)
class Platform:
    """`gcc` is a cross compiler with its flags, which is asked only where the libraries are."""

    target: tuple[str, ...] = ()
    gcc: tuple[str, ...] = ()
    emulator: tuple[str, ...] = ()

    @property
    def triple(self) -> str:
        return self.target[0].removeprefix("--target=") if self.target else "x86_64-linux-gnu"

    @property
    def _picolibc(self) -> Path:
        return Path("/usr/lib/picolibc", self.gcc[0].removesuffix("-gcc"))

    @property
    def flags(self) -> tuple[str, ...]:
        return (*self.target, "-isystem", f"{self._picolibc}/include") if self.gcc else self.target

    @functools.cached_property
    def libraries(self) -> tuple[str, ...]:
        if not self.gcc:
            return ("-lm",)
        variant = measure([*self.gcc, "-print-multi-directory"]).output.strip()
        libgcc = measure([*self.gcc, "-print-libgcc-file-name"]).output.strip()
        return f"{self._picolibc}/lib/{variant}/libc.a", libgcc

    @property
    def _gnu_ld(self) -> tuple[str, ...]:
        if not self.gcc:
            return ("-fuse-ld=bfd",)
        linker = f"-fuse-ld={shutil.which(self.gcc[0].replace('-gcc', '-ld'))}"
        # RISC-V's assumes 64 bits, and a global pointer, which the start-up code does not set.
        return (linker, "-Wl,-melf32lriscv,--no-relax") if "riscv" in linker else (linker,)

    def link_words(self, clang: str, folder: Path, by_gnu: bool = False) -> tuple[str, ...]:
        """What follows the objects in a link by clang. It may compile into `folder`."""
        linker = self._gnu_ld if by_gnu else ("-fuse-ld=lld",)
        if not self.gcc:
            return *linker, *self.libraries
        return "-nostdlib", *linker, self.start_up(clang, folder), *self.libraries

    def lld_command(self, toolchain: Toolchain, code: str, folder: Path) -> list[str]:
        """What links the object `code`, sooner than clang would."""
        start_up = self.start_up(toolchain.tool("clang"), folder)
        return [toolchain.tool("ld.lld"), code, start_up, *self.libraries]

    def start_up(self, clang: str, folder: Path) -> str:
        if not (path := folder / "start-up.o").exists():
            measure([clang, *self.flags, "-O1", "-fomit-frame-pointer", "-c", RUN_TIME, "-o", path])
        return str(path)

    def behaviour(self, image: Path, seconds: float) -> str:
        """Its exit status and what it prints."""
        try:
            done = subprocess.run(
                [*self.emulator, image], capture_output=True, timeout=seconds, cwd=image.parent
            )
        except subprocess.TimeoutExpired:
            return "timed out"
        return f"{done.returncode} {done.stdout.decode(errors='replace').strip()}"


class Wasi(Platform):
    def lld_command(self, toolchain: Toolchain, code: str, folder: Path) -> list[str]:
        libraries = (f"{_WASI}/crt1-command.o", f"{_WASI}/libc.a", _WASI_HELPERS)
        # A stack that overflows would otherwise run into the data, unnoticed.
        stack = ("--stack-first", "-z", f"stack-size={8 << 20}")
        return [toolchain.tool("wasm-ld"), code, *libraries, *stack, "--fatal-warnings"]


_M0 = ("-mcpu=cortex-m0", "-mthumb")
_M4 = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard")
PLATFORMS = {
    "x86-64": Platform(),
    "cortex-m4": Platform(
        ("--target=thumbv7em-none-eabihf", *_M4, "-fshort-enums"),
        ("arm-none-eabi-gcc", *_M4),
        # QEMU 7.2 cannot start an M-profile core in user mode. Its default one runs the same code.
        ("qemu-arm",),
    ),
    "rv32": Platform(
        ("--target=riscv32-unknown-elf", "-march=rv32imac", "-mabi=ilp32"),
        ("riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32"),
        ("qemu-riscv32",),
    ),
    "cortex-m0": Platform(
        ("--target=thumbv6m-none-eabi", *_M0, "-fshort-enums"),
        ("arm-none-eabi-gcc", *_M0),
        ("qemu-arm",),
    ),
    "wasm32": Wasi(
        ("--target=wasm32-wasi", "-isystem", "/usr/include/wasm32-wasi"),
        emulator=("node", "--no-warnings", str(RUN_TIME.with_name("wasi.cjs"))),
    ),
}
# Those on which whole builds are tested and measured too.
MAIN_TARGETS = "x86-64,cortex-m4,rv32"
