"""Measures how the cost of a group grows with its repositories. See README.md."""

import argparse
import os
import resource
import tempfile
from pathlib import Path

from tests.lab.measuring import run
from tests.support.forges import GitHubSite, server

STEPS = {
    "first sync": ["sync", "acme/*"],
    "quiet pass": ["sync"],
    "restrict": ["restrict", "acme/*", "--channel", "C0TEAM"],
    "status": ["status"],
}


def processor_seconds(*arguments):
    """Returns a command's processor time, which leaves out that of the stand-in."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*arguments, model="none")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(count):
    """Prints the cost of each step for a group of repositories with three comments each."""
    site = GitHubSite()
    for number in range(count):
        site.create(f"acme/r{number:04}")
    with server(site) as running, tempfile.TemporaryDirectory() as folder:
        os.environ["GITHUB_API_URL"] = running.url
        db = Path(folder, "group.db")
        seconds = [processor_seconds(*step, "--db", db) for step in STEPS.values()]
        files = len(list(Path(folder).iterdir()))
    print(f"{count:12,}" + "".join(f"{each:12.1f}" for each in seconds) + f"{files:12}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[60, 600, 1500])
    counts = parser.parse_args().counts
    print("".join(f"{name:>12}" for name in ["repositories", *STEPS, "files"]))
    for count in counts:
        measure(count)
