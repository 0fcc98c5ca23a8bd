"""`grace.count_features`: the Autophase features of each input."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from grace import config, routes
from grace.building.builder import read_source
from grace.core.errors import InputError
from grace.core.queries import CountFeatures, Features
from grace.engine.opening import open_engine, select_toolchain
from grace.inputs import Input, StrPath, gather
from grace.records import Counted, Failed


def count_features(
    inputs: StrPath | Sequence[StrPath], *, clang_flags: Sequence[str] = (), **options: Any
) -> list[Counted | Failed]:
    """A source is counted as its front-end IR, before any pass."""
    settings = config.load(options)
    items = gather(inputs, None, clang_flags, settings.max_input_mb)
    tools = () if all(item.fault or item.file.is_ir for item in items) else ("clang",)
    toolchain = select_toolchain(settings, tools, only_reads=True)

    def count(item: Input) -> Counted | Failed:
        try:
            if item.fault:
                raise InputError(item.fault)
            route = routes.of_file(item.file.with_default_level("Oz"), toolchain)
            source = read_source(route, item.name)
            [answer] = engine.ask([(source, CountFeatures())])
            if not isinstance(answer, Features):
                raise engine.refusal(source, answer)
        except InputError as error:
            return Failed(item.name, str(error))
        return Counted(item.name, answer.values)

    with open_engine(settings, toolchain) as engine, ThreadPoolExecutor(engine.slots) as threads:
        return list(threads.map(count, items))
