"""A forge is one folder and one line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bot
from bot.forges import CONNECTORS
from bot.settings import Settings
from tests.support.diffs import diff
from tests.support.forges import server

ADVICE = "Close the socket when the request times out."
# What a user of the new forge does. It runs in a process of its own, on the copy.
USE = """
import json, sys
from bot import Precedent, Settings, links
loaded = sorted(name for name in sys.modules if ".forges." in name or name == "httpx2")
url = sys.argv[1]
with Precedent(create=True, settings=Settings(anvil_url=url, anvil_token="made-up")) as kb:
    errors = [report.error for report in kb.sync("ssh://git@127.0.0.1:2299/tools.git")]
    errors += [report.error for report in kb.sync(url + "/tools/proposal/P2#say3")]
    print(json.dumps({
        "loaded": loaded,
        "errors": errors,
        "comments": kb.status().comments,
        "quoted": [(each.project, each.review, each.url) for each in kb.ask("socket").excerpts],
        "checked": kb.check(url + "/tools/proposal/P2/files").subject,
        "anchor": links.own_anchor(url + "/tools/proposal/P1#say1"),
    }))
"""


def anvil(request, requests):
    if request.form["token"] != "made-up":
        return 401, {}, {}
    if request.path == "/repository":
        return {"id": 9}
    if request.path == "/diff":
        return {"text": diff()}
    if request.form.get("after") != "second-page":
        said = {"say1": ["ana", ADVICE], "say2": ["bellows", "A socket leaks, says the analyser."]}
        return {"items": [{"id": 1, "title": "Retry", "said": said}], "next": "second-page"}
    is_deleted = sum(each.form.get("after") == "second-page" for each in requests) > 1
    said = {} if is_deleted else {"say3": ["ana", "This socket needs a name."]}
    return {"items": [{"id": 2, "title": "Rename", "said": said}], "next": None}


@pytest.mark.slow
def test_a_new_forge_needs_no_edit_outside_its_folder_but_one_line():
    forges = shutil.copytree(Path(bot.__file__).parent, Path("bot")) / "forges"
    shutil.copytree(Path(__file__).with_name("anvil"), forges / "anvil")
    listed = forges / "__init__.py"
    listed.write_text(listed.read_text().replace('    "azure",\n', '    "azure",\n    "anvil",\n'))
    with server(lambda request: anvil(request, running.requests)) as running:
        command = [sys.executable, "-c", USE, running.url]
        env = os.environ | {"PYTHONPATH": "."}
        done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True)
    seen = json.loads(done.stdout)
    # Until a server is asked, only each folder's `__init__` and `kind` are loaded.
    kinds = [path.name for path in forges.iterdir() if (path / "__init__.py").exists()]
    assert [name.rpartition(".")[2] for name in seen.pop("loaded")] == sorted([*kinds, "kind"])
    assert seen == {
        "errors": [None, None],
        "comments": 2,
        "quoted": [["tools", "P1", f"{running.url}/tools/proposal/P1#say1"]],
        "checked": "1 file",
        "anchor": "#say1",
    }


@pytest.mark.parametrize("connector", CONNECTORS, ids=lambda connector: connector.url_setting)
def test_no_secret_of_a_forge_goes_to_an_address_that_was_set_elsewhere(connector, monkeypatch):
    secrets = {name for name, form in connector.credentials.values() if form != "text"}
    for name in secrets:
        monkeypatch.setenv(name, "made-up")
    settings = Settings(**{connector.url_setting.lower(): "http://127.0.0.1:8"})
    assert settings.withheld().keys() == secrets
