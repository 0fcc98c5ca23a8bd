"""The `instcount` objective: IR instructions, less debug intrinsics, against `opt -Oz`."""

from grace.core import catalogue
from grace.core.queries import Measure
from grace.ir.counting import function_counts, instruction_count
from grace.ir.text import Text
from grace.llvm.module import Module
from grace.objectives.objective import Meter, Objective, Reading, Shipment, Untuned


class InstructionMeter(Meter):
    def read(self, module: Module, query: Measure, untuned: Untuned) -> Reading:
        with_debug = query.conditions.counts_debug
        if not query.per_function:
            return Reading(instruction_count(module, with_debug=with_debug))
        counts = function_counts(module, with_debug=with_debug)
        return Reading(sum(counts.values()), {module.name(f): n for f, n in counts.items()})

    def read_text(self, text: Text, query: Measure) -> Reading:
        with_debug = query.conditions.counts_debug
        functions = text.functions(with_debug=with_debug) if query.per_function else {}
        counts = {name: function.instructions for name, function in functions.items()}
        return Reading(text.instructions(with_debug=with_debug), counts)


class InstructionCount(Objective):
    name = "instcount"
    measure = "instructions"
    baseline_name = "opt -Oz"
    standard = catalogue.OZ
    level = "Oz"
    meter = InstructionMeter
    counts_instructions = True
    prices_functions = True
    trial_overhead = 0.15
    thrift = 0.25

    def coreset_name(self, triple: str, major: int | None) -> str:
        return "instcount-llvm10" if major == catalogue.LEGACY_MAJOR else "instcount"

    def shipped_cost(self, shipment: Shipment) -> int:
        return shipment.count_instructions()
