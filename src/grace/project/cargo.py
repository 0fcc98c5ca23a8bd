"""What `project` must know of Cargo, which builds only what it takes for stale."""

import filecmp
import re
from collections.abc import Iterable
from pathlib import Path

from grace.core import reasons
from grace.core.reasons import Reason


def is_cargo_build(command: str) -> bool:
    """Either the command names Cargo, or the folder is a crate's and no C build's."""
    has_c_build = any(
        Path(name).exists() for name in ("CMakeLists.txt", "meson.build", "configure")
    )
    names_cargo = re.search(r"(?<![\w.-])cargo\s", command)
    is_a_crate = Path("Cargo.toml").exists() and not has_c_build
    return bool(names_cargo or is_a_crate) and not re.search(r"\$\{?(CC|CXX)\b", command)


def make_stale(artifact: Path) -> None:
    """Cargo's artifact links to rustc's output, or copies it. Without that, rustc runs again."""
    if not artifact.is_file() or not any((up / ".cargo-lock").exists() for up in artifact.parents):
        return
    size, stem = artifact.stat().st_size, artifact.stem.replace("-", "_")
    for twin in artifact.parent.rglob("*"):
        is_named = twin != artifact and twin.name.startswith(stem) and twin.is_file()
        is_rustcs = twin.parent.name in ("deps", "examples", "out")
        if is_named and is_rustcs and twin.stat().st_size == size and filecmp.cmp(twin, artifact):
            twin.unlink()


def why_nothing_is_tuned(verdicts: Iterable[Reason], *, is_timed: bool) -> str:
    if is_timed:
        return "a Cargo build can be tuned only for size"
    causes = (v for v in verdicts if v.id not in reasons.IN_ORDER and v != reasons.NOT_CLANG)
    if cause := next(causes, None):
        return f"the build has no program that can be tuned: {cause}. {cause.advice.rstrip('.')}"
    return (
        "Cargo linked no program: the crate is a library, or the build is up to date. Name the "
        "program with --artifact, or give --clean 'cargo clean --release'"
    )
