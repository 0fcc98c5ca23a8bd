"""`llvm-mca`'s count of cycles: a static estimate that reads the assembly from top to bottom."""

import platform
import re
from collections.abc import Sequence
from pathlib import Path

from grace.core.commands import first_error, tool_output
from grace.core.errors import CommandFailed
from grace.toolchain.model import Toolchain

ITERATIONS = 100  # llvm-mca's default
_DEFAULT_CPU = "skylake"
_INSTRUCTION = re.compile(r"^\t[a-z].*", re.MULTILINE)


def architecture(triple: str) -> str:
    """The bare architecture, since llvm-mca rejects Apple's assembly."""
    return triple.partition("-")[0] or platform.machine()


def processor(triple: str, chosen: str | None) -> str:
    if not chosen and not re.fullmatch("x86_64h?|i.86", architecture(triple)):
        raise CommandFailed(
            f"name the {architecture(triple)} processor to predict for, with --mcpu"
        )
    return chosen or _DEFAULT_CPU


def _simulate(
    llvm_mca: str, assembly: str, triple: str, cpu: str, iterations: int, timeout_s: float | None
) -> list[int]:
    """The cycles of each region."""
    command = [llvm_mca, f"-mtriple={architecture(triple)}", f"-mcpu={cpu}"]
    command += [f"-iterations={iterations}", "-all-views=false", "-summary-view"]
    try:
        report, errors = tool_output(command, None, timeout_s, assembly)
    except CommandFailed as error:
        report, errors = "", f"error: {str(error).removeprefix('error: ')}"
    # Some releases go on past a line that they cannot parse, and count the rest.
    totals = re.findall(r"^Total Cycles:\s+(\d+)", report, re.MULTILINE)
    if not totals or "error:" in errors:
        cause = first_error(errors).partition("error: ")[2]
        raise CommandFailed(f"llvm-mca cannot read its assembly for {cpu}: {cause}")
    return list(map(int, totals))


def count(
    llvm_mca: str,
    assembly: str,
    triple: str,
    cpu: str,
    iterations: int,
    timeout_s: float | None = None,
) -> int:
    return sum(_simulate(llvm_mca, assembly, triple, cpu, iterations, timeout_s))


def count_together(
    llvm_mca: str, assemblies: Sequence[str], triple: str, cpu: str, iterations: int
) -> list[int] | None:
    """Starting llvm-mca takes longer than a small module does. None if they cannot share a run."""
    # Their labels would clash, and only instructions count.
    bodies = ("\n".join(_INSTRUCTION.findall(assembly)) for assembly in assemblies)
    text = "".join(f"# LLVM-MCA-BEGIN\n{body}\n# LLVM-MCA-END\n" for body in bodies)
    if any("APP\n" in assembly for assembly in assemblies):  # inline assembly may take any shape
        return None
    try:
        totals = _simulate(llvm_mca, text, triple, cpu, iterations, None)
    except CommandFailed:
        return None
    return totals if len(totals) == len(assemblies) else None


def final_count(
    toolchain: Toolchain, bitcode: Path, triple: str, cpu: str, timeout_s: float | None
) -> int:
    llc = [toolchain.tool("llc"), f"-mtriple={architecture(triple)}", f"-mcpu={cpu}"]
    assembly, warnings = tool_output([*llc, bitcode, "-o", "-"], None, timeout_s)
    if "not a recognized processor" in warnings:
        raise CommandFailed(first_error(warnings).partition(" (ignoring")[0])
    return count(toolchain.tool("llvm-mca"), assembly, triple, cpu, ITERATIONS, timeout_s)
