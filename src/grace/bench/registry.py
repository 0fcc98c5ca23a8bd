"""Finds a method by its name, and loads it only then."""

import importlib
import importlib.util
import sys
from pathlib import Path

from grace.bench.method import Method
from grace.core.errors import UsageError, missing_extra, suggestion

BUILT_IN = {
    "oz": "fixed.Oz",
    "o3": "fixed.O3",
    "grace": "grace.Grace",
    "grace-quick": "grace.QuickGrace",
    "rio": "rio.Rio",
    "ga": "ga.Ga",
    "tpe": "tpe.Tpe",
    "opentuner": "opentuner.OpenTuner",
    "boca": "boca.Boca",
    "comptuner": "comptuner.CompTuner",
    "pdcat": "pdcat.Pdcat",
    "autophase": "autophase.Autophase",
    "coreset-nvp": "coreset_nvp.CoresetNvp",
    "cfsat": "cfsat.Cfsat",
}
LEARNED = ("pdcat", "autophase", "coreset-nvp", "cfsat")


def find(name: str) -> type[Method]:
    """`name` is built in, or coreset:FILE, or the user's own FILE.py:Class or module:Class."""
    if name.startswith("coreset:"):
        from grace.bench.methods.fixed import of_coreset

        return of_coreset(name.removeprefix("coreset:"))
    if name in BUILT_IN:
        home, _, member = f"grace.bench.methods.{BUILT_IN[name]}".rpartition(".")
        try:
            method: type[Method] = getattr(importlib.import_module(home), member)
        except ImportError as error:
            raise missing_extra("bench", error) from None
        return method
    if ":" not in name:
        hint = suggestion(name, BUILT_IN) or f"; there are {', '.join(BUILT_IN)}"
        raise UsageError(f"unknown method {name!r}{hint}")
    return _users_own(*name.rsplit(":", 1))


def _users_own(home: str, member: str) -> type[Method]:
    try:
        spec = importlib.util.spec_from_file_location(f"grace_method_{Path(home).stem}", home)
        if spec and spec.loader:
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(home)
    except Exception as error:  # the user's code may raise anything
        raise UsageError(f"cannot load {home}: {type(error).__name__}: {error}") from None
    method = getattr(module, member, None)
    if not (isinstance(method, type) and issubclass(method, Method)):
        raise UsageError(f"{home} has no subclass of grace.Method named {member}")
    return method
