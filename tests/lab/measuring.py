"""Times calls and commands, and prints figures."""

import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np

from bot.settings import DEFAULT_MODEL
from tests.support import COMMAND, ROOT

ROUNDS = 5


def timed(work, *arguments):
    """Returns the seconds that a call takes."""
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def run(*arguments, model=DEFAULT_MODEL):
    """Runs this checkout's command line in a new process, and returns its seconds."""
    env = os.environ | {"PRECEDENT_MODEL": model, "PYTHONPATH": str(ROOT)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    began = time.perf_counter()
    ended = subprocess.run(
        [*COMMAND, *map(str, arguments)], env=env, capture_output=True, text=True
    )
    assert ended.returncode == 0, ended.stderr
    return time.perf_counter() - began


def p95(seconds):
    """Returns the 95th percentile."""
    return float(np.percentile(seconds, 95))


def peak_megabytes(pid):
    """Returns the most memory that a running process has held."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6


def show(name, value, unit):
    """Prints one figure."""
    print(f"  {name:64}{value:9.2f} {unit}", flush=True)


def show_ratio(name, seconds, other_seconds):
    """Prints one time over another, and both times."""
    show(name, seconds / other_seconds, f"({seconds:.3f} s / {other_seconds:.3f} s)")
