"""The figures that the GRACE paper publishes, in percent, all under its own protocol."""

from typing import NamedTuple


class Published(NamedTuple):
    label: str
    mean: float
    suites: dict[str, float]

    def on(self, suite: str) -> float | None:
        """A suite's folder may carry a version, as in blas-v0."""
        return self.suites.get(suite.lower().partition("-")[0])


_BY_SUITE = {"blas": 5.35, "cbench": 6.45, "mibench": 7.11, "npb": 27.34, "tensorflow": 6.99}
PUBLISHED = {
    "instcount": (
        Published("GRACE, LLVM 10", 10.03, _BY_SUITE),
        Published("GRACE, LLVM 18", 10.3, {}),
        Published("CFSAT, LLVM 10", 9.13, {}),
        Published("Coreset-NVP, LLVM 10", 5.46, {}),
    ),
    "cycles": (
        Published("GRACE, 100 sequences", 23.62, {}),
        Published("GRACE, 1,000 sequences", 26.84, {}),
        Published("GRACE, LLVM 18", 27.5, {}),
        Published("CFSAT", 23.70, {}),
        Published("PDCAT", 22.79, {}),
    ),
}
