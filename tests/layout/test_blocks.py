"""How Slack draws a layout."""

from bot.slack import blocks, buttons
from tests.layout import made_up
from tests.layout.made_up import SITE
from tests.support.slack import nodes


def of_type(shown, *types):
    return [node for node in nodes(shown) if node.get("type") in types]


def words(shown):
    return "".join(node["text"] for node in of_type(shown, "text", "link", "plain_text"))


def test_an_answer_has_a_block_and_a_button_for_each_excerpt():
    answer = made_up.full_answer()
    shown = blocks.answer_message(answer, {buttons.MORE: "next"}).blocks
    header = ["rich_text", "context", "rich_text"]
    excerpt = ["divider", "rich_text", "actions"]
    closing = ["divider", "rich_text", "actions", "context"]
    assert [block["type"] for block in shown] == header + excerpt + closing
    assert [button["value"] for button in of_type(shown, "button")] == [
        buttons.comment_value(answer.excerpts[0]),
        "next",
    ]
    assert [words(container) for container in shown[4]["elements"]] == [
        "ana · Mar 2020 · newest\nAnswering tobin: “Is a loop fine?”",
        "Don't retry here.",
        "+ for attempt in range(3):",
        "↳ tobin (author): “Removed.”\n"
        "↳ 2 more, then lena, last: “Good.”\n"
        "Also in 2 other reviews, by 1 person, 2020: #8, #9\n"
        "#7 Add refunds · merged · pay.py:88",
    ]


def test_labels_are_linked():
    shown = blocks.answer_message(made_up.full_answer(), {}).blocks
    assert {link["text"]: link["url"] for link in of_type(shown, "link")} == {
        "#8": f"{SITE}/8#r1",
        "#9": f"{SITE}/9#r1",
        "#7 Add refunds": f"{SITE}/7#c1",
        "#5 Move retries": f"{SITE}/5",
    }


def test_what_is_no_web_address_is_not_linked():
    answer = made_up.answer(made_up.excerpt(url="javascript:alert(1)"))
    shown = blocks.answer_message(answer, {}).blocks
    assert "#7 Add refunds" in words(shown)
    assert not of_type(shown, "link")


def test_a_threads_code_is_cut_to_its_last_lines_and_to_a_width():
    thread = made_up.thread(["Why?"], focus=0)
    thread.excerpts[0].code = "\n".join(f"{number:x}" * 100 for number in range(12))
    shown = blocks.thread_message(thread, thread.excerpts[0], can_share=False).blocks
    lines = words(of_type(shown, "rich_text_preformatted")).split("\n")
    assert lines == [f"{number:x}" * 79 + "…" for number in range(4, 12)]
    assert not of_type(shown, "button")


def test_a_long_thread_keeps_the_turns_around_its_focus():
    thread = made_up.thread([f"Turn {number}." for number in range(60)], focus=55)
    shown = blocks.thread_message(thread, thread.excerpts[55], can_share=True).blocks
    quotes = [words(quote) for quote in of_type(shown, "rich_text_quote")]
    assert quotes == [f"Turn {number}." for number in range(20, 60)]
    assert "20 did not fit: follow the link." in words(shown)
    assert len(shown) <= 50


def test_a_long_answer_keeps_its_first_excerpts():
    excerpts = [made_up.excerpt(number, text=f"Point {number}.") for number in range(20)]
    shown = blocks.answer_message(made_up.answer(*excerpts), {}).blocks
    quotes = [words(quote) for quote in of_type(shown, "rich_text_quote")]
    assert quotes == [f"Point {number}." for number in range(13)]
    assert "7 more did not fit." in words(shown)
    assert len(shown) <= 50


def test_a_shared_remark_names_who_shared_it():
    thread = made_up.thread(["Why?", "Because."], focus=1)
    shown = blocks.remark_message(thread, thread.excerpts[1], "U1").blocks
    assert of_type(shown, "user") == [{"type": "user", "user_id": "U1"}]
    assert words(shown) == "Shared by anaBecause.charge(card)#7 Add refunds"


def test_home_has_advice_only_where_some_recurs():
    with_advice = blocks.home(["acme/api"], made_up.full_answer())
    without_advice = blocks.home(["acme/api"], made_up.answer())
    headings = ["What I know", "How to ask", "What reviewers keep saying"]
    assert [words(header) for header in of_type(with_advice, "header")] == headings
    assert [words(header) for header in of_type(without_advice, "header")] == headings[:2]
    assert "Don't retry here." in words(with_advice)


def test_a_notification_is_escaped_and_its_block_is_not():
    message = blocks.plain_message("<!channel> & 'co'")
    assert message.notification == "&lt;!channel&gt; &amp; 'co'"
    assert words(message.blocks) == "<!channel> & 'co'"
