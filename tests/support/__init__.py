"""What the tests share. Every person, project and remark in the tests is made up."""

import importlib
import itertools
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
CORPUS = SHARED / "corpus"
SAMPLE = ROOT / "seeds/sample"
COMMAND = [sys.executable, "-m", "bot"]

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the real review data in ../shared is absent"
)

_numbers = itertools.count(1)


def shared_tool(name):
    """Imports a stand-in or a scorer that comes with the real data."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(SHARED / "tools")
        patch.setattr(sys, "dont_write_bytecode", True)
        return importlib.import_module(name)


def record(body, *, review=None, project="acme/api", **fields):
    """A comment as a JSON object, in a review of its own unless one is named."""
    number = next(_numbers)
    return {
        "id": f"r{number}",
        "project": project,
        "author": "ana",
        "body": body,
        "url": f"https://example.org/{project}/pull/{review or 1000 + number}#c{number}",
        **fields,
    }


def write_records(path, records):
    Path(path).write_text("".join(json.dumps(each) + "\n" for each in records))
    return path


def fill(precedent, *records):
    return precedent.ingest(write_records("records.jsonl", records))


def database(precedent):
    """The connection that writes, for tests that look at rows or set them up."""
    return precedent._knowledge._db


def state(precedent):
    """What the bot notes while it serves."""
    return precedent._knowledge.state


def exported(precedent):
    return [comment.model_dump(mode="json") for comment in precedent.export()]


def texts(answer):
    return [excerpt.text for excerpt in answer.excerpts]


def until(condition, seconds=60):
    """Waits for something that must happen. The limit is only there to end a failing test."""
    deadline, pause = time.monotonic() + seconds, 0.002
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)
    return result


def modules_loaded_by(*arguments):
    command = [sys.executable, "-v", "-m", "bot", *map(str, arguments)]
    env = os.environ | {"PRECEDENT_MODEL": "none"}
    run = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    lines = run.stderr.splitlines()
    return {line.split("'")[1] for line in lines if line.startswith("import '")}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]
