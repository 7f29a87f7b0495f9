"""How the terminal draws a layout, and progress."""

from bot.cli import terminal
from bot.layout.answer import help_layout
from tests.layout import made_up
from tests.layout.made_up import SITE


def drawn(capsys, answer):
    terminal.show_answer(answer)
    return capsys.readouterr().out.splitlines()


def test_an_answer_is_printed_with_addresses_and_ids(capsys):
    assert drawn(capsys, made_up.full_answer()) == [
        "retry",
        "9 remarks",
        "I read a word anew.",
        "",
        "ana · Mar 2020 · newest",
        "  Answering tobin: Is a loop fine?",
        "  > Don't retry here.",
        "  │ + for attempt in range(3):",
        "  ↳ tobin (author): Removed.",
        "  ↳ 2 more, then lena, last: Good.",
        "  Also in 2 other reviews, by 1 person, 2020",
        f"    {SITE}/8#r1",
        f"    {SITE}/9#r1",
        "  words 0.50",
        "  #7 Add refunds · merged · src/pay.py:88",
        f"  {SITE}/7#c1  (id c1)",
        "",
        "A change on this subject:",
        f"  #5 Move retries · merged Mar 2020 · {SITE}/5",
        "",
        "Synced 2 days ago",
    ]


def test_a_turn_has_its_address_once(capsys):
    assert drawn(capsys, made_up.thread(["Why?"], focus=0))[-3:] == [
        "ana ← this remark",
        "  > Why?",
        f"  {SITE}/7#c0  (id c0)",
    ]


def test_words_are_wrapped_but_an_address_stays_whole(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    address = "https://example.org/" + "long/" * 20
    text = f"Please read all of this first {address} and [the guide](https://example.org/g)."
    lines = drawn(capsys, made_up.answer(made_up.excerpt(text=text)))
    assert [line for line in lines if line.startswith("  > ")] == [
        "  > Please read all of this",
        "  > first",
        f"  > {address}",
        "  > and the guide",
        "  > (https://example.org/g).",
    ]


def test_a_name_cannot_forge_a_line_or_a_style(capsys):
    excerpt = made_up.excerpt(author="[red]eve\n  > Ship it :smile:")
    assert "[red]eve   > Ship it :smile:" in drawn(capsys, made_up.answer(excerpt))


def test_a_terminal_gets_styles(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    lines = drawn(capsys, made_up.answer(made_up.excerpt()))
    assert lines[0] == "\x1b[1mretry\x1b[0m"
    assert "  > Don't \x1b[1mretry\x1b[0m here." in lines
    assert "  \x1b[2m#7 Add refunds\x1b[0m" in lines


def test_the_help_can_be_printed(capsys):
    terminal.draw(help_layout("Ask so:", examples=["who knows about caching?"]))
    assert "• who knows about caching?\n" in capsys.readouterr().out


def test_a_log_gets_a_line_for_each_tenth_of_long_work_only(capsys):
    with terminal.progress() as progress:
        progress.step("Short", 5, 5)
        for done in range(1, 101):
            progress.step("Long", done, 100)
        for done in (999, 1000, 1001):
            progress.step("Open-ended", done)
    tenths = [f"Long: {percent}%" for percent in range(10, 101, 10)]
    assert capsys.readouterr().err.splitlines() == [*tenths, "Open-ended: 1,000"]


def test_a_description_has_its_address_and_no_id(capsys):
    description = made_up.excerpt(id=f"{SITE}/7", url=f"{SITE}/7", review_url=f"{SITE}/7")
    shown = "\n".join(drawn(capsys, made_up.answer(description)))
    assert f"{SITE}/7" in shown
    assert "(id " not in shown


def test_one_repeat_in_the_same_review_is_once(capsys):
    excerpt = made_up.excerpt(repeats=[made_up.repeat(7, 2)])
    assert "  Repeated once in this review" in drawn(capsys, made_up.answer(excerpt))
