"""How a build's budget is shared among its units. The units are fakes that take no time."""

import threading
import time
from types import SimpleNamespace

from grace.core.yields import Curve
from grace.lock import Key
from grace.project import rounds


class FakeSearch:
    """It settles in its first full turn."""

    is_edited = True
    was_searched = was_searched_alike = was_cut_short = is_settled = False
    saving = turns = 0

    def __init__(self, campaign, served, terms):
        self.served, self.trial_s, self._log = served, served.seconds, campaign.turns

    def prospect(self):
        return Curve(self.served.promise, 10 * self.trial_s, overhead=5 * self.trial_s)

    def take_turn(self, deadline, *, is_quick):
        self._log.append((self.served.key.source, is_quick))
        self.turns += 1
        self.is_settled = not is_quick


def test_time_that_the_short_searches_leave_goes_first_to_a_unit_that_had_none(monkeypatch):
    monkeypatch.setattr(rounds, "UnitSearch", FakeSearch)
    units = [
        SimpleNamespace(key=Key(name, "", "", ""), seconds=seconds, promise=promise)
        for name, seconds, promise in (("a.c", 10, 400), ("b.c", 10, 400), ("slow.c", 100, 300))
    ]
    campaign = SimpleNamespace(
        tuning=SimpleNamespace(settings=SimpleNamespace(slots=1), interrupted=threading.Event()),
        progress=lambda *step: None,
        start=time.monotonic(),
        history=[(0, 0)],
        fit=None,
        needs_every_byte=False,
        deadline=True,
        core_seconds=1000,
        prospects=[],
        turns=[],
    )
    search = rounds.Rounds(campaign, units, {unit.key: None for unit in units})
    search.run(time.monotonic() + 1000, lambda: 0)
    assert campaign.turns[:3] == [("a.c", True), ("b.c", True), ("slow.c", True)]
