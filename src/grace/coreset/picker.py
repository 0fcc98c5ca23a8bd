"""A picker: the model that ranks a coreset's sequences for a module, from its Autophase features.

It remembers what each sequence gained on each training module. The modules nearest to the new one
then choose, in turn, the sequence that adds most for them, for its price, to those chosen before.
"""

import heapq
import math
from collections.abc import Iterable, Sequence

import msgspec

from grace.core.features import NAMES

_INSTRUCTIONS = NAMES.index("TotalInsts")
_LONGEST = 1000  # instructions; a corpus has few longer modules, so more says nothing
_MIDDLE, _STEPS_PER_DEVIATION, _STEPS_PER_ROOT, _BYTE = 128, 16, 25, 255
_NEAR_SHARE, _LEAST_NEAR = 0.1, 8


def traits(features: Sequence[int]) -> list[float]:
    """The features in proportion to the module's length, and that length."""
    length = max(1, features[_INSTRUCTIONS])
    return [*(math.sqrt(count / length) for count in features), math.log(min(length, _LONGEST))]


def packed_gains(percents: Iterable[float]) -> bytes:
    """By their roots, since most are small. A loss and a failure are nothing."""
    roots = (math.sqrt(percent) if percent > 0 else 0 for percent in percents)
    return bytes(min(_BYTE, round(_STEPS_PER_ROOT * root)) for root in roots)


class Picker(msgspec.Struct, frozen=True, kw_only=True):
    """Each training module has a row in `places` and one in `gains`, of a byte for each number.

    A place is a module's traits, less their `means` and over their `deviations`. A picker `leads`
    if it has beaten the coreset's own order on held-out packages. `prices` grow with the time
    that each sequence takes; with none, all are alike.
    """

    means: list[float]
    deviations: list[float]
    places: list[bytes] = []
    gains: list[bytes] = []
    leads: bool = False
    prices: list[float] = []

    def fits(self, sequences: int) -> bool:
        widths = {*map(len, self.gains)}
        shapes = {len(self.means), len(self.deviations), *map(len, self.places)}
        widths |= {len(self.prices)} - {0}
        is_scaled = all(divisor > 0 for divisor in (*self.deviations, *self.prices))
        is_table = len(self.places) == len(self.gains) and len(shapes) == len(widths) == 1
        return is_table and bool(self.gains) and is_scaled and widths.pop() <= sequences

    def place(self, features: Sequence[int]) -> bytes:
        scaled = zip(traits(features), self.means, self.deviations, strict=False)
        steps = (_MIDDLE + _STEPS_PER_DEVIATION * (t - mean) / spread for t, mean, spread in scaled)
        return bytes(round(min(max(step, 0), _BYTE)) for step in steps).ljust(len(self.means))

    def pick(self, features: Sequence[int], count: int, among: int) -> list[int]:
        """The numbers of `count` of the first sequences, best first.

        Once none adds anything, the rest keep the coreset's order.
        """
        place = tuple(map(float, self.place(features)))  # or `dist` converts it for every row
        by_distance = sorted(
            range(len(self.places)), key=lambda n: math.dist(place, self.places[n])
        )
        near = by_distance[: max(_LEAST_NEAR, round(_NEAR_SHARE * len(by_distance)))]
        rows = ([(len(near) - rank) * g * g for g in self.gains[n]] for rank, n in enumerate(near))
        columns = [*zip(*rows, strict=True)][:among]
        best, chosen = [0] * len(near), list[int]()
        prices = self.prices or [1.0] * len(columns)
        # What a sequence adds only shrinks, so only the leader's needs to be worked out again.
        queue = sorted((-sum(own) / prices[n], n) for n, own in enumerate(columns))
        while queue and queue[0][0] and len(chosen) < count:
            number = queue[0][1]
            joined = list(map(max, best, columns[number]))
            current = ((sum(best) - sum(joined)) / prices[number], number)
            if heapq.heappop(queue) == current:
                best = joined
                chosen.append(number)
            else:
                heapq.heappush(queue, current)
        return [*chosen, *(n for n in range(among) if n not in chosen)][:count]
