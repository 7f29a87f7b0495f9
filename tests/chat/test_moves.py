"""Follow-ups in people's own words, the asker's own feedback, and requests that are no search."""

import pytest

from bot import Chat, ChatMessage, Viewer
from bot.ml.embedder import Embedder
from bot.ml.moves import move_of
from bot.settings import DEFAULT_MODEL
from tests.support import fill, record

# What the manual shows, and what must never be taken for a follow-up.
MOVES = {
    "more": ["more", "anything else?"],
    "why": ["why?", "ok so what should I do instead"],
    "newer": ["anything newer?"],
    "older": ["anything older?"],
    "current": ["is that still true?", "still true?"],
    "example": ["can you give me an example", "an example?"],
    "narrower": ["only from ana", "what about in tests?", "no, I meant the commit message"],
    "who": ["who should I ask about this?"],
    "thanks": ["thanks, that helped!"],
    "summary": ["tldr?"],
    "mine": ["What feedback have I had?"],
    "request": ["remind me when someone comments on src/app.py"],
    "new": [
        *("help", "hi", "which repos do you know", "what are the rules?", "top 10", "from:ana"),
        *("what do reviewers keep saying?", "why was api#512 closed?", "who knows about caching?"),
        *("remind me what we said about retries", "why Decimal?", '"more"', "`continue`", "??"),
        *("what was said about src/c.py?", "TODO", "with", "question"),
        'my reviewer wrote "this leaks", so can you tell me how to fix my code',
        *("to:ana", "cache sort:latest", "src/api", "D912", "merge commits", "error messages"),
    ],
}


def wrong_moves(embedder):
    found = {(text, move): move_of(text, embedder) for move in MOVES for text in MOVES[move]}
    return {text: got for (text, move), got in found.items() if got != move}


def test_moves_are_told_by_words_alone():
    assert not wrong_moves(None)


@pytest.mark.slow
def test_moves_are_told_with_the_sentence_model():
    assert not wrong_moves(Embedder(DEFAULT_MODEL))


@pytest.fixture
def say(kb):
    def remark(body, year, **fields):
        return record(body, created_at=f"{year}-02-01", **{"review_author": "bo"} | fields)

    fill(
        kb,
        remark("Quotes: we only use single quotes, never double quotes.", 2015, author="ana"),
        remark("Single quotes please, these quotes are wrong.", 2016, path="src/a.py"),
        remark("Mind the quotes:\n\n```\nname = 'x'\n```", 2017, author="tess", path="web/a.ts"),
        remark("Fix the quotes in the commit message.", 2018, review_author="newbie"),
        remark("The formatter now picks the quotes for us.", 2024, review_title="Adopt black"),
        remark("Close the socket when it times out.", 2024, review_author="newbie"),
    )
    chat = Chat(kb, names_of=lambda user: [user])

    def say(text, user="ana", **fields):
        page = chat.reply(ChatMessage(text, user, "DM", **fields), Viewer())
        page.quotes = [line for line in page.markdown().split("\n") if line.startswith(">")]
        return page

    return say


def test_still_true_gets_the_latest_word_from_anybody(say):
    say("quotes from:ana")
    page = say("is that still true?")
    assert ["formatter" in page.quotes[0], "commit message" in page.quotes[1]] == [True, True]
    assert "we only use single" in say("any others?").markdown()


def test_an_example_is_a_remark_with_code_and_the_next_answer_is_whole_again(say):
    say("quotes")
    page = say("can you give me an example")
    assert ("name = 'x'" in page.markdown(), page.outcome) == (True, "1 excerpt")
    assert say("only since 2016").outcome == "3 excerpts"


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("no thats not what i meant, i mean the commit message", "commit message"),
        ("just what tess said", "Mind the"),
        ("only tess's comments", "Mind the"),
        ("python only", "Single"),
        ("I meant typescript, not python", "Mind the"),
        ("just 2018", "commit message"),
        ("path:web", "Mind the"),
    ],
)
def test_a_narrower_wish_keeps_the_subject(say, text, found):
    say("quotes")
    page = say(text)
    assert found in page.quotes[0]
    assert page.markdown().startswith("quotes")


def test_what_cannot_be_done_is_said_and_keeps_the_subject(say):
    assert "no earlier answer" in say("is that still true?").markdown()
    say("quotes")
    assert "cannot leave anything out" in say("leave out the tests").markdown()
    assert "no reviewer called zed" in say("just what zed said").markdown()
    assert "I only search" in say("remind me when someone comments on src/a.py").markdown()
    assert say("ok cool, will fix my PR").outcome == "small talk"
    assert say("ok so what should I do instead").outcome == "thread"
    assert "do not sum up" in say("tldr?").markdown()


def test_the_asker_gets_the_feedback_on_their_own_changes(say, kb):
    assert len(say("What feedback have I had?", "newbie").quotes) == 2
    (quote,) = say("what feedback did I get about sockets?", "newbie").quotes
    assert "Close the" in quote
    assert "i am HANDLE" in say("What feedback have I had?", "stranger").markdown()
    assert "to:HANDLE" in kb.ask("What feedback have I had?").summary
    assert kb.ask("to:nobody").notice == "I know no change by nobody."


def test_an_answer_is_copied_as_it_was_shown(say, kb, run):
    page = say("socket")
    (button,) = [each for each in page.buttons if each.label == "Copy as Markdown"]
    copied = say(button.value, button=button.action).to_copy
    assert copied.startswith("> Close the socket when it times out.\n>\n> — ")
    assert run("ask", "socket", "--markdown").out == f"{copied}\n"
    kb.forget(comment=kb.ask("socket").excerpts[0].id)
    assert "has changed" in say(button.value, button=button.action).markdown()
