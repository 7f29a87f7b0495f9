"""Slack's markup."""

import pytest

from bot.slack.listeners import typed_text


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ("<@UBOT>: vector&lt;int&gt; &amp;amp;", "vector<int> &amp;"),
        ("in <http://setup.py|setup.py>", "in setup.py"),
        (
            "<https://example.org/a/b/pull/1|example.org/a/b/pull/1>",
            "https://example.org/a/b/pull/1",
        ),
        ("from <@U2|ana> in <#C1|dev>", "from @U2 in #dev"),
        ("<@UBOT> ```@@ -1 +1 @@\n  kept\n-\tgone```", "```@@ -1 +1 @@\n  kept\n-\tgone```"),
    ],
)
def test_slack_markup_is_undone(sent, typed):
    assert typed_text(sent, "UBOT") == typed
