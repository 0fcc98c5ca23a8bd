"""`grace toolchain`, `doctor`, `cache` and `config`: the state of this machine."""

from grace import config as configuration
from grace.cli import terminal
from grace.cli.options import Flag
from grace.core.errors import ToolchainError
from grace.core.folders import cache_dir, data_dir


def list_toolchains(*, json: Flag = False) -> None:
    """List the LLVM installations on this machine."""
    from grace.toolchain import discovery
    from grace.toolchain.model import READING_MAJORS, TUNING_MAJORS

    rows = []
    for toolchain in discovery.discover():
        if toolchain.is_unknown:
            status = "newer than GRACE knows"
        elif toolchain.major not in READING_MAJORS:
            status = "unsupported release"
        elif toolchain.major not in TUNING_MAJORS:
            status = "IR counts only"
        else:
            missing = toolchain.missing(discovery.OBJECT_TOOLS)
            status = f"lacks {', '.join(missing)}" if missing else "ready"
        origin = "managed" if toolchain.managed else "system"
        rows.append((toolchain.version, origin, status, str(toolchain.prefix)))
    header = ("llvm", "origin", "status", "prefix")
    if json:
        for row in rows:
            terminal.print_json(dict(zip(header, row, strict=True)))
    elif rows:
        terminal.print_table(header, rows, left=4)
    else:
        print("No LLVM found. `grace toolchain install` fetches one.")


def install(version: str | None = None, /) -> None:
    """Install an LLVM from conda-forge into the data folder, and print its prefix.

    Parameters
    ----------
    version
        14, or 16 to 22 (default: 18); or 10, for the paper's instruction counts.
    """
    from grace.toolchain import managed

    majors = {name: n for n, full in managed.RELEASES.items() for name in (str(n), full)}
    if version and version not in majors:
        offered = ", ".join(managed.RELEASES.values())
        raise ToolchainError(f"GRACE cannot install LLVM {version}; it offers {offered}")
    print(managed.install(majors[version] if version else managed.DEFAULT_MAJOR))


def doctor(*, llvm: str | None = None) -> int:
    """Say what was found, and how to mend what is missing.

    Parameters
    ----------
    llvm
        Check this major version or install prefix, not the default.
    """
    from grace.api.doctor import examine

    findings = list(examine(configuration.load({"llvm": llvm})))
    terminal.print_table(("status", "subject", "detail"), findings, left=3)
    return 2 if any(finding.status == "problem" for finding in findings) else 0


def clear_cache() -> None:
    """Delete the cached results and objects."""
    from grace.cc import kept_objects
    from grace.engine.cache import clear

    print(f"{cache_dir()}: freed {(clear(cache_dir()) + kept_objects.clear()) / 1e6:.1f} MB")


def config() -> None:
    """Print each setting, and where its value comes from."""
    chosen = configuration.resolve({})
    defaults = configuration.Settings()
    rows = [
        (name, *chosen.get(name, (getattr(defaults, name), "default")))
        for name in defaults.__struct_fields__
    ]
    rows += [("cache folder", cache_dir(), ""), ("data folder", data_dir(), "")]
    shown = [(name, "-" if value is None else value, origin) for name, value, origin in rows]
    terminal.print_table(("setting", "value", "from"), shown, left=3)
