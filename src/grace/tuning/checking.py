"""`tune --check`: the user's own test has the last word on a candidate."""

import hashlib
import threading
from dataclasses import dataclass

from grace.core.errors import InputError
from grace.core.recipe import Recipe
from grace.core.shell import Finished, fill, run_shell
from grace.tuning.shipping import Shipper

# A user's commands may write fixed file names, so only one runs at a time.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Commands:
    check: str
    link: str | None = None


class Checker:
    def __init__(self, commands: Commands, shipper: Shipper) -> None:
        self._commands = commands
        self._shipper = shipper
        self._verdicts: dict[bytes, bool] = {}
        self._timeout_s: float | None = None
        option, baseline = self._run(None)
        if baseline.status != 0:
            name = shipper.program.source.name
            raise InputError(f"{name}: on the untuned object, {option} {baseline.describe()}")
        self._timeout_s = baseline.patience_s

    def _run(self, recipe: Recipe | None) -> tuple[str, Finished]:
        path = self._shipper.file(recipe, ".o")
        paths = {"{}": str(path), "{exe}": str(path.with_suffix(".exe"))}
        with _ONE_AT_A_TIME:
            if self._commands.link:
                linked = run_shell(fill(self._commands.link, paths))
                if linked.status != 0:
                    return "--link", linked
            return "--check", run_shell(fill(self._commands.check, paths), None, self._timeout_s)

    def accepts(self, recipe: Recipe) -> bool:
        digest = hashlib.sha256(self._shipper.file(recipe, ".o").read_bytes()).digest()
        if digest not in self._verdicts:
            self._verdicts[digest] = self._run(recipe)[1].status == 0
        return self._verdicts[digest]
