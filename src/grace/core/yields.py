"""Yields: the bytes that effort buys, and the sharing of effort that buys most.

Effort counts whole trials: one is the standard pipeline and code generation on all of a module.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

import msgspec

_USUAL_INSTRUCTIONS, _LONGEST_FADED = 1000, 16_000
_HALVINGS = 50
_Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class Curve(NamedTuple):
    """After an `overhead`, effort saves `scale * ln(1 + effort / knee)` bytes, up to the `most`."""

    scale: float
    knee: float
    most: float = math.inf
    overhead: float = 0

    def saving(self, effort: float) -> float:
        return self.scale * math.log1p(min(max(effort, 0), self.most) / self.knee)

    def after(self, effort: float) -> "Curve":
        """What is left of it for one who has begun."""
        return Curve(self.scale, self.knee + effort, max(0, self.most - effort))

    def times(self, factor: float) -> "Curve":
        return self._replace(scale=self.scale * factor)

    def effort_until(self, rate: float) -> float:
        """How long it saves more than `rate` bytes for each trial."""
        return min(max(self.scale / rate - self.knee, 0), self.most)


class Yield(msgspec.Struct, frozen=True, omit_defaults=True):
    """A stage's curve in percent, on a module of a thousand instructions.

    On a module n times as long, it gains `n ** -fading` times as much, up to an n of 16.
    """

    percent: Annotated[float, msgspec.Meta(ge=0, le=100)]
    knee: _Positive
    fading: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0
    most: _Positive | None = None

    def curve(self, size: int, instructions: int, overhead: float = 0) -> Curve:
        faded = (min(max(instructions, 1), _LONGEST_FADED) / _USUAL_INSTRUCTIONS) ** -self.fading
        return Curve(size * self.percent / 100 * faded, self.knee, self.most or math.inf, overhead)


def allot(curves: Sequence[Curve], effort: float) -> list[float]:
    """Each curve's share with its overhead. One that cannot repay its overhead gets nothing."""
    active = {n: curve for n, curve in enumerate(curves) if curve.scale > 0 and curve.most > 0}
    shares, worst = _shared(active, effort)
    while worst is not None:
        del active[worst]
        without, worst = _shared(active, effort)
        # What the others would make of a large overhead is less than their present rate suggests.
        if _saving(curves, without) < _saving(curves, shares):
            break
        shares = without
    return [shares[n] + c.overhead if n in shares else 0 for n, c in enumerate(curves)]


def _saving(curves: Sequence[Curve], shares: Mapping[int, float]) -> float:
    return sum(curves[number].saving(share) for number, share in shares.items())


def _shared(curves: Mapping[int, Curve], effort: float) -> tuple[dict[int, float], int | None]:
    """The shares after the overheads, and the curve that is furthest from repaying its own."""
    if not curves:
        return {}, None
    rate = _level(list(curves.values()), effort)
    shares = {number: curve.effort_until(rate) for number, curve in curves.items()}
    losses = {
        number: loss
        for number, curve in curves.items()
        if curve.overhead
        and (loss := rate * (shares[number] + curve.overhead) - curve.saving(shares[number])) > 0
    }
    return shares, max(losses, key=losses.__getitem__, default=None)


def _level(curves: Sequence[Curve], effort: float) -> float:
    """The rate at which all of them stop, if together they use `effort`."""
    free = effort - sum(curve.overhead for curve in curves)
    high = max(curve.scale / curve.knee for curve in curves)
    low = high * 1e-9
    for _ in range(_HALVINGS):
        rate = math.sqrt(low * high)
        is_too_low = sum(curve.effort_until(rate) for curve in curves) > free
        low, high = (rate, high) if is_too_low else (low, rate)
    return high
