"""One command of a build that a route has recognised, as plain data."""

import os
from collections.abc import Sequence


class Step:
    """`name` is the file that the step is known by: a compile's source, or a link's image.

    Relative paths start from `directory`. With no `compiler`, the toolchain's clang runs it.
    `side_outputs` are the flags that only ask for dependency and diagnostic files. `cache` is the
    ccache that stands before the compiler. With no `environment`, it runs in that of this process.
    """

    def __init__(
        self,
        route: str,
        name: str,
        flags: Sequence[str],
        directory: str | None = None,
        compiler: str | None = None,
        output: str = "",
        side_outputs: Sequence[str] = (),
        objective: str = "",
        cache: str | None = None,
        environment: dict[str, str] | None = None,
    ) -> None:
        self.route = route
        self.name = name
        self.flags = tuple(flags)
        self.directory = directory
        self.compiler = compiler
        self.output = output
        self.side_outputs = tuple(side_outputs)
        self.objective = objective
        self.cache = cache
        self.environment = environment

    @property
    def is_for_size(self) -> bool:
        return self.objective == "size"  # loading the objective to ask it would slow every replay

    def replace(self, **changes: object) -> "Step":
        return Step(**{**vars(self), **changes})

    def locate(self, path: str) -> str:
        """How this process must name a file that the step names."""
        return os.path.join(self.directory or "", path)
