"""An application: a recipe, with all else that libLLVM needs to apply it to a module."""

import msgspec

from grace.core.mandate import FREE, Mandate
from grace.core.recipe import Recipe


class Application(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`major` is the release in which the genes are spelt."""

    recipe: Recipe
    major: int
    needs_lowering: bool = False
    mandate: Mandate = FREE

    def of(self, recipe: Recipe) -> "Application":
        return msgspec.structs.replace(self, recipe=recipe)
