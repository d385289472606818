"""Time whole processes."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    """Wall time, the peak resident memory of the largest process, and what was printed."""

    seconds: float
    megabytes: float
    output: str


def tool(name: str) -> str:
    """Return a program from this environment, or else from PATH."""
    search = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    return shutil.which(name, path=search) or sys.exit(f"{name} is not installed")


def timed(
    *command: object, runs: int = 1, cwd: Path | None = None, codes: tuple[int, ...] = (0,)
) -> Timing:
    """Return the median of some runs of a command."""
    timings = []
    for _ in range(runs):
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert process.stdout is not None
        output = process.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in codes:
            sys.exit(f"exit {process.returncode}: {' '.join(map(str, command))}")
        timings.append(Timing(time.perf_counter() - started, usage.ru_maxrss / 1024, output))
    return statistics.median_low(timings)


def show(label: str, timing: Timing, count: int = 0) -> None:
    """Print one row of a Markdown table."""
    rate = f"{count / timing.seconds:,.1f}" if count else ""
    print(f"| {label} | {timing.seconds:.3f} | {rate} | {timing.megabytes:.0f} |", flush=True)


HEADER = "| run | seconds | per second | peak MB |\n| --- | ---: | ---: | ---: |"
