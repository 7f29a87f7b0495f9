"""`doctor` has Slack validate each kind of message."""

from pathlib import Path

import pytest

from bot import PrecedentError, Settings
from bot.slack.connect.client import sign_in
from bot.slack.validation import check_messages
from tests.support.slack import nodes, words


def test_every_kind_of_block_is_validated_and_nothing_is_posted_or_left(slack):
    assert check_messages(sign_in(Settings())) == f"Slack accepts {len(slack.validated)} kinds"
    types = {node.get("type") for node in nodes(slack.validated)}
    assert {"home", "header", "actions", "section", "context", "divider", "user"} <= types
    assert {"rich_text_quote", "rich_text_preformatted", "link"} <= types
    shown = words(slack.validated)
    for sign in ("Written in", "make lint", "Old advice", "1 outdated", "the rule, marked by"):
        assert sign in shown
    assert shown.count("Copy this into a review") == 2
    assert "pay.py" in shown and not slack.posts and not list(Path().iterdir())


def test_a_refused_kind_is_named_and_a_slack_that_cannot_validate_is_only_a_warning(slack):
    slack.refused_types = {"header"}
    with pytest.raises(PrecedentError, match=r"refuses App Home \(/0/type: unsupported type\)\."):
        check_messages(sign_in(Settings()))
    slack.faults["blocks.validate"] = [404]
    assert check_messages(sign_in(Settings())).startswith("WARNING")
