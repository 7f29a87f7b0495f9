"""Precedent tunes its own processes, and leaves a program that imports it alone."""

import os
import platform
import subprocess
import sys

import pytest

# Each thread in turn takes and frees 20 MB in small pieces, and then stays alive.
THREADS_IN_TURN = """
import re, sys, threading
from pathlib import Path
from bot.process import share_one_heap

if sys.argv[1] == "shared":
    share_one_heap()
kept = []

def work(done):
    pieces = [bytearray(20_000) for _ in range(1000)]
    kept.append(pieces[-1])
    del pieces
    done.set()
    threading.Event().wait()

for _ in range(6):
    done = threading.Event()
    threading.Thread(target=work, args=[done], daemon=True).start()
    done.wait()
print(re.search(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def output_of(program, *arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


@pytest.mark.slow
@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has this setting.")
def test_threads_reuse_each_others_memory():
    shared, apart = (int(output_of(THREADS_IN_TURN, way)) for way in ("shared", "apart"))
    assert shared < apart / 2


@pytest.mark.slow
def test_importing_the_package_tunes_nothing():
    program = """
import gc
before = gc.get_threshold()
from bot import Precedent
print(gc.get_threshold() == before)
"""
    assert output_of(program) == "True\n"
