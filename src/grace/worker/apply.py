"""The command that applies a recipe through stock libLLVM, where `opt` would need too many runs.

python -m grace.worker.apply LIBRARY APPLICATION.json INPUT OUTPUT.bc
"""

import os
import sys
from pathlib import Path

import msgspec

from grace.core import catalogue
from grace.core.application import Application
from grace.core.errors import GraceError
from grace.core.files import write_atomically
from grace.ir.applying import apply_stem, apply_tails
from grace.llvm.door import Library
from grace.llvm.module import Context, Module, Rejected


def _reread(module: Module) -> Module:
    """The search saw the order of uses as bitcode resets it."""
    with module.context:
        module.verify()
        return Context(module.llvm).parse(module.bitcode())


def main(words: list[str]) -> None:
    if len(words) != 4:
        sys.exit(__doc__)
    library, decisions, source, output = words
    try:
        application = msgspec.json.decode(Path(decisions).read_bytes(), type=Application)
        if unknown := {*application.recipe.all_genes} - catalogue.genes().keys():
            sys.exit(f"error: {decisions} has the unknown gene {min(unknown)!r}")
        module = Context(Library(library)).parse(Path(source).read_bytes())
        apply_stem(module, application)
        module = _reread(module)
        apply_tails(module, application)
        module.verify()
        write_atomically(Path(output), module.bitcode())
    except (OSError, GraceError, Rejected, msgspec.DecodeError) as error:
        sys.exit(f"error: {error}")
    os._exit(0)  # LLVM's destructors only waste time


if __name__ == "__main__":
    main(sys.argv[1:])
