"""Timing and printing, shared by every benchmark."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(__file__).parents[2] / "shared"
HANDRAISE = str(Path(sys.executable).with_name("handraise"))
# A child's peak memory starts at its parent's size, so a small process stands between it and the benchmark.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_megabytes:,.0f} MB"


def timings(work: Callable[[], object], repeats: int) -> list[float]:
    """The seconds that each call took, fastest first."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)


def best_of(work: Callable[[], object], repeats: int = 3) -> float:
    return timings(work, repeats)[0]


def run_process(command: Sequence[object], env: Mapping[str, str] | None = None) -> Run:
    """Time a whole process, which gets no input, whose output is dropped, and which must succeed."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    printed = subprocess.check_output(launch, env=os.environ | dict(env or {}), stdin=subprocess.DEVNULL)
    return Run(*map(float, printed.split()))


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (headers, ["---"] * len(headers)):
        print("|", " | ".join(row), "|")
    for cells in rows:
        print("|", " | ".join(map(str, cells)), "|", flush=True)
