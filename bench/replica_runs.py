"""Reads the calls of a run of beside_haproxy.cpp, and tells which met no stall of the machine."""

import subprocess
from bisect import bisect
from dataclasses import dataclass
from pathlib import Path

# In microseconds. A call that begins this late shows a stall, which delays those around it too.
STALL = 10_000
AROUND_A_STALL = 150_000


@dataclass
class Call:
    phase: int
    has_failed: bool
    milliseconds: float
    is_calm: bool


def one_run(program: Path, arguments: list[str]) -> list[Call]:
    output = subprocess.check_output([program, *arguments], text=True)
    lines = [[int(word) for word in line.split()] for line in output.splitlines()]
    stalls = sorted(due for _, _, due, began, _ in lines if began - due > STALL)

    def is_calm(due: int) -> bool:
        """By when a call was due and not by how long it took, so that slow calls are kept as often."""
        return bisect(stalls, due - AROUND_A_STALL) == bisect(stalls, due + AROUND_A_STALL)

    return [Call(phase, not has_succeeded, (ended - due) / 1000, is_calm(due))
            for phase, has_succeeded, due, _, ended in lines]


def percentile(calls: list[Call], percent: int) -> str:
    times = sorted(call.milliseconds for call in calls)
    return f"{times[len(times) * percent // 100]:.1f} ms" if times else ""
