"""A command loads only the libraries that it needs, since loading them is most of its time."""

import json
import subprocess
import sys

import pytest

import bot
from tests.support import modules_loaded_by

NETWORK = {"httpx2", "slack_bolt", "slack_sdk", "bot.forges.base"}


@pytest.mark.slow
@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_loads_no_heavy_library(option):
    loaded = modules_loaded_by(option)
    assert "typer" in loaded
    assert not loaded & {"numpy", "pydantic", "markdown_it", "sqlite_utils", *NETWORK}


@pytest.mark.slow
def test_reading_a_file_and_asking_load_no_network_code(tmp_path):
    file, db = tmp_path / "comments.jsonl", tmp_path / "reviews.db"
    file.write_text(json.dumps({"body": "Close the socket.", "url": "https://example.org/1"}))
    reading = modules_loaded_by("ingest", file, "--db", db)
    assert "bot.sources.files" in reading
    assert not reading & {"bot.answers", *NETWORK}
    asking = modules_loaded_by("ask", "sockets", "--db", db)
    assert "numpy" in asking
    assert not asking & {"bot.sources.files", "bs4", *NETWORK}


@pytest.mark.slow
def test_importing_the_package_leaves_the_callers_process_as_it_is():
    program = """
import gc, os
before = gc.get_threshold(), dict(os.environ)
from bot import Precedent
assert (gc.get_threshold(), dict(os.environ)) == before
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_package_gives_every_name_that_it_lists():
    assert [name for name in bot.__all__ if not hasattr(bot, name)] == []
    assert bot.Report.__module__ == "bot.jobs.ingest"
    assert set(bot.__all__) <= set(dir(bot))
    assert not hasattr(bot, "load_settings")
