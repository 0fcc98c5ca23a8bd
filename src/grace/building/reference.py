"""The reference: the compiler's own output, which a route reproduces and a candidate resembles."""

import logging
from collections.abc import Collection, Iterator
from typing import NamedTuple

from grace.building.builder import Builder
from grace.core.errors import CommandFailed
from grace.core.linkage import Linkage
from grace.core.outline import Bounds, Breach, Names, is_helper
from grace.core.recipe import Recipe
from grace.core.trial import NEVER, Stop
from grace.routes.intent import Intent
from grace.toolchain.likeness import are_alike
from grace.toolchain.objects import are_same_object, code_digest

log = logging.getLogger(__name__)


class Reference(NamedTuple):
    """A link has a `linkage` besides the `bounds` on the object that it generates."""

    bounds: Bounds
    linkage: Linkage | None

    @classmethod
    def of(
        cls, builder: Builder, intent: Intent, named: Names = (), supplied: Collection[str] = ()
    ) -> "Reference":
        evidence = builder.evidence(None)
        linkage = evidence.linkage
        # A pass can bring in only what compilers call unasked.
        at_hand = linkage.definitions if linkage else supplied
        bounds = Bounds(
            builder.outline(None, named),
            named,
            tuple(sorted(filter(is_helper, at_hand))),
            intent.is_position_independent,
            keeps_imports=not linkage,
            is_whole_program=bool(linkage),
            digest=code_digest(evidence.code),
            is_split=evidence.is_split,
        )
        return cls(bounds, linkage)

    def linkage_breaches(
        self, builder: Builder, recipe: Recipe, stop: Stop = NEVER
    ) -> Iterator[Breach]:
        if self.linkage and (linkage := builder.evidence(recipe, stop).linkage):
            yield from self.linkage.breaches(linkage)

    def lasting_breaches(self, builder: Builder, recipe: Recipe) -> Iterator[Breach]:
        """Those that no build or test would have shown when this very code was locked."""
        yield from self.bounds.misplaced_code(builder.outline(recipe, self.bounds.named))
        yield from self.linkage_breaches(builder, recipe)


def is_reproduced(builder: Builder) -> bool:
    """Whether the route's module and back end, with the compiler's passes, give its own output."""
    try:
        again, objects = builder.reproduction(), builder.regeneration()
    except CommandFailed as error:
        log.debug("the compiler's own output cannot be reproduced: %s", error)
        return False
    if objects:
        return are_alike(*objects)
    return again is None or are_same_object(builder.file(None).read_bytes(), again)
