"""Which sources `exclude` names. Where a pattern can be read in several ways, all of them hold."""

import fnmatch
import functools
import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from grace import config, lock

_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".tcc", "")


class Pattern(NamedTuple):
    """`text` as the user wrote it in `origin`. It starts from `folder`, or else from anywhere."""

    text: str
    origin: str
    folder: Path | None

    def _globs(self) -> Iterator[str]:
        start = glob.escape(str(self.folder or Path.cwd()))
        written = os.path.expanduser(self.text.strip().replace("\\", "/"))  # noqa: PTH111
        for form in _alternatives(written.replace("**/", "{,*/}")):
            for text in {form.rstrip("/"), glob.escape(form.rstrip("/")).replace("[*]", "*")}:
                # A leading slash means the root to some, and this folder to those who know git.
                yield from (os.path.normpath(f"{start}/{text}"), *[text] * text.startswith("/"))
                if not self.folder:
                    yield f"*/{text}"
                elif "/" not in text:
                    yield f"{start}/*/{text}"

    def _linked_places(self) -> set[Path]:
        """Where the names that it matches really lead."""
        anchored = (text for text in self._globs() if text.startswith("/"))
        found = (path for t in anchored for path in (*glob.glob(t), *glob.glob(f"{t}/*")))  # noqa: PTH207
        return {Path(path).resolve() for path in found}

    def matching(self, files: Iterable[Path]) -> Iterator[Path]:
        """Those that it names, or that lie in a folder that it names."""
        forms = (fnmatch.translate(text + rest) for text in self._globs() for rest in ("", "/*"))
        regex, places = re.compile("|".join(forms), re.IGNORECASE), self._linked_places()
        for file in files:
            real = file.resolve()
            is_named = any(regex.match(str(spelling)) for spelling in _spellings(file))
            if is_named or not places.isdisjoint((real, *real.parents)):
                yield file

    @property
    def names_headers(self) -> bool:
        suffixes = (Path(text).suffix.lower() for text in _alternatives(self.text.strip()))
        return any(suffix and suffix in _HEADER_SUFFIXES for suffix in suffixes)

    def matches_something(self) -> bool:
        return bool(self._linked_places()) or any(self.matching(_files(self.folder or Path.cwd())))


def _alternatives(text: str) -> list[str]:
    """What a shell makes of braces."""
    if not (found := re.search(r"\{([^{}]*,[^{}]*)\}", text)):
        return [text]
    before, after = text[: found.start()], text[found.end() :]
    return [form for part in found[1].split(",") for form in _alternatives(before + part + after)]


def _spellings(file: Path) -> set[Path]:
    """As it was named, as the shell that changed folder through a link sees it, and as it is."""
    named = {Path(os.path.normpath(Path(start, file))) for start in (Path.cwd(), _shell_folder())}
    return {*named, file.resolve()}


def _shell_folder() -> Path:
    folder = Path(os.environ.get("PWD", "/"))
    return folder if folder.is_absolute() and folder.resolve() == Path.cwd() else Path.cwd()


def _files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (Path(parent, name) for name in files)


class Exclusion:
    """The patterns of the settings, and of every grace.toml above a source or above the build."""

    def __init__(self, settings: config.Settings) -> None:
        given = (*settings.exclude, *config.excluded_by_variable())
        self._given = [
            Pattern(text, config.EXCLUDE_VARIABLE, None) for text in dict.fromkeys(given)
        ]
        self._of_folder: dict[Path, list[Pattern]] = {}

    def _patterns(self, files: Iterable[Path]) -> list[Pattern]:
        build = Path(os.environ.get("GRACE_LOCK") or lock.FILE_NAME), Path(config.FILE_NAME)
        spellings = {spelling for file in (*files, *build) for spelling in _spellings(file)}
        folders = sorted({folder for spelling in spellings for folder in spelling.parents})
        for folder in folders:
            if folder not in self._of_folder:
                path = folder / config.FILE_NAME
                texts = config.excluded_by_file(path) if path.is_file() else ()
                self._of_folder[folder] = [Pattern(text, str(path), folder) for text in texts]
        return [*self._given, *(p for folder in folders for p in self._of_folder[folder])]

    def covers(self, *sources: Path) -> bool:
        return any(any(pattern.matching(sources)) for pattern in self._patterns(sources))

    def is_in_force_at(self, source: Path) -> bool:
        return bool(self._patterns([source]))

    def covers_included(self, files: Iterable[Path]) -> bool:
        """A header counts only if a pattern names headers, or a library's would rule out all."""
        files = set(files)
        headers = {file for file in files if file.suffix.lower() in _HEADER_SUFFIXES}
        return any(
            any(pattern.matching(files if pattern.names_headers else files - headers))
            for pattern in self._patterns(files)
        )

    def covers_compiled_as(self, name: str, near: Iterable[Path]) -> bool:
        """`name` is relative to a folder that is unknown, but likely above one of `near`."""
        folders = {folder for file in near for folder in file.absolute().parents}
        found = [folder / name for folder in folders if (folder / name).is_file()]
        if not found and not Path(name).is_absolute():
            found = [file for file in self._tree if file.name == Path(name).name]
        return self.covers(Path(name), *found)

    @functools.cached_property
    def _tree(self) -> set[Path]:
        """The files of the project, which its lock file and its settings mark out."""
        path = lock.locate(Path(lock.FILE_NAME))
        roots = {pattern.folder for pattern in self._patterns([])} | {
            Path.cwd(),
            path and path.parent,
        }
        return {file for root in filter(None, roots) for file in _files(root)}

    def idle_patterns(self) -> list[Pattern]:
        """Those above and beneath the current folder that match no file."""
        nested = [file for file in _files(Path.cwd()) if file.name == config.FILE_NAME]
        return [pattern for pattern in self._patterns(nested) if not pattern.matches_something()]
