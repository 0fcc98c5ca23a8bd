"""A source or IR file that a user names, with its flags."""

from dataclasses import dataclass, replace
from pathlib import Path

from grace.core import arguments


@dataclass(frozen=True)
class Compilation:
    """A source or IR file with its flags. Relative paths start from `directory`."""

    source: str
    flags: tuple[str, ...] = ()
    directory: Path | None = None

    @property
    def path(self) -> Path:
        return self.directory / self.source if self.directory else Path(self.source)

    @property
    def is_ir(self) -> bool:
        return arguments.suffix(self.source) in arguments.IR_SUFFIXES

    def with_flags(self, *flags: str) -> "Compilation":
        return replace(self, flags=(*self.flags, *flags))

    def with_default_level(self, level: str) -> "Compilation":
        return self if arguments.level(self.flags) else self.with_flags(f"-{level}")
