"""`grace.count_features`: the Autophase features of each input."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from grace import config
from grace.api.inputs import Input, StrPath, gather
from grace.api.records import Counted, Failed
from grace.api.session import open_engine, reading_majors
from grace.core.errors import InputError
from grace.core.queries import CountFeatures, Features
from grace.toolchain import discovery
from grace.toolchain.route import Route


def count_features(
    inputs: StrPath | Sequence[StrPath], *, clang_flags: Sequence[str] = (), **options: Any
) -> list[Counted | Failed]:
    """A source is counted as its front-end IR, before any pass."""
    settings = config.load(options)
    items = gather(inputs, None, clang_flags, settings.max_input_mb)
    tools = () if all(item.fault or item.unit.is_ir for item in items) else ("clang",)
    toolchain = discovery.select(settings.llvm, tools, reading_majors(settings))

    def count(item: Input) -> Counted | Failed:
        try:
            if item.fault:
                raise InputError(item.fault)
            source = Route(toolchain, item.unit.with_default_level("Oz")).read_ir(item.name)
            [answer] = engine.ask([(source, CountFeatures())])
            if not isinstance(answer, Features):
                raise engine.refusal(source, answer)
        except InputError as error:
            return Failed(item.name, str(error))
        return Counted(item.name, answer.values)

    with open_engine(settings, toolchain) as engine, ThreadPoolExecutor(engine.slots) as threads:
        return list(threads.map(count, items))
