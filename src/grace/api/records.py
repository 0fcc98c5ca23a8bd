"""What the Python interface returns. `--json` prints the same records."""

import msgspec


class Tuned(msgspec.Struct, frozen=True):
    input: str
    output: str | None
    objective: str
    llvm: str
    baseline: int
    tuned: int
    fell_back: bool
    pipeline: str | None
    replay: list[list[str]]
    evaluations: int
    failures: int
    seconds: float

    @property
    def gain(self) -> float:
        return (self.baseline - self.tuned) / self.baseline if self.baseline else 0.0


class Counted(msgspec.Struct, frozen=True):
    input: str
    features: tuple[int, ...]


class Failed(msgspec.Struct, frozen=True):
    input: str
    error: str
