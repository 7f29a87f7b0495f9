"""A conversation with no Slack in it."""

import io
import re
from pathlib import Path

import pytest

from bot import Chat, ChatMessage, Viewer
from bot.answers.query import parse
from tests.support import fill, record

MANUAL = Path(__file__).parents[2] / "docs" / "chat.md"
POINTS = ["expires", "hides rows", "has no bound", "ignores locales", "leaks"]
MEMBER = Viewer(channels={"CSECRET"})


@pytest.fixture
def chat(kb):
    remarks = [
        record(f"This cache {point}.", author=f"dev{n}", created_at=f"202{n}-02-01")
        for n, point in enumerate(POINTS)
    ]
    fill(kb, *remarks, record("Seal the cache of keys.", author="spy", project="acme/vault"))
    kb.restrict("acme/vault", "CSECRET")
    return Chat(kb)


def say(chat, text, viewer=MEMBER, channel="CGENERAL", **fields):
    return chat.reply(ChatMessage(text, "ana", channel, **fields), viewer)


def click(chat, page, label, *arguments, **fields):
    button = next(button for button in page.buttons if button.label == label)
    return say(chat, button.value, *arguments, button=button.action, **fields)


def test_the_manuals_bot_answers_follows_up_and_takes_clicks(chat, monkeypatch, capsys):
    (code,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len(code.splitlines()) < 40
    typed = "cache\n[4]\nthanks\nonly from dev1\n[1]\n[1]\nseal keys\n"
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    exec(code, {})
    first, more, narrowed, thread, copied, hidden, _ = re.split(
        r"(?m)^(?:\[1\] .*|(?<=```\n))\n", capsys.readouterr().out
    )
    assert [page.count("> This cache") for page in (first, more, narrowed, thread)] == [3, 2, 1, 1]
    assert "](https://" in first
    assert "```\n> This cache hides rows." in copied
    assert "I found nothing" in hidden


def test_each_message_is_parsed_at_most_once(chat, monkeypatch):
    parsed, parse_question = [], parse.parse_question

    def counting(text, *rest):
        parsed.append(text)
        return parse_question(text, *rest)

    monkeypatch.setattr(parse, "parse_question", counting)
    say(chat, "default api")
    page = say(chat, "cache before 2024")
    pages = [click(chat, page, "More"), click(chat, page, "Search everywhere")]
    pages += [say(chat, text) for text in ("anything newer?", "only from dev4", "why?")]
    assert all("This cache" in page.markdown() for page in pages)
    assert parsed == ["cache before 2024", "only from dev4"]


@pytest.mark.parametrize("viewer", [MEMBER, Viewer.operator()])
def test_an_open_page_has_only_what_its_channel_may_see(chat, viewer):
    assert "Seal" in say(chat, "seal keys", viewer).markdown()
    assert "Seal" in say(chat, "seal keys", viewer, "CSECRET", is_open=True).markdown()
    assert "Seal" not in say(chat, "seal keys", viewer, is_open=True).markdown()
    assert "Seal" not in say(chat, "seal keys", Viewer(), "CSECRET", is_open=True).markdown()


def test_only_share_makes_an_open_page_and_only_where_it_is_let(chat):
    page = say(chat, "cache", Viewer(), can_share=True)
    assert not click(chat, page, "More", Viewer(), is_open=True).is_open
    refusal = click(chat, page, "Share", Viewer())
    assert (refusal.is_open, refusal.outcome) == (False, "declined")
    shared = click(chat, page, "Share", Viewer(), is_open=True)
    assert (shared.is_open, shared.shared_by, shared.markdown()) == (True, "ana", page.markdown())


def test_bad_input_gets_a_page_that_says_why(chat):
    assert "at most" in say(chat, "cache " * 2000).markdown()
    assert "ask again" in say(chat, "v2|[]", button="later").markdown()
    assert "This cache" in say(chat, "cache \ud800").markdown()


def test_home_has_advice_only_where_some_recurs(chat, kb):
    headings = ["What I know", "How to ask", "What reviewers keep saying"]
    assert list(chat.home(Viewer())) == headings[:2]
    kb.mark(kb.ask("locales").excerpts[0].id, "rule", by="mia")
    pages = chat.home(Viewer())
    assert list(pages) == headings
    assert "ignores locales" in pages[headings[2]].markdown()


def test_a_thread_has_no_button_that_the_asker_cannot_use(chat):
    say(chat, "cache")
    assert [button.label for button in say(chat, "why?").buttons] == ["Copy as Markdown"]


def test_a_long_question_keeps_its_count_behind_its_buttons(chat):
    shown = say(chat, "top 2 comments on " + "cache " * 180, Viewer(), can_share=True)
    assert shown.outcome == "2 excerpts"
    assert click(chat, shown, "More", Viewer()).outcome == "2 excerpts"
    assert click(chat, shown, "Share", Viewer(), is_open=True).outcome == "shared"
