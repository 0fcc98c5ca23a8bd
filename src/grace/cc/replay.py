"""The launcher's fast path: rebuilds a locked unit with stock tools, and nothing else."""

import subprocess
from pathlib import Path

from grace.cc import depfile
from grace.cc.command import Compile
from grace.core.files import write_atomically
from grace.core.recipe import Recipe
from grace.lock import Entry
from grace.toolchain.objects import code_digest
from grace.toolchain.route import Route

# These ask about the code that clang itself would generate, so only its own run can answer.
_ASKS_THE_BACK_END = ("-R", "-Wframe-larger-than", "-Wstack-usage", "--serialize", "-serialize")


def replay(compile_: Compile, route: Route, entry: Entry, recipe: Recipe, scratch: Path) -> bool:
    """Write the locked object, unless it comes out otherwise or a tool has something to say."""
    if any(
        word.startswith(_ASKS_THE_BACK_END) for word in (*compile_.flags, *compile_.side_outputs)
    ):
        return False
    front, tuned, built = (str(scratch / name) for name in ("front.bc", "tuned.bc", "tuned.o"))
    commands = [
        route.unit.with_flags(*depfile.front_end_flags(compile_)).front_end(route.clang, front),
        *route.optimise(recipe, entry.needs_lowering, front, tuned, tuned),
        route.generate(recipe, tuned, built),
    ]
    for command in commands:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode or done.stdout or done.stderr:
            return False
    data = Path(built).read_bytes()
    if code_digest(data) != entry.code:
        return False
    if route.unit.writes_side_files:
        route.generate_in_place(recipe, tuned, compile_.output)
    else:
        write_atomically(Path(compile_.output), data)
    return True
