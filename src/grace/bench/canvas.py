"""The style and size that all plots share, and their output as SVG."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Names come from users, and a $ in one must not start a formula. The salt makes output repeatable.
_STYLE: Any = {"text.parse_math": False, "svg.hashsalt": "grace", "font.size": 9}


@contextmanager
def canvas(inches_high: float = 4.2) -> Iterator[Figure]:
    """A figure as wide as a page. Its style holds only inside the block, so call `svg` there."""
    with matplotlib.rc_context(_STYLE):
        yield Figure((7.5, inches_high), layout="constrained")


def svg(figure: Figure) -> bytes:
    output = io.BytesIO()
    figure.savefig(output, format="svg", metadata={"Date": None, "Creator": None})
    return output.getvalue()
