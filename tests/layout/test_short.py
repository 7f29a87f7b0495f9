"""An answer in Slack is short, and what is shortened stays verbatim."""

import math
import random

import pytest

from bot.layout.answer import answer_layout
from bot.layout.excerpt import line_that_matters
from bot.layout.shorten import LINE_WIDTH, shortened
from bot.slack.views import rich_text
from bot.text.spans import one_line
from tests.layout import made_up
from tests.layout.test_answer_layout import words

FILLER = "The ledger and the queue both hold a copy of the order. "


def slack_lines(answer):
    """Returns the lines of text that Slack shows, without the rows of buttons."""
    layout = answer_layout(answer)
    elements = [element for section in layout.body for element in section.elements]
    lines = []
    for block in rich_text.draw(layout.header + elements + layout.footer):
        for container in block["elements"]:
            pieces = container.get("elements", [container])
            lines += "".join(piece["text"] for piece in pieces).split("\n")
    return lines


def short(text, width=60):
    return "".join(span.text for span in shortened(one_line(text, ["retri"]), width))


def test_one_remark_is_in_full_and_the_others_have_two_lines():
    answer = made_up.full_answer()
    answer.subject = "`retry`"
    second = {"newest": False, "review_state": "closed"}
    answer.excerpts.append(made_up.full_excerpt().model_copy(update=second))
    assert slack_lines(answer) == [
        "retry · 9 remarks",
        "I read a word anew.",
        "ana · Mar 2020 · newest · #7 Add refunds · merged · pay.py:88",
        "Answering tobin: “Is a loop fine?”",
        "Don't retry here.",
        "+ for attempt in range(3):",
        "↳ tobin (author): “Removed.”",
        "↳ 2 more, then lena, last: “Good.”",
        "Also in 2 other reviews, by 1 person, 2020: #8, #9",
        "ana · Mar 2020 · #7 · closed unmerged · discussed further · also in 2 other reviews",
        "Don't retry here.",
        "A change on this subject: #5 Move retries · merged Mar 2020",
        "Synced 2 days ago",
    ]


def test_who_knows_takes_two_lines_for_each_person():
    remark = made_up.full_excerpt()
    assert slack_lines(made_up.answer(remark, kind="who", people=[made_up.person()]))[1:] == [
        "ana · 12 reviews, last seen Jun 2021 · #7, Mar 2020",
        "Don't retry here.",
    ]


def test_a_theme_leads_the_byline_and_a_paths_reviewers_share_a_line():
    people = [made_up.person("ana"), made_up.person("lena")]
    answer = made_up.answer(made_up.excerpt(theme="Objection"), kind="path", people=people)
    assert slack_lines(answer)[1:] == [
        "Objection · ana · #7 Add refunds",
        "Don't retry here.",
        "Who reviews it now: ana, lena",
    ]


@pytest.mark.parametrize("kind", ["search", "author", "path", "review", "who", "recurring"])
@pytest.mark.parametrize("text", [FILLER * 10, "- a point\n" * 30, "```\n" + "f(x);\n" * 40])
def test_three_long_remarks_leave_room_for_four_rows_of_buttons(kind, text):
    long_reply = made_up.reply("tobin", FILLER * 3)
    long = {"text": text + "\nDo not retry.", "review_title": FILLER * 2, "code": FILLER * 3}
    long |= {"reply": long_reply, "last_word": long_reply, "in_reply_to": long_reply}
    remark = made_up.full_excerpt().model_copy(update=long | {"theme": "retry loop"})
    answer = made_up.full_answer()
    answer.kind, answer.excerpts, answer.confident = kind, [remark] * 3, False
    answer.subject, answer.summary, answer.notice = FILLER * 3, FILLER * 2, FILLER * 9
    answer.changes, answer.people = [made_up.change()] * 3, [made_up.person()] * 3
    lines = slack_lines(answer)
    assert sum(math.ceil(len(line) / LINE_WIDTH) for line in lines) <= 16
    if "```" not in text:
        assert sum("Do not retry." in line for line in lines) == 3


def test_a_shortened_remark_starts_at_the_sentence_with_the_words_asked_for():
    assert short(f"{FILLER * 2}Never, e.g. here, retry a charge. {FILLER}") == (
        "…Never, e.g. here, retry a charge. The ledger and the queue…"
    )
    assert short(f"Do not retry. {FILLER} A retry is bad.").startswith("Do not retry.")
    assert short(FILLER * 2) == FILLER.strip() + "…"


def test_what_is_kept_is_one_stretch_with_a_matching_word():
    chance = random.Random(1)
    for _ in range(200):
        pieces = chance.choices(["a", "order.", "ledger,", "語" * 9, "x" * 70], k=40)
        pieces.insert(chance.randint(0, 40), "retry")
        text = " ".join(pieces)
        kept = short(text)
        assert len(kept) <= 60
        assert kept.strip("…") in text
        assert "retry" in kept


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("+    }\n+  }\n+  flush(queue);", ["code: + flush(queue);"]),
        ("+  close_all(fd);\n+  flush(queue);\n+}", ["code: + close_all(fd);"]),
        ("   }\n });", []),
        (None, []),
    ],
)
def test_the_code_is_the_line_that_matters(code, shown):
    assert (
        words(line_that_matters(made_up.excerpt(text="Is `close_all` safe?", code=code))) == shown
    )


def test_a_long_line_of_code_is_not_cut_before_the_name_discussed():
    code = "total = " + "price + " * 20 + "close_all(fd);"
    (line,) = words(line_that_matters(made_up.excerpt(text="Is close_all safe?", code=code)))
    assert line.startswith("code: …")
    assert line.endswith("close_all(fd);")
