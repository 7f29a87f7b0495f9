"""A real Gitea on loopback. `.ci/run` installs the program."""

import base64
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import pytest

from tests.support import ROOT, free_port, until

# The git that came with it lies beside it.
SEARCH_PATH = f"{ROOT / '.venv/gitea/bin'}{os.pathsep}{os.environ['PATH']}"
PROGRAM = shutil.which("gitea", path=SEARCH_PATH)
PASSWORD = "made-up-password"
CONFIG = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[api]
MAX_RESPONSE_ITEMS = 3
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[actions]
ENABLED = false
[mirror]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = warn
"""

needs_gitea = pytest.mark.skipif(not PROGRAM, reason="gitea is not installed; see .ci/run")


class Gitea:
    """Ana is its admin, and Ben reviews."""

    def __init__(self, url):
        self.url = url
        # Plain HTTP needs no certificates, and loading them is slow.
        self.client = httpx2.Client(base_url=f"{url}/api/v1", timeout=60, verify=False)

    def send(self, user, method, path, **fields):
        reply = self.client.request(method, path, json=fields, auth=(user, PASSWORD))
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def token(self, user, *scopes):
        name = os.urandom(4).hex()
        return self.send(user, "POST", f"/users/{user}/tokens", name=name, scopes=scopes)["sha1"]

    def commit(self, repository, files, **branches):
        added = [
            {
                "operation": "create",
                "path": path,
                "content": base64.b64encode(text.encode()).decode(),
            }
            for path, text in files.items()
        ]
        return self.send("ana", "POST", f"/repos/{repository}/contents", files=added, **branches)

    def is_up(self):
        with suppress(httpx2.TransportError):
            return self.client.get("/version").is_success


@contextmanager
def running_gitea(folder):
    port = free_port()
    config = Path(folder, "app.ini")
    config.write_text(CONFIG.format(port=port))
    command = [PROGRAM, "--work-path", folder, "--config", config]
    with Path(folder, "gitea.log").open("w") as log:
        options = {"env": os.environ | {"PATH": SEARCH_PATH}, "stdout": log, "stderr": log}
        process = subprocess.Popen([*command, "web"], **options)
        gitea = Gitea(f"http://127.0.0.1:{port}")
        try:
            until(lambda: process.poll() is not None or gitea.is_up())
            assert process.poll() is None, Path(log.name).read_text()
            for user, flags in {"ana": ["--admin"], "ben": []}.items():
                flags += ["--username", user, "--email", f"{user}@example.org"]
                flags += ["--password", PASSWORD, "--must-change-password=false"]
                subprocess.run([*command, "admin", "user", "create", *flags], check=True, **options)
            yield gitea
        finally:
            gitea.client.close()
            process.kill()
            process.wait()
