"""`corpus.json`: what each module in a corpus folder is, and which units failed."""

from pathlib import Path
from typing import Annotated

import msgspec

from grace.core import arguments
from grace.core.errors import UsageError
from grace.core.files import ir_bytes, read_json, write_json
from grace.core.trial import Source

FORMAT = 1
FILE_NAME = "corpus.json"


class CorpusModule(msgspec.Struct, frozen=True):
    # Slices are written under this name, so it must stay inside the folder.
    path: Annotated[str, msgspec.Meta(pattern=r"^(?!/)(?!(.*/)?\.\./)")]
    package: str
    level: str = ""
    optimised: bool = False
    validation: bool = False
    debug: bool = False
    merged: bool = False

    @property
    def kind(self) -> str:
        stage = "-optimised" * self.optimised + "-merged" * self.merged
        return self.level + "-g" * self.debug + stage


class CorpusFailure(msgspec.Struct, frozen=True):
    unit: str
    reason: str


class Index(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    llvm: str = ""
    commands: list[str] = []
    modules: list[CorpusModule]
    duplicates: int = 0
    failures: list[CorpusFailure] = []


def write_index(folder: Path, index: Index) -> None:
    write_json(folder / FILE_NAME, index)


def read_index(folder: Path) -> Index:
    """A plain folder of `.ll` and `.bc` files is a corpus too, with nothing held out."""
    if (folder / FILE_NAME).is_file():
        return read_json(folder / FILE_NAME, Index, "corpus index", FORMAT)
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder")
    files = sorted(p for p in folder.rglob("*") if p.suffix.lower() in arguments.IR_SUFFIXES)
    paths = [path.relative_to(folder) for path in files]
    return Index(modules=[CorpusModule(path.as_posix(), path.parent.as_posix()) for path in paths])


def read_module(folder: Path, module: CorpusModule) -> Source:
    path = folder / module.path
    try:
        return Source(str(path), ir_bytes(path.read_bytes()))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
