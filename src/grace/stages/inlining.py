"""Decides of each callee whether it is inlined. A flip is sized on the functions that it changes.

Those sizes are estimates, since the rest of the module is left out. The whole module then decides.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from grace.core.calls import CallGraph
from grace.core.queries import FunctionSize
from grace.core.recipe import Recipe
from grace.core.trial import Excerpt
from grace.search.hosts import Flip, Host, Hosting
from grace.stages.partial import PartialStage

_EXCERPT_INSTRUCTIONS = 1500
# Flips are sized in waves, between which the good ones are made. The unit is the module's length.
_WAVE, _EFFORT = 0.7, 8
_LEAST_WAVE_INSTRUCTIONS = 3000
# Inlining that would add more instructions than this is not tried. Some come with any call.
_MOST_ADDED, _CALL_INSTRUCTIONS = 120, 4
# The inliner takes a callee up to about this length at some calls and not at others.
_SHORT = 30


class DecideInlining(PartialStage[bool]):
    overhead = 4
    _saved = 0

    def run(self, winner: Recipe | None) -> None:
        ledger = self.ledger
        self._start = start = ledger.best_stem()
        self._flipped: dict[str, Flip] = {}
        self._hosting: Hosting | None = None
        self._saved = 0
        if not (untuned := ledger.graph(None)):
            return
        callees = _called(untuned.nodes) & untuned.nodes.keys() - untuned.fixed
        self._apart = start.stem.with_inlining(dict.fromkeys(callees, False))
        if not (callees and (apart := ledger.graph(self._apart)) and (now := ledger.graph(start))):
            return
        self._callees = sorted(callees & _called(apart.nodes) & apart.nodes.keys())
        still_called = _called(now.nodes)
        self._hosting = Hosting(apart.nodes, (c for c in self._callees if c not in still_called))
        self._sizes: dict[Host, FunctionSize | None] = {}
        self._savings: dict[str, int] = {}
        self._search(self._hosting)

    def _search(self, hosting: Hosting) -> None:
        length = sum(node.instructions for node in hosting.graph.values())
        wave = max(_WAVE * length, _LEAST_WAVE_INSTRUCTIONS)
        effort = float("inf") if self.ledger.has_deadline else _EFFORT * length
        while effort > 0 and not self.ledger.stopped:
            hopeful = (c for c in self._callees if _is_hopeful(hosting, c))
            flips = list(filter(None, map(hosting.flip, hopeful)))
            wanted: dict[Host, int] = {}
            spent = 0
            for flip in sorted(flips, key=lambda flip: -self._promise(hosting, flip)):
                for host in (*flip.before, *flip.after) if spent < wave else ():
                    if host not in self._sizes and host not in wanted:
                        spent += wanted.setdefault(host, hosting.instructions(host))
            self._size(hosting, wanted)
            effort -= spent
            if not self._make_the_best(hosting, flips) and not wanted:
                break

    def _promise(self, hosting: Hosting, flip: Flip) -> float:
        """The bytes that it may save, for each instruction that sizing it would compile."""
        cost = sum(hosting.instructions(host) for host in flip.after if host not in self._sizes)
        known = self._savings.get(flip.callee)
        if known is not None:  # its hosts have changed since
            return (known if known > 0 else 1 / (2 - known)) / (1 + cost)
        length = hosting.graph[flip.callee].instructions
        if flip.callee in hosting.inlined:
            return (1 + length / 30) / (1 + cost)
        return 4 / (1 + max(0, _added(hosting, flip.callee)) / 10) / (1 + cost)

    def _size(self, hosting: Hosting, hosts: Iterable[Host]) -> None:
        companies = list(hosting.companies(hosts, _EXCERPT_INSTRUCTIONS))
        change = Recipe(self._start.genes)
        excerpts = [
            Excerpt(
                self._apart,
                tuple(host.name for host in company),
                tuple(sorted({guest for host in company for guest in host.guests})),
                change,
            )
            for company in companies
        ]
        for company, sizes in zip(companies, self.ledger.size(excerpts), strict=True):
            self._sizes |= {host: sizes.get(host.name) for host in company}

    def _saving(self, flip: Flip) -> int | None:
        before, after = (
            {host.name: size for host in hosts if (size := self._sizes.get(host))}
            for hosts in (flip.before, flip.after)
        )
        if (len(before), len(after)) != (len(flip.before), len(flip.after)):
            return None
        was, will_be = _together(before.values()), _together(after.values())
        return was.flash - will_be.flash if self.strategy.tolerates(was, will_be) else 0

    def _make_the_best(self, hosting: Hosting, flips: list[Flip]) -> bool:
        """Those that share no function, since each was sized with the others unmade."""
        savings = {flip: saving for flip in flips if (saving := self._saving(flip)) is not None}
        self._savings |= {flip.callee: saving for flip, saving in savings.items()}
        taken: set[str] = set()
        for flip in sorted(savings, key=lambda flip: -savings[flip]):
            if savings[flip] > 0 and taken.isdisjoint(flip.names):
                taken |= flip.names
                self._saved += savings[flip]
                hosting.inlined ^= {flip.callee}
                if not self._flipped.pop(flip.callee, None):
                    self._flipped[flip.callee] = flip
        return bool(taken)

    @property
    def promised(self) -> int:
        return self._saved

    def recipe(self, decisions: dict[str, bool]) -> Recipe:
        return self._start.with_inlining(self._start.inlining | decisions)

    def touched_by(self, name: str) -> set[str]:
        return self._touched[name]

    def conclude(self) -> None:
        if not (hosting := self._hosting):
            return
        flips = {callee: callee in hosting.inlined for callee in self._flipped}
        self._touched = {callee: flip.names for callee, flip in self._flipped.items()}
        self.settle(flips, self._saved)
        # The excerpts took these for never inlined, though LLVM inlines them at some calls.
        self._start = self.ledger.best_stem()
        if now := self.ledger.graph(self._start):
            calls = Counter[str]()
            for node in now.nodes.values():
                calls.update(node.calls)
            short = (c for c in self._callees if hosting.graph[c].instructions <= _SHORT)
            partly = [c for c in short if 0 < calls[c] < hosting.copies(c)]
            self._touched = {c: {c, *hosting.above(c)} for c in partly}
            self.settle(dict.fromkeys(partly, False), 1)


def _called(graph: CallGraph) -> set[str]:
    return {callee for name, node in graph.items() for callee in node.calls if callee != name}


def _added(hosting: Hosting, callee: str) -> int:
    node = hosting.graph[callee]
    return (hosting.copies(callee) - (not node.is_entry)) * (node.instructions - _CALL_INSTRUCTIONS)


def _is_hopeful(hosting: Hosting, callee: str) -> bool:
    return callee in hosting.inlined or _added(hosting, callee) < _MOST_ADDED


def _together(sizes: Collection[FunctionSize]) -> FunctionSize:
    """With no frame, since only the whole module shows what a flip does to the stack."""
    imports = {name for size in sizes for name in size.imports}
    return FunctionSize(sum(size.flash for size in sizes), 0, tuple(sorted(imports)))
