"""Slack's markup."""

import pytest

from bot.slack.incoming import sent_text, typed_text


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


def section(text, kind="mrkdwn"):
    return {"type": "section", "text": {"type": kind, "text": text}}


BUTTONS = {"type": "actions", "elements": [{"type": "button", "text": {"text": "Merge"}}]}
RICH = {"type": "rich_text_section", "elements": [{"type": "text", "text": "Use <T> & retry"}]}


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        ({"text": "Retry?", "attachments": [{"text": "An unfurled page"}]}, "Retry?"),
        (
            {"text": "", "blocks": [section("Retry <https://a.example|once>"), BUTTONS]},
            "Retry once",
        ),
        ({"blocks": [{"type": "rich_text", "elements": [RICH]}]}, "Use <T> & retry"),
        ({"attachments": [{"title": "Retry", "text": "Once.", "fallback": "No"}]}, "Retry\nOnce."),
        ({"attachments": [{"blocks": [section("a < b", "plain_text")]}]}, "a < b"),
        ({"text": " ", "attachments": [{"fallback": "Retry once"}]}, "Retry once"),
        ({"files": [{"title": "shot.png"}]}, ""),
    ],
)
def test_a_bots_words_are_read_from_its_blocks_or_attachments(message, typed):
    assert typed_text(sent_text(message), "UBOT") == typed
