import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

import bot
from bot import Precedent
from bot.settings import Settings, load_settings
from tests.lab import command_reference
from tests.support import COMMAND, ROOT, SAMPLE, fill, record


@pytest.mark.slow
def test_the_demo_answers_and_leaves_nothing_behind(model, run):
    result = run("demo")
    assert all(part in result.out for part in ("Don't retry", "made-up", "precedent init"))
    assert not list(Path().iterdir())


def test_an_answer_has_the_promised_json(kb, run):
    kb.ingest(SAMPLE)
    answer = json.loads(run("ask", "retry requests", "--json", "--limit", "1").out)
    (excerpt,) = answer["excerpts"]
    assert answer.keys() >= {"question", "excerpts", "changes", "notice"}
    assert excerpt.keys() >= {
        "id",
        "project",
        "review",
        "review_title",
        "url",
        "author",
        "created_at",
        "path",
        "line",
        "text",
        "code",
    }
    assert excerpt["repeats"][0].keys() >= {"id", "url"}
    assert answer["changes"][0].keys() >= {"project", "review", "title", "url", "state"}


@pytest.mark.slow
def test_questions_on_standard_input_are_answered_as_they_come(kb):
    kb.ingest(SAMPLE)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "ask", "-", "--json"], **pipes) as child:
        for question in ("changelog", "x since:never", "jitter"):
            print(question, file=child.stdin, flush=True)
            assert json.loads(child.stdout.readline())["question"] == question
        print("word " * 13_000, end="", file=child.stdin, flush=True)  # The line has no end yet.
        assert "4,000" in json.loads(child.stdout.readline())["notice"]
    assert child.returncode == 0


def test_a_huge_line_of_input_is_refused_and_the_next_is_answered(kb, run):
    fill(kb, record("Add jitter."))
    out = run("ask", "-", "--json", typed="word " * 100_000 + "\n\njitter").out
    refused, answered = map(json.loads, out.splitlines())
    assert "4,000" in refused["notice"] and len(refused["question"]) < 100_000
    assert answered["excerpts"][0]["text"] == "Add jitter."


def test_control_characters_never_reach_the_terminal(kb, run):
    evil = "evil [red]\x1b[2J\x9b\x07\u202e &#27;[0m &#8238;"
    fields = dict.fromkeys(("author", "path", "code", "review_title", "project"), evil)
    fill(kb, record(evil, id="r1", url=f"https://example.org/{evil}", **fields))
    for command in (
        ["ask", "evil"],
        ["ask", evil, "--json"],
        ["thread", "r1"],
        ["status"],
        ["export"],
        ["ingest", evil],
    ):
        result = run(*command)
        assert "[red]" in result.out + result.err
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", result.out + result.err)


@pytest.mark.parametrize(
    "arguments",
    [
        ["ask"],
        ["ask", " "],
        ["ask", "x", "--limit", "0"],
        ["ask", "x", "--jsno"],
        ["restrict", "a"],
        ["restrict", "a", "--channel", "#dev"],
        ["sync", "nonsense"],
    ],
)
def test_wrong_usage_is_status_2(kb, run, arguments):
    assert run(*arguments).status == 2


def test_every_command_takes_db_and_explains_each_parameter(run):
    for name, command in command_reference.commands().items():
        assert "--db" in run(name, "--help").out
        assert command.help and all(parameter.help for parameter in command.params), name


def test_the_command_reference_is_current():
    page = command_reference.PAGE.read_text(encoding="utf-8")
    assert page == command_reference.updated(page), "Run: python -m tests.lab.command_reference"


def test_the_example_lists_every_setting_at_its_default(monkeypatch):
    example = (ROOT / ".env.example").read_text()
    assert set(re.findall(r"(?m)^#? ?([A-Z_]+)=", example)) == set(
        map(str.upper, Settings.model_fields)
    )
    for name in Settings.model_fields:
        monkeypatch.delenv(name.upper(), raising=False)
    Path(".env").write_text(re.sub(r"(?m)^# (?=[A-Z_]+=)", "", example))
    assert load_settings().model_dump() == Settings.model_construct().model_dump()


def test_env_as_people_save_it():
    Path(".env").write_bytes(
        '# Ours\r\n\r\nexport precedent_db = "a b.db" \r\nOTHER=1'.encode("utf-8-sig")
    )
    assert load_settings().precedent_db == Path("a b.db")


@pytest.mark.parametrize(
    ("content", "said"), [(b"PORT=web", "PORT"), ("PORT=1".encode("utf-16"), "UTF-8")]
)
def test_a_bad_env_is_one_line(run, content, said):
    Path(".env").write_bytes(content)
    result = run("serve")
    assert (result.status, result.err.count("\n"), said in result.err) == (1, 1, True)


@pytest.mark.slow
def test_a_closed_pipe_is_no_traceback(kb):
    fill(kb, *(record("x" * 2000, path="a") for _ in range(200)))
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*COMMAND, "export"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert ended.stderr == ""


@pytest.mark.parametrize("command", [["ingest", SAMPLE], ["sync", "acme/api"]])
def test_a_bad_channel_creates_nothing(run, command):
    assert run(*command, "--channel", "C01", "--channel", "#dev").status == 2
    assert not list(Path().iterdir())


def test_the_version_is_shown(run):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert run("--version").out == f"precedent {declared}\n"


def test_only_the_command_line_names_commands_and_flags(run):
    with pytest.raises(bot.NoKnowledgeBaseError) as raised:
        bot.Precedent()
    assert "--db" not in str(raised.value)
    assert run("status").err.startswith(f"{raised.value} Check --db")


@pytest.mark.parametrize("command", ["ingest", "sync"])
def test_ctrl_c_says_how_to_go_on(run, monkeypatch, command):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(Precedent, command, interrupted)
    ended = run(command, "acme/api")
    assert ended.status == 130
    assert "run this again" in ended.err
