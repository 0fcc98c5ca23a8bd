"""The user's own command for a step that the launcher serves, and what may take its place."""

import logging
import shlex
from collections.abc import Callable
from pathlib import Path

from grace.building.builder import Builder, Executor, generate_object
from grace.cc import linking, real_compiler, wanted
from grace.core import arguments
from grace.core.recipe import Recipe
from grace.routes.route import Route
from grace.routes.step import Step

log = logging.getLogger(__name__)


class OwnCommandFailed(Exception):
    def __init__(self, status: int) -> None:
        self.status = status


class OwnCommand:
    """`is_plain` says that the output is, as it stands, what the user's own command wrote.

    That command runs with the `guidance`: the flags that give it a locked profile.
    """

    def __init__(self, step: Step, words: list[str], *, is_link: bool) -> None:
        self.is_plain = False
        self.guidance: tuple[str, ...] = ()
        self._output = Path(step.output)
        self._words = words
        self._is_link = is_link

    def guide(self, flags: tuple[str, ...]) -> None:
        self.is_plain &= flags == self.guidance
        self.guidance = flags

    def run(self, *more: str, quietly: bool = False) -> None:
        """Unless it has run. One that has printed its diagnostics already can run `quietly`."""
        if self.is_plain:
            return
        words = arguments.with_flags(self._words, (*self.guidance, *more))
        if self._is_link and wanted.session_folder():
            status, printed = linking.link(words, str(self._output))
            linking.relay(printed)
        else:
            log.debug("run: %s", shlex.join(words))
            status = real_compiler.run(words, quietly=quietly)
        if status:
            raise OwnCommandFailed(status)
        self.is_plain = not more

    def write_over(self, builder: Builder, recipe: Recipe) -> None:
        self.is_plain = False
        builder.write(recipe, self._output)

    def stand_in(
        self,
        route: Route,
        bitcode: Path,
        recipe: Recipe,
        is_right: Callable[[], bool] | None = None,
    ) -> bool:
        """Link the tuned module, whose diagnostics and exit status are then the build's.

        With `is_right`, a link that fails, or of which that says no, leaves no trace instead.
        """
        command = route.generating_for_the_build(recipe, str(bitcode))
        assert command
        generate_object(route, recipe, str(bitcode))
        status, printed = linking.link(command, str(self._output))
        if is_right and (status or not is_right()):
            self._output.unlink(missing_ok=True)
            return False
        if not status:
            printed = route.finish_for_the_build(Executor(route), str(bitcode), printed)
        linking.relay(printed)
        if status:
            raise OwnCommandFailed(status)
        return True

    def discard_output(self) -> None:
        if self._output.is_file():
            self._output.unlink()
