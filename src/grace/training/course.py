"""One training run on an open engine: measure, breed, validate, and record how it was done."""

import dataclasses
import functools
import shlex
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from grace import stages
from grace.core import catalogue
from grace.core.catalogue import Genes
from grace.core.errors import UsageError
from grace.core.progress import Progress
from grace.core.queries import Conditions
from grace.core.trial import Program
from grace.coreset import shipped
from grace.coreset.format import Coreset, Guide, Milestone, Training
from grace.engine.engine import Engine
from grace.evaluators.workers import WorkerEvaluator
from grace.stages.preparing import prepare_strategy
from grace.toolchain.probe import usable_genes
from grace.training import trainer
from grace.training.embedding import Atlas
from grace.training.evolution import Origin
from grace.training.guide import learn_guide, learn_link_guide
from grace.training.improving import Improver
from grace.training.material import Material
from grace.training.openings import with_opened
from grace.training.picking import Sample, learn_picker
from grace.training.plan import TrainingPlan
from grace.training.portfolio import price_of
from grace.training.request import TrainingRequest
from grace.training.scoreboard import Scoreboard, run_searches
from grace.training.selection import coreset_cost
from grace.training.tails import gains_of_tails
from grace.training.workshop import Workshop

_VALIDATED = 100
_LONGEST_MERGED = 20_000  # instructions; each takes 200 whole trials


class Course:
    """A run that writes to `output`, which its records name."""

    def __init__(
        self, request: TrainingRequest, engine: Engine, material: Material, output: Path
    ) -> None:
        self._request = request
        self._engine = engine
        self._material = material
        self._output = output
        genes = usable_genes(engine.toolchain, request.objective.aim, request.settings.passes)
        self._plan = request.plan(genes, len(material.modules), engine.slots)

    def run(self, progress: Progress) -> Iterator[Coreset]:
        """Yields each coreset that is worth keeping; the last is the result."""
        request = self._request
        if request.guide:
            yield self._learn_guide(progress)
        elif request.link_guide:
            yield self._learn_link_guide(progress)
        elif request.picker:
            yield self._add_picker(progress)
        elif request.improve:
            yield from self._improve(request.improve, progress)
        else:
            yield self._breed(progress)

    def _breed(self, progress: Progress) -> Coreset:
        request, plan = self._request, self._plan
        progress("measuring baselines", 0, 1)
        board = self._material.training_board()
        progress("measuring baselines", 1, 1)
        if len(board.programs) < (least := max(plan.k, 2)):
            raise UsageError(
                f"{self._material.corpus}: {len(board.programs)} usable modules (.ll or .bc) "
                f"are too few for -k {plan.k}; "
                f"it takes at least {least}{request.objective.corpus_needs}"
            )
        entries = trainer.train_sequences(board, self._atlas(board), plan, progress)
        trials = self._material.trials

        progress("validating", 0, 1)
        validated = [entry.genes for entry in entries[: max(plan.k, _VALIDATED)]]
        gains = trainer.best_gains(held_out := self._material.held_out_board(), validated)
        progress("validating", 1, 1)

        training = self._record(request, board.programs, trials, gains)
        earlier = shipped.find(request.start_from[0]) if request.start_from else None
        coreset = Coreset(
            objective=plan.objective.name,
            target=_architecture(board.programs),
            training=training,
            sequences=entries,
            guide=earlier.guide if earlier else None,
            link_guide=earlier.link_guide if earlier else None,
        )
        return self._with_picker(coreset, plan.k, (board, held_out), request)

    def _atlas(self, board: Scoreboard) -> Atlas:
        instcount = WorkerEvaluator(self._engine, "instcount", for_training=True)
        return Atlas(board.programs, self._engine.features, instcount, self._plan)

    def _start(self, programs: Sequence[Program]) -> Coreset:
        triple, request = _commonest_triple(programs), self._request
        usual = request.objective.coreset_name(triple, self._engine.toolchain.major)
        return shipped.find(request.start_from[0] if request.start_from else usual)

    def _improve(self, rounds: int, progress: Progress) -> Iterator[Coreset]:
        plan = self._plan
        progress("measuring baselines", 0, 1)
        board, held_out = boards = self._material.both_boards()
        start = self._start(board.programs)
        others = map(shipped.find, self._request.start_from[1:])
        own, *more = (_usable_head(coreset, plan) for coreset in (start, *others))
        if not own:
            raise UsageError("the coreset to improve has no pass that this run may use")
        earlier = [*start.earlier, *filter(None, [start.training])]

        def milestone(sequences: Sequence[Genes]) -> Milestone:
            trials = sum(run.trials for run in earlier) + self._material.trials
            gain = _mean(trainer.best_gains(held_out, sequences))
            cost = coreset_cost(sequences, plan.objective.trial_overhead)
            return Milestone(trials, gain, round(cost, 1))

        is_same_corpus = bool(start.curve and earlier) and (
            earlier[-1].corpus.sha256 == self._material.record(board.programs).sha256
        )
        curve = start.curve if is_same_corpus else [milestone(own)]
        allowance = self._request.allowance or coreset_cost(own, plan.objective.trial_overhead)
        progress("measuring baselines", 1, 1)
        opened = functools.partial(with_opened, board, plan=plan)
        pools = run_searches(opened, (own, *more), 1, "looking for an opening", progress)
        improver = Improver(board, [s for pool in pools for s in pool], plan, allowance, progress)
        for number in range(1, rounds + 1):
            # A run that goes on from another's output must not draw what that one drew.
            improver.play_round(len(curve), f"improving, round {number} of {rounds}")
            sequences = improver.coreset
            entries = trainer.describe(board, dict.fromkeys(sequences, Origin(None)), ())
            if is_last := number == rounds:
                entries += trainer.specialists(board, self._atlas(board), sequences, plan, progress)
            curve = [*curve, milestone(sequences)]
            gains = trainer.best_gains(held_out, sequences)
            # The record of each round has the command that ends in it.
            filled = plan.sequences if is_last else None
            request = dataclasses.replace(self._request, improve=number, sequences=filled)
            coreset = replace(
                start,
                objective=plan.objective.name,
                target=_architecture(board.programs),
                training=self._record(request, board.programs, self._material.trials, gains),
                sequences=entries,
                earlier=earlier,
                curve=curve,
            )
            yield self._with_picker(coreset, len(sequences), boards, request)

    def _add_picker(self, progress: Progress) -> Coreset:
        progress("trying every sequence", 0, 1)
        board, held_out = self._material.both_boards()
        coreset = self._start(board.programs)
        coreset = self._with_picker(coreset, _VALIDATED, (board, held_out), self._request)
        progress("trying every sequence", 1, 1)
        return coreset

    def _with_picker(
        self,
        coreset: Coreset,
        count: int,
        boards: tuple[Scoreboard, Scoreboard],
        request: TrainingRequest,
    ) -> Coreset:
        """One that ranks the first `count` sequences. The boards are of training and validation."""
        allowed = {*self._plan.genes}
        sequences = [tuple(g for g in e.genes if g in allowed) for e in coreset.sequences[:count]]
        training_sample, held_out_sample = (
            Sample(self._engine.features(b.programs), b.gains(sequences, b.everyone))
            for b in boards
        )
        programs = boards[0].programs
        prices = [price_of(sequence, self._plan) for sequence in sequences]
        picker, added = learn_picker(training_sample, held_out_sample, prices)
        training = self._record(request, programs, len(sequences) * len(programs), added)
        return replace(coreset, picker=picker, picker_training=training)

    def _learn_guide(self, progress: Progress) -> Coreset:
        """The coreset that the run starts from, with a new guide."""
        programs = self._material.programs(self._material.modules)
        coreset = self._start(programs)
        shop = self._workshop(programs, coreset, progress)
        guide = learn_guide(shop, self._request.guide or 0)
        trials = shop.trials
        held_out = shop.subjects(self._material.programs(self._material.held_out))
        gains = gains_of_tails(shop, held_out, [entry.genes for entry in guide.tails])
        training = self._record(self._request, programs, trials, gains)
        return replace(
            coreset, target=_architecture(programs), guide=replace(guide, training=training)
        )

    def _learn_link_guide(self, progress: Progress) -> Coreset:
        merged = self._material.programs([m for m in self._material.modules if m.merged])
        if not (programs := [p for p in merged if p.facts.instructions <= _LONGEST_MERGED]):
            raise UsageError(
                f"{self._material.corpus}: holds no merged program of up to {_LONGEST_MERGED:,} "
                "instructions; `grace corpus build --kinds Oz-merged` makes them"
            )
        coreset = self._start(programs)
        shop = self._workshop(programs, coreset, progress)
        guide = learn_link_guide(shop)
        training = self._record(self._request, programs, shop.trials, [])
        return replace(coreset, link_guide=replace(guide, training=training))

    def _workshop(self, programs: list[Program], coreset: Coreset, progress: Progress) -> Workshop:
        toolchain, objective = self._engine.toolchain, self._plan.objective
        links = self._request.link_guide
        if not toolchain.runs_passes_in_process:
            raise UsageError("a guide needs a toolchain with a shared libLLVM")
        strategy = prepare_strategy(
            objective,
            toolchain,
            self._request.settings.passes,
            _commonest_triple(programs),
            sequences=coreset.bare_sequences,
            guide=coreset.guide or Guide(),
            standard=objective.standard + (objective.link_standard if links else ()),
            refinements=stages.REFINEMENTS,
            is_whole_program=links,
        )
        conditions = Conditions(linked=links)
        evaluator = WorkerEvaluator(self._engine, objective.name, conditions=conditions)
        shop = Workshop(evaluator, programs, strategy, self._plan, progress, [])
        if not shop.sample("a first look", 1):
            raise UsageError(f"{self._material.corpus}: holds no usable module (.ll or .bc)")
        return shop

    def _record(
        self,
        request: TrainingRequest,
        programs: Sequence[Program],
        trials: int,
        gains: Sequence[float],
    ) -> Training:
        toolchain, plan = self._engine.toolchain, self._plan
        words = request.command(self._material.corpus, self._output, plan.effort, toolchain.major)
        return Training(
            command=shlex.join(words),
            seed=plan.seed,
            llvm=toolchain.version,
            corpus=self._material.record(programs),
            trials=trials,
            validation_gain=_mean(gains),
        )


def _usable_head(coreset: Coreset, plan: TrainingPlan) -> list[Genes]:
    sequences = catalogue.restrict(coreset.bare_sequences[: max(plan.k, _VALIDATED)], plan.genes)
    return list(filter(None, sequences))


def _mean(gains: Sequence[float]) -> float | None:
    return round(float(statistics.fmean(gains)), 3) if gains else None


def _architecture(programs: Sequence[Program]) -> str | None:
    return _commonest_triple(programs).partition("-")[0] or None


def _commonest_triple(programs: Sequence[Program]) -> str:
    return statistics.mode([program.facts.triple for program in programs] or [""])
