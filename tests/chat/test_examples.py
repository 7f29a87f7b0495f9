"""The help's examples come from what the asker can find."""

from bot import Chat, Viewer
from bot.cli import terminal
from bot.models import Answer
from tests.support import fill, record


def remarks(body, count=3, **fields):
    return [record(f"{body} {ending}", **fields) for ending in ["Thanks.", "", "Ok?"][:count]]


def test_each_example_finds_something_and_names_nothing_hidden(kb):
    lock = "Please release the spin lock before you send the audit event."
    fill(
        kb,
        record(lock, review=7, path="src/pay.py", author="Ana Ruiz"),
        record("Is the spin lock held for the audit event?", path="src/pay.py", author="Ana Ruiz"),
        *remarks("Please rotate the merger keys.", project="acme/hr", author="zed", path="hr/m.py"),
    )
    chat = Chat(kb)
    examples = chat.examples(Viewer().within(["acme/api"]))
    answers = [kb.ask(question, projects=["acme/api"]) for question in examples]
    assert all(answer.excerpts for answer in answers)
    assert [answer.kind for answer in answers] == ["search", "author", "path", "review", "who"]
    assert not any(hidden in str(examples) for hidden in ("merger", "zed", "hr/"))
    assert "what did zed say?" in chat.examples(Viewer())
    assert chat.examples(Viewer().within([])) == []


def test_the_examples_follow_what_is_stored(kb):
    chat = Chat(kb)
    assert chat.examples(Viewer()) == []
    fill(kb, *remarks("Please close the socket.", author="zed"))
    assert "what did zed say?" in chat.examples(Viewer())


def test_the_terminal_lists_them_under_the_help(capsys):
    terminal.show_answer(
        Answer(question="help", kind="chat", subject="help"), ["what did zed say?"]
    )
    assert "• what did zed say?\n" in capsys.readouterr().out


def test_a_turn_of_phrase_is_no_subject(kb):
    things = ["error handling", "error handling", "timeout", "index", "lock"]
    fill(kb, *(record(f"Please make sure that the {each} is tested.") for each in things))
    assert Chat(kb).examples(Viewer())[0] == "what did reviewers say about error handling?"
