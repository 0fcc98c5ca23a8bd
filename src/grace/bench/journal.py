"""A run's raw records, appended as they come, so that a killed run goes on where it was."""

import threading
from pathlib import Path
from typing import Literal

import msgspec

from grace.core.catalogue import Genes, Tier
from grace.core.errors import UsageError
from grace.core.files import read_json, write_atomically, write_json
from grace.core.recipe import Tail

FORMAT = 1
Protocol = Literal["sound", "paper"]


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """What all records in one folder have in common."""

    format: int = FORMAT
    objective: str
    protocol: Protocol
    passes: Tier
    llvm: str
    evaluations: int
    seed: int
    mcpu: str | None = None


class Benched(msgspec.Struct, frozen=True):
    """`best_before_fallback` is None where no trial succeeded. `seconds` is CPU time.

    `genes` and `tails` are the winning recipe.
    """

    method: str
    program: str
    baseline: int
    tuned: int
    best_before_fallback: int | None
    evaluations: int
    seconds: float
    failures: int = 0
    encoding: str = ""
    genes: Genes = ()
    digest: str = ""
    tails: tuple[Tail, ...] = ()

    @property
    def suite(self) -> str:
        return self.program.partition("/")[0]

    @property
    def gain(self) -> float:
        return (self.baseline - self.tuned) / self.baseline if self.baseline else 0.0


class Journal:
    """With no folder it keeps nothing."""

    def __init__(self, folder: Path | None, setup: Setup) -> None:
        self._path = folder / "records.jsonl" if folder else None
        self._lock = threading.Lock()
        self._records: dict[tuple[str, ...], Benched] = {}
        if folder and self._path:
            _agree(folder / "setup.json", setup)
            self._read(self._path)

    def _read(self, path: Path) -> None:
        data = path.read_bytes() if path.exists() else b""
        whole = data[: data.rfind(b"\n") + 1]  # a kill may have cut the last line short
        try:
            for record in msgspec.json.Decoder(Benched).decode_lines(whole):
                self._records[record.method, record.encoding, record.program, record.digest] = (
                    record
                )
        except msgspec.DecodeError as error:
            raise UsageError(f"{path}: not valid records: {error}") from None
        if whole != data:
            write_atomically(path, whole)

    def find(self, method: str, encoding: str, program: str, digest: str) -> Benched | None:
        return self._records.get((method, encoding, program, digest))

    def add(self, record: Benched) -> None:
        with self._lock:
            if self._path:
                with self._path.open("ab") as file:
                    file.write(msgspec.json.encode(record) + b"\n")


def _agree(path: Path, setup: Setup) -> None:
    if not path.exists():
        write_json(path, setup)
    earlier = read_json(path, Setup, "benchmark set-up", FORMAT)
    for name in Setup.__struct_fields__:
        if getattr(earlier, name) != getattr(setup, name):
            raise UsageError(
                f"{path.parent} holds a run with {name} {getattr(earlier, name)}, not "
                f"{getattr(setup, name)}; choose another -o"
            )
