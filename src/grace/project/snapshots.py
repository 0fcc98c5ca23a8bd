"""A build tree holds one build at a time. To time two in turns, their linked files are swapped."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from grace.core.errors import CommandFailed, InputError
from grace.core.shell import Finished
from grace.evaluators.clock import Workload
from grace.project.build import Build
from grace.project.serving import route_of
from grace.toolchain.image import read_image


class Snapshots:
    def __init__(self, build: Build, artifacts: Iterable[Path], scratch: Path) -> None:
        self._build = build
        self._scratch = scratch
        self._files = sorted({p.resolve() for p in (*build.site.links, *artifacts) if p.is_file()})
        self._latest: Path | None = None
        self._is_swapped = False
        if not self._files:
            raise InputError(
                "the build does not link through $CC, so name the program that --run starts "
                "with --artifact"
            )

    def take(self) -> Workload:
        """Keep the build as it stands. The result runs the workload on it, whatever stands then."""
        folder = self._latest = Path(tempfile.mkdtemp(dir=self._scratch))
        for number, file in enumerate(self._files):
            shutil.copy(file, folder / str(number))

        def workload(timeout_s: float | None) -> Finished:
            self._is_swapped = True
            self._put(folder)
            return self._build.site.workload(timeout_s)

        return workload

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """The files that were last taken come back, whatever is linked and taken meanwhile."""
        latest = self._latest
        yield
        self._latest, self._is_swapped = latest, True
        self.restore()

    def flash(self) -> int:
        """The code and data of the last build's files. It is zero if some are no images."""
        self.restore()
        size = route_of(next(iter(self._build.units.values()))).toolchain.llvm_size
        try:
            return sum(read_image(file.read_bytes(), size).flash for file in self._files)
        except CommandFailed:
            return 0

    def _put(self, folder: Path) -> None:
        # A new copy for every run also draws its place in memory, and so its luck, afresh.
        for number, file in enumerate(self._files):
            file.unlink(missing_ok=True)
            shutil.copy(folder / str(number), file)

    def restore(self) -> None:
        """Put back the files of the last build, which belong with its objects."""
        if self._latest and self._is_swapped:
            self._put(self._latest)
        self._is_swapped = False
