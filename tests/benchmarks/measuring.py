"""Times calls and commands, and prints figures."""

import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from bot.settings import DEFAULT_MODEL

THIS_PYTHON = sys.executable
ROUNDS = 5


def timed(work, *arguments):
    """Returns the seconds that a call takes."""
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def run(python, *arguments, model=DEFAULT_MODEL):
    """Runs the Precedent that is installed for an interpreter, and returns its seconds."""
    env = os.environ | {"PRECEDENT_MODEL": model}
    env.pop("PYTHONPATH", None)
    env.pop("OPENBLAS_NUM_THREADS", None)  # Each release tunes itself, or does not.
    # An installed release has its bytecode, so a checkout must be allowed to keep its own.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    if python == THIS_PYTHON:
        env["PYTHONPATH"] = str(Path(__file__).parents[2])
    # -P keeps this checkout from hiding a release that is installed elsewhere.
    command = [python, "-P", "-m", "bot", *map(str, arguments)]
    began = time.perf_counter()
    ended = subprocess.run(command, env=env, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return time.perf_counter() - began


def medians(*commands):
    """Runs commands in turns, so that a slow spell hits all alike. Returns their median times."""
    rounds = []
    for _ in range(ROUNDS):
        rounds.append([run(*command) for command in commands])
    return list(map(statistics.median, zip(*rounds, strict=True)))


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
