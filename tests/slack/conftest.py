import os
from contextlib import closing
from unittest import mock

import pytest

from tests.support.slack import Slack


@pytest.fixture(autouse=True)
def no_proxy():
    """Starts each test without proxy variables, and undoes what the bot exports."""
    kept = {name: value for name, value in os.environ.items() if "_PROXY" not in name.upper()}
    with mock.patch.dict(os.environ, kept, clear=True):
        yield


@pytest.fixture
def slack(monkeypatch):
    """A Slack that the settings point at, with no bot connected."""
    with closing(Slack()) as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running
