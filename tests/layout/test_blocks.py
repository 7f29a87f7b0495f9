"""How Slack draws a layout."""

import pytest

from bot.chat.messages import ChatPage
from bot.layout.answer import remark_layout, thread_layout
from bot.slack.views import blocks
from tests.layout import made_up
from tests.layout.made_up import SITE
from tests.support.slack import links, nodes, words


def of_type(shown, *types):
    return [node for node in nodes(shown) if node.get("type") in types]


def test_labels_are_linked():
    shown = made_up.in_slack(made_up.full_answer())
    assert links(shown) == {
        "#8": f"{SITE}/8#r1",
        "#9": f"{SITE}/9#r1",
        "#7 Add refunds": f"{SITE}/7#c1",
        "#5 Move retries": f"{SITE}/5",
    }


def test_thread_stands_beside_the_byline():
    excerpt = made_up.excerpt(author="a_b", review_title="R&D", url=f"{SITE}/7?a=1&b=2")
    shown = made_up.in_slack(made_up.answer(excerpt))
    (section,) = of_type(shown, "section")
    assert section["text"]["text"] == f"*a_b* · <{SITE}/7?a=1&amp;b=2|#7 R&amp;D>"
    assert section["text"]["verbatim"]
    assert section["accessory"]["action_id"] == "thread"
    assert not of_type(shown, "actions")


@pytest.mark.parametrize(
    "title", ["*p", "__init__", "`a`", "~x~", "<!here>", "@here", ":+1:", "a|b"]
)
def test_thread_gets_a_row_where_the_byline_would_be_read_as_markup(title):
    shown = made_up.in_slack(made_up.answer(made_up.excerpt(review_title=title)))
    assert not of_type(shown, "mrkdwn")
    assert f"#7 {title}" in links(shown)
    assert shown[-1]["elements"][0]["action_id"] == "thread"


def test_what_is_no_web_address_is_not_linked():
    answer = made_up.answer(made_up.excerpt(url="javascript:alert(1)"))
    shown = made_up.in_slack(answer)
    assert "#7 Add refunds" in words(shown)
    assert not links(shown)


def test_a_threads_code_is_cut_but_for_the_commented_line():
    thread = made_up.thread(["Why?"], focus=0)
    thread.excerpts[0].code = "\n".join(f"{number:x}" * 100 for number in range(12))
    shown = blocks.page_post(ChatPage(thread_layout(thread, thread.excerpts[0]), "")).blocks
    lines = words(of_type(shown, "rich_text_preformatted")).split("\n")
    assert lines == [f"{number:x}" * 79 + "…" for number in range(4, 11)] + ["b" * 100]


def test_a_long_thread_keeps_the_turns_around_its_focus():
    thread = made_up.thread([f"Turn {number}." for number in range(60)], focus=55)
    shown = blocks.page_post(ChatPage(thread_layout(thread, thread.excerpts[55]), "")).blocks
    quotes = [words(quote) for quote in of_type(shown, "rich_text_quote")]
    assert quotes == [f"Turn {number}." for number in range(20, 60)]
    assert "20 did not fit: follow the link." in words(shown)
    assert len(shown) <= 50


def test_a_long_answer_keeps_its_first_excerpts():
    excerpts = [made_up.excerpt(number, text=f"Point {number}.") for number in range(27)]
    shown = made_up.in_slack(made_up.answer(*excerpts))
    quotes = [words(quote) for quote in of_type(shown, "rich_text_quote")]
    assert quotes == [f"Point {number}." for number in range(20)]
    assert "7 more did not fit." in words(shown)
    assert len(shown) <= 50


def test_a_shared_remark_names_who_shared_it():
    thread = made_up.thread(["Why?", "Because."], focus=1)
    page = ChatPage(remark_layout(thread, thread.excerpts[1]), "", shared_by="U1")
    shown = blocks.page_post(page).blocks
    assert of_type(shown, "user") == [{"type": "user", "user_id": "U1"}]
    assert words(shown) == "Shared by ana · #7 Add refundsBecause.charge(card)"


def test_a_notification_is_escaped_and_its_block_is_not():
    message = blocks.plain_post("<!channel> & 'co'")
    assert message.notification == "&lt;!channel&gt; &amp; 'co'"
    assert words(message.blocks) == "<!channel> & 'co'"


def test_a_description_has_no_thread_button():
    description = made_up.excerpt(id=f"{SITE}/7", url=f"{SITE}/7", review_url=f"{SITE}/7")
    shown = made_up.in_slack(made_up.answer(description, made_up.excerpt(2)))
    (button,) = of_type(shown, "button")
    assert "c2" in button["value"]
