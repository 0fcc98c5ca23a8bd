"""The launcher's fast path: rebuilds a locked unit with stock tools, and nothing else."""

import os
import subprocess
import sys
from dataclasses import replace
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
    """Write the locked object, unless it comes out otherwise or the back end has a warning."""
    if any(
        word.startswith(_ASKS_THE_BACK_END) for word in (*compile_.flags, *compile_.side_outputs)
    ):
        return False
    front, tuned, built = (str(scratch / name) for name in ("front.bc", "tuned.bc", "tuned.o"))
    # Captured, the front end's warnings would lose their colour. The user's own flag comes later.
    colour = (
        ("-fcolor-diagnostics",) if sys.stderr.isatty() and "NO_COLOR" not in os.environ else ()
    )
    flags = (*colour, *compile_.flags, *depfile.front_end_flags(compile_))
    parsed = _run(replace(route.unit, flags=flags).front_end(route.clang, front))
    if parsed.returncode:
        return False
    optimise = route.optimise(recipe, entry.needs_lowering, front, tuned, tuned)
    for command in (*optimise, route.generate(recipe, tuned, built)):
        done = _run(command)
        if done.returncode or done.stdout or done.stderr:
            return False
    data = Path(built).read_bytes()
    if code_digest(data) != entry.code:
        return False
    if route.unit.writes_side_files:
        route.generate_in_place(recipe, tuned, compile_.output)
    else:
        write_atomically(Path(compile_.output), data)
    sys.stdout.buffer.write(parsed.stdout)
    sys.stderr.buffer.write(parsed.stderr)
    return True


def replay_link(route: Route, entry: Entry, recipe: Recipe, scratch: Path) -> bool:
    """Replace the image that the user's own link has just written, if it comes out as locked."""
    merged, tuned, built = (str(scratch / name) for name in ("merged.ll", "tuned.bc", "image"))
    image = route.unit.source
    Path(merged).write_bytes(route.read_ir(image).data)
    optimise = route.optimise(recipe, entry.needs_lowering, merged, tuned, tuned)
    if any(_run(c).returncode for c in (*optimise, route.generate(recipe, tuned, built))):
        return False
    data = Path(built).read_bytes()
    if code_digest(data) != entry.code:
        return False
    if route.writes_side_files:
        route.generate_in_place(recipe, tuned, image)
    else:
        write_atomically(Path(image), data)
    return True


def _run(command: list[str]) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
