"""One LLVM installation: a clang with the libLLVM and tools of the same release."""

from dataclasses import dataclass
from pathlib import Path

from grace.core.catalogue import LEGACY_MAJOR
from grace.core.errors import ToolchainError

TUNING_MAJORS = tuple(range(14, 23))
FIRST_LINKING_MAJOR = 18  # lld has --remap-inputs, and names the function of each frame
READING_MAJORS = (LEGACY_MAJOR, *TUNING_MAJORS)  # LLVM 10 serves for counting in IR only


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    library: Path | None
    managed: bool = False

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @property
    def build(self) -> str:
        """Tells two builds of one release apart, wherever they are installed."""
        return f"{self.version} {self.library.stat().st_size if self.library else 0}"

    @property
    def is_unknown(self) -> bool:
        return self.major > TUNING_MAJORS[-1]

    @property
    def runs_passes_in_process(self) -> bool:
        """Otherwise every trial starts an `opt`."""
        return bool(self.library) and self.major > LEGACY_MAJOR

    def find(self, tool: str) -> Path | None:
        # A prefix such as /usr may hold several releases, so the numbered name is the safer one.
        paths = (self.prefix / "bin" / name for name in (f"{tool}-{self.major}", tool))
        return next((path for path in paths if path.is_file()), None)

    def tool(self, name: str) -> str:
        if found := self.find(name):
            return str(found)
        raise ToolchainError(self.complaint([name]))

    @property
    def llvm_size(self) -> str:
        """ELF and WebAssembly are measured without it, so a toolchain may lack it."""
        return str(self.find("llvm-size") or "llvm-size")

    def missing(self, tools: tuple[str, ...]) -> list[str]:
        stand_ins: tuple[str, ...] = () if self.runs_passes_in_process else ("opt",)
        stand_ins += ("llc",) if stand_ins and "llvm-size" in tools else ()
        return [tool for tool in dict.fromkeys((*tools, *stand_ins)) if not self.find(tool)]

    def complaint(self, missing: list[str]) -> str:
        return (
            f"LLVM {self.version} in {self.prefix} lacks {', '.join(missing)}; add it (Debian: "
            f"apt install clang-{self.major} llvm-{self.major}) or run "
            f"`grace toolchain install {self.major}`"
        )
