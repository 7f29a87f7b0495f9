"""What each kind of answer shows, and in what order."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.layout.answer import answer_layout, brief_layout, check_layout, help_layout, remark_layout
from bot.layout.elements import Code, InlineQuote, Label, Line, Quote, Role
from bot.layout.labels import UNSURE
from tests.layout import made_up


def part_words(part):
    if isinstance(part, Label):
        return part.text
    if isinstance(part, InlineQuote):
        return "".join(span.text for span in part.spans)
    return part.separator + ", ".join(label.text for label in part.labels)


def words(elements):
    shown = []
    for element in elements:
        if isinstance(element, Line):
            shown.append("".join(map(part_words, element.parts)))
        elif isinstance(element, Code):
            shown.append("code: " + "\n".join(element.lines))
        else:
            shown += ["> " + part_words(InlineQuote(block.spans)) for block in element.blocks]
    return shown


def full_layout(answer, **options):
    return answer_layout(answer, in_full=True, **options)


@pytest.mark.parametrize("kind", ["search", "author", "path", "review", "recurring"])
def test_an_answer_shows_its_subject_excerpts_changes_and_last_sync(kind):
    answer = made_up.full_answer()
    answer.kind = kind
    layout = full_layout(answer)
    (section,) = layout.body
    (changes,) = layout.related
    assert layout.title == "1 excerpt from past reviews"
    assert words(layout.header) == ["retry", "9 remarks", "I read a word anew."]
    assert section.citation is answer.excerpts[0]
    assert words(section.elements) == [
        "ana · Mar 2020 · newest",
        "Answering tobin: Is a loop fine?",
        "> Don't retry here.",
        "code: + for attempt in range(3):",
        "↳ tobin (author): Removed.",
        "↳ 2 more, then lena, last: Good.",
        "Also in 2 other reviews, by 1 person, 2020: #8, #9",
        "#7 Add refunds · merged · src/pay.py:88",
    ]
    assert words(changes.elements) == [
        "A change on this subject:",
        "#5 Move retries · merged Mar 2020",
    ]
    assert words(layout.footer) == ["Synced 2 days ago"]


def test_what_is_unknown_is_left_out():
    bare = made_up.excerpt(author=None, review=None, review_title=None, code=" \n")
    layout = full_layout(made_up.answer(bare))
    assert words(layout.body[0].elements) == ["unknown", "> Don't retry here.", "review"]
    assert (layout.related, layout.footer) == ([], [])


def test_the_words_asked_for_are_marked():
    (section,) = full_layout(made_up.answer(made_up.excerpt())).body
    (quote,) = [element for element in section.elements if isinstance(element, Quote)]
    assert [span.text for span in quote.blocks[0].spans if span.is_highlighted] == ["retry"]


def test_a_quoted_remark_says_so_under_its_theme_and_is_dated_once():
    old = datetime.now(UTC) - timedelta(days=5 * 366)
    excerpt = made_up.excerpt(created_at=old, quoted=True, theme="retry loop")
    (section,) = full_layout(made_up.answer(excerpt, kind="recurring")).body
    assert words(section.elements)[:2] == [
        "retry loop",
        f"ana · {old:%b %Y} · as quoted by another",
    ]


def test_repeats_in_the_same_review_are_counted_and_not_linked():
    excerpt = made_up.excerpt(repeats=[made_up.repeat(7), made_up.repeat(7, 2)])
    (section,) = full_layout(made_up.answer(excerpt)).body
    assert "Repeated 2 times in this review" in words(section.elements)


def test_the_project_is_named_where_there_are_several():
    answer = made_up.answer(made_up.excerpt(), projects=["acme/api", "acme/web"])
    assert words(full_layout(answer).body[0].elements)[-1] == "#7 Add refunds · acme/api"


def test_signals_are_shown_only_on_request():
    answer = made_up.full_answer()
    assert "words 0.50" not in words(full_layout(answer).body[0].elements)
    assert "words 0.50" in words(full_layout(answer, explains=True).body[0].elements)


def test_a_path_answer_lists_who_reviews_it():
    answer = made_up.answer(made_up.excerpt(), kind="path", people=[made_up.person()])
    layout = full_layout(answer)
    assert words(layout.body[0].elements)[0] == "ana"
    assert words(layout.related[0].elements) == [
        "Who reviews it now:",
        "ana · 12 reviews, last seen Jun 2021",
    ]


def test_a_who_answer_puts_each_person_above_their_remark():
    people = [made_up.person("lena"), made_up.person("ana")]
    answer = made_up.answer(made_up.excerpt(created_at=made_up.MARCH), kind="who", people=people)
    layout = full_layout(answer)
    assert words(layout.body[0].elements) == [
        "ana · 12 reviews, last seen Jun 2021",
        "> Don't retry here.",
        "#7 Add refunds · Mar 2020",
    ]
    assert layout.related == []


def test_nothing_found_has_no_subject_but_keeps_its_notice_and_changes():
    answer = made_up.answer(summary="Nothing.", notice="Why.", changes=[made_up.change()] * 2)
    layout = full_layout(answer)
    assert (layout.title, layout.body) == ("I found nothing", [])
    assert words(layout.header) == ["Nothing.", "Why."]
    assert words(layout.related[0].elements)[0] == "Changes on this subject:"


def test_a_thread_shows_its_code_once_and_points_at_the_remark():
    layout = full_layout(made_up.thread(["Why?", "Because."], focus=1))
    assert words(layout.header) == ["#7 Add refunds", "code: charge(card)", "A thread"]
    assert [words(turn.elements) for turn in layout.body] == [
        ["ana · link", "> Why?"],
        ["ana · link ← this remark", "> Because."],
    ]
    assert [turn.is_focus for turn in layout.body] == [False, True]


def test_a_shared_remark_has_the_threads_code_and_no_other_turn():
    thread = made_up.thread(["Why?", "Because."], focus=1)
    (section,) = remark_layout(thread, thread.excerpts[1]).body
    assert words(section.elements) == ["ana · #7 Add refunds", "> Because.", "code: charge(card)"]
    assert thread.excerpts[1].code is None


def test_the_brief_form_has_two_lines_for_each_remark():
    layout = brief_layout(made_up.full_answer())
    assert (layout.header, layout.related, layout.footer) == ([], [], [])
    assert words(layout.body[0].elements) == [
        "ana · Mar 2020 · newest · #7 · discussed further · also in 2 other reviews",
        "> Don't retry here.",
    ]


def test_the_help_lists_the_examples_or_else_patterns():
    layout = help_layout("Ask so:", "Then go on.", ["who knows about refunds?"])
    opening, example, narrowing = words(layout.header)
    assert opening.endswith("Ask so:")
    assert example == "• who knows about refunds?"
    assert "from:NAME" in narrowing
    assert [line.role for line in layout.footer] == [Role.FOOTNOTE]
    assert "• who knows about SUBJECT?" in words(help_layout("Ask so:").header)
    assert help_layout("Ask so:").footer == []


def test_chat_shows_its_summary_and_examples_only_when_help_was_asked_for():
    thanks = made_up.answer(kind="chat", subject="thanks", summary="Any time.")
    asked = made_up.answer(kind="chat", subject="help", summary="Try:")
    assert words(answer_layout(thanks, examples=["#7"]).header) == ["Any time."]
    assert words(answer_layout(asked, examples=["#7"]).header)[:2] == ["Try:", "• #7"]


def test_a_check_has_its_own_layout():
    answer = made_up.answer(made_up.excerpt(), kind="check")
    assert answer_layout(answer) == check_layout(answer)


def all_words(layout):
    elements = [element for section in layout.body for element in section.elements]
    return "\n".join(words(layout.header + elements + layout.footer))


@pytest.mark.parametrize("view", [answer_layout, full_layout, brief_layout])
@pytest.mark.parametrize("kind", ["search", "who", "recurring", "thread"])
def test_every_view_says_once_that_it_is_unsure(view, kind):
    answer = made_up.answer(made_up.excerpt(1), made_up.excerpt(2), kind=kind, notice="x" * 900)
    assert UNSURE not in all_words(view(answer))
    answer.confident = False
    assert all_words(view(answer)).count(UNSURE) == 1


@pytest.mark.parametrize("view", [answer_layout, full_layout, brief_layout])
@pytest.mark.parametrize("kind", ["search", "who", "thread"])
def test_every_view_labels_what_was_marked(view, kind):
    marked = {"marked_at": made_up.MARCH, "standing": "rule"}
    answer = made_up.answer(
        made_up.excerpt(1, marked_by="lena", **marked),
        made_up.excerpt(2, marked_by="<@U024BE7LH>", **marked),
        made_up.excerpt(3, standing="outdated"),
        kind=kind,
        people=[made_up.person()],
    )
    shown = all_words(view(answer))
    assert "the rule, marked by lena in Mar 2020" in shown
    assert "the rule, marked by Slack user U024BE7LH in Mar 2020" in shown
    assert shown.count("marked outdated") == 1


def test_code_in_full_loses_the_bare_brackets_around_it():
    excerpt = made_up.excerpt(code="     }\n }\n+close(fd);\n+}")
    assert "code: + close(fd);" in words(full_layout(made_up.answer(excerpt)).body[0].elements)
