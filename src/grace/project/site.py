"""A site: the user's tree, in which their commands run with the launcher in place."""

import contextlib
import fcntl
import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from grace.cc import session
from grace.cc.session import Session, Written
from grace.core import logs, places
from grace.core.errors import InputError
from grace.core.shell import Finished, run_in_turn, run_shell
from grace.routes import room

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BuildCommands:
    build: str
    clean: str | None = None
    check: str | None = None
    run: tuple[str, ...] = ()
    limit_s: float | None = None


@contextlib.contextmanager
def claiming(tree: Path) -> Iterator[None]:
    """Keep other runs out of this folder, and out of those above and beneath it.

    The folders themselves are locked, so that no file is left in the user's tree.
    """
    with contextlib.ExitStack() as stack:
        for folder in (*reversed(tree.parents), tree):
            try:
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                kind = fcntl.LOCK_EX if folder == tree else fcntl.LOCK_SH
                fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(
                    f"another `grace project` or `grace advise` is building in {folder}; "
                    "wait for it to end"
                ) from None
            except OSError as error:
                log.debug("%s cannot be locked: %s", folder, error)
        yield


class Site:
    """`outputs` are all that the builds so far wrote through clang.

    The last build `is_linked` unless a link that the launcher did not see found no room.
    """

    def __init__(
        self, commands: BuildCommands, environment: Mapping[str, str], lock: Path, folder: Path
    ) -> None:
        folder.mkdir()
        self.commands = commands
        self.session = Session(folder)
        self.outputs: dict[Path, Written] = {}
        self.written: set[Path] = set()
        self.is_linked = True
        self.seconds = 0.0
        self.check_seconds = 0.0
        self._environment = {
            **environment,
            session.VARIABLE: str(folder),
            places.LOCK_VARIABLE: str(lock),
        }
        self._environment.pop(logs.VARIABLE, None)
        if log.isEnabledFor(logging.DEBUG):
            self._environment[logs.VARIABLE] = str(self.session.log)
        self._overflows: dict[Path | None, int] = {}
        self._build_timeout_s: float | None = None
        self._check_timeout_s = commands.limit_s

    @property
    def overflow(self) -> int:
        """The most bytes by which an image, as it stands, exceeds its memory regions."""
        return max(self._overflows.values(), default=0)

    @property
    def links(self) -> dict[Path, Written]:
        return {path: written for path, written in self.outputs.items() if written.is_link}

    def run(
        self, command: str, timeout_s: float | None = None, more: Mapping[str, str] | None = None
    ) -> Finished:
        """With `more` variables."""
        done = run_shell(command, {**self._environment, **(more or {})}, timeout_s)
        if (launchers := self.session.log).exists():
            log.debug("the launchers logged:\n%s", launchers.read_text("utf-8", "replace").rstrip())
            launchers.unlink()
        return done

    def workload(self, timeout_s: float | None, more: Mapping[str, str] | None = None) -> Finished:
        return run_in_turn(self.commands.run, lambda command: self.run(command, timeout_s, more))

    def discard_links(self) -> None:
        for image in self.links:
            image.unlink(missing_ok=True)

    def discard_outputs(self) -> None:
        """All that clang has written, even in a build that was cut short."""
        for path in filter(Path.is_file, {*self.outputs, *self.session.outputs()}):
            path.unlink()
        self.clean()

    def clean(self) -> None:
        if self.commands.clean:  # it may fail, since a fresh checkout has nothing to clean
            self.run(self.commands.clean, self.commands.limit_s)

    def build(self) -> Finished:
        """One that fails only for want of room counts as built. `written` is what it wrote."""
        self.session.outputs()  # those of the tests
        self.session.overflows()
        done = self.run(self.commands.build, self._build_timeout_s)
        outputs = {path: w for path, w in self.session.outputs().items() if path.is_file()}
        self.outputs |= outputs
        self.written = set(outputs)
        unseen = room.overflow_in(done.last_output) if done.status else 0
        self._overflows.update(self.session.overflows().items())
        self._overflows[None] = unseen
        self.is_linked = not unseen
        return done._replace(status=0) if unseen else done

    def build_untuned(self) -> None:
        """From afresh. The time that it takes sets the limit on later builds."""
        self.clean()
        if (built := self.build()).status != 0:
            raise InputError(f"the untuned build {built.describe()}")
        self.seconds = built.seconds
        # A build may run what it has compiled, and a tuned one takes a few times as long.
        self._build_timeout_s = 60 + 3 * built.patience_s

    def check_untuned(self) -> None:
        """The same for the tests."""
        if checked := self.check():
            if checked.status != 0:
                raise InputError(f"on the untuned build, --check {checked.describe()}")
            self.check_seconds, self._check_timeout_s = checked.seconds, checked.patience_s

    def check(self) -> Finished | None:
        """An image that does not fit is never tested: a test may write it to a device."""
        if not self.commands.check or self.overflow:
            return None
        return self.run(self.commands.check, self._check_timeout_s)

    def remove_oversized(self) -> None:
        """The images that were given room, and whatever the build made of them."""
        if oversized := [path for path, count in self._overflows.items() if path and count]:
            for path in oversized:
                path.unlink(missing_ok=True)
            self.clean()
