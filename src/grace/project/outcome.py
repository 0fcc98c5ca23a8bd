"""What `grace.tune_project` returns."""

import msgspec

from grace.core.speedup import Speedup
from grace.project.artifact import Artifact
from grace.records import Failed, Tuned


class Untouched(msgspec.Struct, frozen=True):
    """A step of the build that was not searched, and the id and the words of the reason."""

    input: str
    verdict: str
    reason: str


class HotFunction(msgspec.Struct, frozen=True):
    """`share` is its part of the instructions that the workload runs in the build's own code."""

    name: str
    input: str
    share: float


class Speed(msgspec.Struct, frozen=True):
    """What a run for speed found besides its speed-up, which was timed in that many `layouts`.

    `over_profile` compares the build with one that has the profile alone, if it has more. `flash`
    is the code and data of its linked files, before and after. `objection` is the id of the reason
    why nothing was kept, and `unproven` what the best build then measured.
    """

    over_profile: Speedup | None
    flash: tuple[int, int] | None
    hot_functions: list[HotFunction]
    layouts: int
    objection: str | None
    unproven: Speedup | None


class Project(msgspec.Struct, frozen=True):
    """`failed_check` names the sources whose best candidate broke the build or its tests.

    `speedup` is that of the workload, if one was given and the build has changed. `overflow` is
    the bytes by which the untuned image exceeded its memory regions, and `missing_bytes` those by
    which the tuned one still exceeds them or `fit`.

    If the budget ran out, `outlook` is the bytes that as much again would likely save. `history`
    has the seconds since the start, with the bytes that the units had saved by then.
    """

    lock: str
    units: list[Tuned | Failed]
    artifact: Artifact | None
    failed_check: list[str]
    speedup: Speedup | None = None
    advice: list[str] = []
    overflow: int = 0
    missing_bytes: int = 0
    outlook: int | None = None
    history: list[tuple[float, int]] = []
    untouched: list[Untouched] = []
    speed: Speed | None = None
