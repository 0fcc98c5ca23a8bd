"""Describes what programs and scripts may rely on. Run as a script, it prints that as JSON."""

import dataclasses
import inspect
import json
import typing

import grace
from grace import config
from grace.cli import app


def _fields(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls)]
    return list(getattr(cls, "__struct_fields__", ()))


def _classes_in(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("grace."):
        yield hint
    for argument in typing.get_args(hint):
        yield from _classes_in(argument)


def _attributes(hint, depth=0):
    """Every public attribute of what `hint` names, as dotted paths."""
    for cls in _classes_in(hint) if depth < 4 else ():
        hints = typing.get_type_hints(cls)
        for name in {*_fields(cls), *vars(cls)}:
            if not name.startswith("_"):
                yield name
                yield from (f"{name}.{path}" for path in _attributes(hints.get(name), depth + 1))


def _parameters(function):
    return [
        [p.name, p.kind.name, None if callable(p.default) else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def python_names():
    described = {}
    for name in grace.__all__:
        value = getattr(grace, name)
        if inspect.isclass(value):
            described[name] = {"fields": _fields(value), "offers": sorted({*_attributes(value)})}
        else:
            offers = sorted({*_attributes(typing.get_type_hints(value)["return"])})
            described[name] = {"parameters": _parameters(value), "offers": offers}
    return described


def flags(command=None, words=()):
    command = command or app._build()
    found = {}
    if command.default_command and words:
        arguments = command.assemble_argument_collection()
        names = {name for argument in arguments for name in argument.names if name[0] == "-"}
        found[" ".join(words)] = sorted(names)
    for name in command:
        if not name.startswith("-"):
            found |= flags(command[name], (*words, name))
    return found


if __name__ == "__main__":
    settings = config.Settings()
    defaults = {name: getattr(settings, name) for name in settings.__struct_fields__}
    print(json.dumps({"python": python_names(), "flags": flags(), "settings": defaults}))
