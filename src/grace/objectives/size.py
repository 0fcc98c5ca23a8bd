"""The `size` objective: `text + data` of the object, against the user's own clang command."""

import msgspec

from grace.core import catalogue, reasons, stack
from grace.core.commands import execute
from grace.core.outline import Bounds, Breach, Outline, is_helper
from grace.core.queries import Conditions, Measure
from grace.core.triples import is_thumb1
from grace.ir.contract import generate_all_but, internalise_all_but
from grace.ir.sizing import frames_as_warnings
from grace.ir.text import Text
from grace.llvm.door import Library
from grace.llvm.machine import emit_object, run_passes
from grace.llvm.module import Context, Module, Rejected
from grace.llvm.symbols import function_sizes, read_symbols
from grace.objectives.memo import Memo
from grace.objectives.objective import Meter, Objective, Reading, Shipment, Untuned
from grace.toolchain.elf import is_elf
from grace.toolchain.model import Toolchain
from grace.toolchain.objects import object_size
from grace.toolchain.outlining import elf_outline


class SizeMeter(Meter):
    """Bytes of an object that is generated for the purpose, without many of clang's settings."""

    def __init__(self, toolchain: Toolchain) -> None:
        super().__init__(toolchain)
        self._llvm_size = toolchain.llvm_size
        self._memo = Memo()
        self._standard: tuple[object, set[Breach]] = (None, set())

    def _size(self, data: bytes, conditions: Conditions) -> int:
        return object_size(data, self._llvm_size, linked=conditions.linked)

    def read(self, module: Module, query: Measure, untuned: Untuned) -> Reading:
        question = (module.bitcode(), query.codegen_options, query.conditions)

        def generate() -> bytes:
            data = _generate(module, *question)
            self._hold_to_bounds(data, query, untuned.root)
            return data

        if not query.per_function:
            return Reading(
                self._memo.cost(question, lambda: self._size(generate(), query.conditions))
            )
        data = generate()
        names = map(module.name, module.definitions())
        functions = function_sizes(module.llvm, data, names, module.triple)
        return Reading(self._size(data, query.conditions), functions)

    def _hold_to_bounds(self, data: bytes, query: Measure, root: Module) -> None:
        """What the standard pipeline shows too comes from the settings that this object lacks."""
        if not (bounds := query.conditions.bounds):
            return
        outline = _outline(root.llvm, data, bounds)
        for breach in bounds.foreseeable_breaches(outline):
            if breach not in self._breaches_of_standard(root, query, bounds):
                raise Rejected(str(breach))

    def _breaches_of_standard(self, root: Module, query: Measure, bounds: Bounds) -> set[Breach]:
        # No gene is a part of it, so that it is the same for every trial.
        options = tuple(o for o in query.opt_options if o not in catalogue.genes())
        question = (options, query.conditions)
        if self._standard[0] != (root.context, question):
            root.llvm.set_options(options)
            with root.clone() as module:
                run_passes(module, *Size.standard)
                conditions = msgspec.structs.replace(query.conditions, stack=None, bounds=None)
                data = _generate(module, module.bitcode(), options, conditions)
            breaches = set(bounds.foreseeable_breaches(_outline(root.llvm, data, bounds)))
            self._standard = ((root.context, question), breaches)
        return self._standard[1]

    def read_text(self, text: Text, query: Measure) -> Reading:
        """It knows nothing of the link, the stack or the bounds, which hold as the winner ships."""
        from grace.toolchain.image import read_image  # its import would slow every worker's start

        relocation = "pic" if '"PIC Level"' in text.text else "static"
        flags = ["-filetype=obj", f"-relocation-model={relocation}", *query.codegen_options]
        data = execute([self.toolchain.tool("llc"), *flags], given=text.text.encode()).stdout
        sizes = read_image(data, self._llvm_size).functions if query.per_function else {}
        return Reading(self._size(data, query.conditions), sizes)


class Size(Objective):
    name = "size"
    measure = "bytes"
    baseline_name = "clang -Oz"
    standard = catalogue.OZ
    level = "Oz"
    aim = "size"
    meter = SizeMeter
    tools = ("llvm-size",)
    measures_object = True
    prices_functions = True
    sizes_parts = True
    default_refine = "append,tables,inlining,options,functions"
    trial_overhead = 1.5

    def coreset_name(self, triple: str, major: int | None) -> str:
        if triple.startswith("riscv"):
            return "size-riscv"
        if triple.startswith("wasm"):
            return "size-wasm"
        if is_thumb1(triple):
            return "size-thumb1"
        # Targets with no coreset of their own get the one that did better on held-out packages.
        is_small = triple.startswith(("thumb", "arm")) and "arm64" not in triple
        return "size-thumb" if is_small else "size-x86-64"

    def quick_top(self, triple: str) -> int:
        # On held-out packages, tails gain far more in the same time there, and less elsewhere.
        return 4 if triple.startswith("x86_64") else super().quick_top(triple)

    def shipped_cost(self, shipment: Shipment) -> int:
        data = shipment.file(".o").read_bytes()
        if shipment.needed is None:
            return object_size(data, shipment.toolchain.llvm_size)
        from grace.toolchain.image import Sections  # its import would slow every compile

        return Sections(data).surviving_bytes(shipment.needed)


def _outline(llvm: Library, data: bytes, bounds: Bounds) -> Outline:
    if is_elf(data):
        return elf_outline(data, bounds.named)
    return Outline(dict.fromkeys(read_symbols(llvm, data).undefined, False))


def _check_dead_code(module: Module, live: set[str], bounds: Bounds) -> None:
    """What the link drops costs nothing, but the object still imports the helpers that it calls."""
    generate_all_but(module, live)
    for name in _outline(module.llvm, emit_object(module), bounds).imports:
        if is_helper(name) and name not in live and not bounds.allows(name):
            raise Rejected(str(Breach(reasons.NEW_SYMBOL, name)))


def _generate(
    module: Module, bitcode: bytes, options: tuple[str, ...], conditions: Conditions
) -> bytes:
    # Reading bitcode back resets the order of uses, which sways code generation. Equal bitcode
    # then has an equal size, and it is the order that clang sees when the winner ships.
    llvm = module.llvm
    llvm.set_options(options)
    with Context(llvm) as context:
        copy = context.parse(bitcode)
        if conditions.needed is not None:  # what --gc-sections will do
            before = sum(1 for _ in copy.definitions())
            internalise_all_but(copy, set(conditions.needed))
            run_passes(copy, "globaldce")
            live = set(map(copy.name, copy.definitions()))
            if len(live) < before and conditions.bounds:
                _check_dead_code(context.parse(bitcode), live, conditions.bounds)
        if not (limit := conditions.stack):
            return emit_object(copy)
        graph = Text(copy.text()).call_graph()
        frames_as_warnings(copy)
        data = emit_object(copy)
        frames = stack.frames_in("\n".join(context.warnings))
        if excess := limit.excess(stack.Usage(graph, frames)):
            raise Rejected(*excess)
        return data
