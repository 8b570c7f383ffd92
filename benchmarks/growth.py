"""Whether a process's memory grows with its work. A share of its size would hide a slow leak."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import linear_regression
from typing import NamedTuple

MOST_BYTES_A_TURN = 1000
WARM_UP = 1 / 3  # of the process's life, in which it starts its threads and fills its caches
FEWEST_TURNS = 3000  # over fewer, one step of the allocator's looks like a leak


class Sample(NamedTuple):
    turns: int
    megabytes: float


def sample(pid: int, turns: int) -> Sample:
    # Not all that is resident: a busy kernel drops pages of mapped files, which would hide a leak.
    status = Path(f"/proc/{pid}/status").read_text()
    return Sample(turns, int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) * 1024 / 1e6)


def can_tell(samples: Sequence[Sample]) -> bool:
    return len(samples) > 2 and samples[-1].turns - _warm(samples)[0].turns >= FEWEST_TURNS


def is_flat(samples: Sequence[Sample]) -> bool:
    return bytes_a_turn(samples) <= MOST_BYTES_A_TURN


def bytes_a_turn(samples: Sequence[Sample]) -> float:
    turns, megabytes = zip(*_warm(samples), strict=True)
    return 1e6 * linear_regression(turns, megabytes).slope


def summary(samples: Sequence[Sample]) -> str:
    if not can_tell(samples):
        return "too short a run to judge memory use"
    first, *_, last = _warm(samples)
    return (
        f"{first.megabytes:.1f} MB warm and {last.megabytes:.1f} MB {last.turns - first.turns:,} "
        f"turns later, a slope of {bytes_a_turn(samples):,.0f} bytes a turn"
    )


def _warm(samples: Sequence[Sample]) -> Sequence[Sample]:
    return samples[int(WARM_UP * len(samples)) :]
