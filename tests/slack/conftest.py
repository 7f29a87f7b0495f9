import os
import re
from contextlib import closing
from unittest import mock

import pytest

from tests.support.slack import Slack

_NETWORK = re.compile("_PROXY|^SSL_CERT_", re.IGNORECASE)


@pytest.fixture(autouse=True)
def no_proxy():
    """Starts each test with no proxy or certificate to load, and undoes what the bot exports."""
    kept = {name: value for name, value in os.environ.items() if not _NETWORK.search(name)}
    with mock.patch.dict(os.environ, kept, clear=True):
        yield


@pytest.fixture
def slack(monkeypatch):
    """A Slack that the settings point at, with no bot connected."""
    with closing(Slack()) as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running
