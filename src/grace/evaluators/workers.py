"""The evaluator that puts trials to the engine's workers, in-process or by `opt`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from grace.core import pipeline
from grace.core.application import Application
from grace.core.mandate import FREE, PINNING_PASS, Mandate
from grace.core.outcome import Failure, Outcome
from grace.core.queries import (
    PLAIN,
    Conditions,
    DrawGraph,
    DrawnGraph,
    FunctionSizes,
    Measure,
    Render,
    Rendered,
    SizeExcerpt,
    SurveyTables,
    TableSaving,
)
from grace.core.recipe import Recipe
from grace.core.trial import NEVER, Excerpt, Program, Stop, Trial
from grace.engine.engine import Engine


@dataclass(frozen=True)
class WorkerEvaluator:
    """`for_training` runs passes in-process on LLVM 10 too, where tuning starts an `opt` each."""

    engine: Engine
    objective: str
    stop: Stop = NEVER
    conditions: Conditions = PLAIN
    for_training: bool = False
    mandate: Mandate = FREE

    def measure(self, trials: Sequence[Trial]) -> list[Outcome]:
        # Training asks for the same sequences on many programs; each is spelt once.
        spelt: dict[object, Measure] = {}
        questions = []
        for t in trials:
            key = (t.recipe, t.cuts, t.exact, t.per_function, t.program.facts.needs_lowering)
            if key not in spelt:
                spelt[key] = self._query(t)
            questions.append((t.program.source, spelt[key]))
        return cast(list[Outcome], self.engine.ask(questions, self.stop))

    def render(self, trial: Trial, path: str, form: str) -> Rendered | Failure:
        query = Render(self._query(trial), os.fsencode(path), form == ".ll")
        [answer] = self.engine.ask([(trial.program.source, query)], self.stop)
        return cast(Rendered | Failure, answer)

    def graph(self, program: Program, recipe: Recipe | None) -> DrawnGraph | Failure:
        query = DrawGraph(self._application(program, recipe.stem) if recipe else None)
        return cast(DrawnGraph | Failure, self.engine.ask([(program.source, query)], self.stop)[0])

    def table_saving(self, program: Program, recipe: Recipe) -> TableSaving | Failure:
        query = SurveyTables(self._application(program, recipe.stem))
        return cast(TableSaving | Failure, self.engine.ask([(program.source, query)], self.stop)[0])

    def size(self, program: Program, excerpts: Sequence[Excerpt]) -> list[FunctionSizes | Failure]:
        linked = self.conditions.linked
        questions = [
            (
                program.source,
                SizeExcerpt(self._application(program, base), kept, inlined, change, linked),
            )
            for base, kept, inlined, change in excerpts
        ]
        return cast(list[FunctionSizes | Failure], self.engine.ask(questions, self.stop))

    def _application(self, program: Program, recipe: Recipe) -> Application:
        major = self.engine.toolchain.major
        return Application(recipe, major, program.facts.needs_lowering, self.mandate)

    def _query(self, trial: Trial) -> Measure:
        recipe, genes, toolchain = trial.recipe, trial.genes, self.engine.toolchain
        lowering = pipeline.lowering_text(genes, trial.program.facts.needs_lowering)
        stages = [lowering, *pipeline.stage_texts(genes, trial.cuts, toolchain.major)]
        mandate = self.mandate
        stages = [PINNING_PASS, *stages] if mandate.pinned else stages
        own_options = pipeline.options_of(genes, "opt")
        is_legacy = bool(toolchain.library) and not toolchain.runs_passes_in_process
        return Measure(
            objective=self.objective,
            opt_options=mandate.options + mandate.pinning_options + own_options,
            stages=tuple(filter(None, stages)),
            codegen_options=mandate.options + recipe.codegen_options,
            exact=trial.exact,
            per_function=trial.per_function,
            conditions=self.conditions,
            in_process=self.for_training and is_legacy,
            tail_runs=recipe.tail_runs(toolchain.major),
            application=self._application(trial.program, recipe) if recipe.needs_library else None,
        )
