"""The limits on one trial."""

from dataclasses import dataclass

_BYTES_PER_LIMIT = 1 << 20
_TRIALS_PER_BUILD = 4


@dataclass(frozen=True)
class Limits:
    trial_seconds: float = 60
    trial_memory_mb: int = 4096

    def seconds_for(self, module: bytes) -> float:
        return self.trial_seconds * max(1, len(module) // _BYTES_PER_LIMIT)

    def seconds_to_build(self, module: bytes) -> float:
        """For stock tools to build one recipe as it would ship."""
        return _TRIALS_PER_BUILD * self.seconds_for(module)
