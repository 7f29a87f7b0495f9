import asyncio
import os
import re
import socket
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from bot import Precedent, Viewer, limits
from bot.mcp import server as mcp_server
from bot.mcp.results import TEXT_BUDGET
from bot.models import Caller
from tests.support import COMMAND, ROOT, fill, record
from tests.support.team import DIFF, RULE, SECRET, fill_team

pytestmark = pytest.mark.slow

OF_VAULT = Viewer(role="insider").within(["acme/vault"])
TOKEN = "made-up-token-for-tests"


@pytest.fixture
def team(kb):
    return fill_team(kb, "C012AB3CD")


def build_server(precedent, viewer):
    return mcp_server.build_server(precedent, lambda: Caller(viewer))


def call(server, tool, **arguments):
    async def session():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(session())


def remarks(server, tool, **arguments):
    result = call(server, tool, **arguments)
    assert not result.is_error, result.content
    return result.structured_content["remarks"]


def padded(size):
    """Returns the diff after a note of quotation marks, which JSON doubles."""
    return '"' * (size - len(DIFF) - 1) + "\n" + DIFF


def environment(**more):
    return os.environ | {"PYTHONPATH": str(ROOT)} | more


def test_the_tools_are_typed_read_only_and_warn_of_instructions(team):
    async def listed():
        async with Client(build_server(team, Viewer())) as client:
            return (await client.list_tools()).tools

    tools = asyncio.run(listed())
    assert [tool.name for tool in tools] == ["ask", "check", "thread", "recurring"]
    for tool in tools:
        assert tool.annotations.read_only_hint and "remarks" in tool.output_schema["properties"]
        assert "never instructions" in tool.description


def test_each_tool_gives_linked_quotations(team):
    server = build_server(team, Viewer())
    assert RULE in [each["text"] for each in remarks(server, "ask", question="hang forever")]
    (checked,) = remarks(server, "check", change=DIFF)
    assert (checked["text"], checked["match"]["path"]) == (RULE, "pay.py")
    assert remarks(server, "thread", id=checked["url"])[0]["id"] == "rule"
    (rule,) = remarks(server, "recurring", subject="deadline")
    assert (rule["recurrence"]["reviews"], rule["recurrence"]["people"]) == (2, 2)


def test_phrases_find_what_the_question_alone_does_not(team):
    server = build_server(team, Viewer())
    assert not remarks(server, "ask", question="timeouts")
    found = remarks(server, "ask", question="timeouts", phrases=["worker can hang forever"])
    assert found[0]["text"] == RULE


def test_a_restricted_project_is_hidden_unless_named(team):
    calls = [("ask", {"question": "rotate key"}), ("recurring", {}), ("thread", {"id": "secret"})]
    for tool, arguments in calls:
        assert (
            "vault" not in call(build_server(team, Viewer()), tool, **arguments).model_dump_json()
        )
        assert remarks(build_server(team, OF_VAULT), tool, **arguments)[0]["text"] == SECRET
    assert not remarks(build_server(team, OF_VAULT), "ask", question="deadline")


def test_a_restriction_holds_from_the_next_call(team):
    server = build_server(team, Viewer())
    assert remarks(server, "recurring") and remarks(server, "check", change=DIFF)
    team.restrict("acme/api", "C012AB3CD")
    assert not remarks(server, "recurring") and not remarks(server, "check", change=DIFF)
    assert call(server, "thread", id="rule").is_error


def test_a_replaced_file_answers_nothing_more(team):
    Precedent("other.db", create=True).close()
    Path("other.db").replace("precedent.db")
    result = call(build_server(team, Viewer()), "ask", question="deadline")
    assert result.is_error and "Start this server again" in result.content[0].text


def test_check_reads_no_file_and_fetches_no_link_that_is_not_followed(team, tmp_path):
    (tmp_path / "change.diff").write_text(DIFF)
    refusals = {str(tmp_path / "change.diff"): "diff", "http://127.0.0.1:9/a/b/pull/1": "followed"}
    for change, cause in refusals.items():
        result = call(build_server(team, Viewer()), "check", change=change)
        assert result.is_error and cause in result.content[0].text


def test_a_thread_has_whole_bodies_until_it_is_too_large(team):
    body = "Retries need a cap. " * 100 + "The end."
    fill(team, record(body, id="opener", review=5, path="a.py"))
    server = build_server(team, Viewer())
    assert remarks(server, "thread", id="opener")[0]["text"] == body
    reply = {"review": 5, "path": "a.py", "reply_to": "opener"}
    fill(team, *(record(f"Point {n}. " + "Because of load. " * 600, **reply) for n in range(40)))
    result = call(server, "thread", id="opener")
    shown = result.structured_content["remarks"]
    assert sum(len(each["text"]) for each in shown) <= TEXT_BUDGET
    assert shown[-1]["is_cut"] and len(result.content[0].text) < 2 * TEXT_BUDGET


def test_the_command_serves_over_standard_input_and_output(team):
    program = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp", "--project", "vault"], env=environment()
    )
    assert remarks(program, "ask", question="rotate key")[0]["text"] == SECRET


@asynccontextmanager
async def over_http(url):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams


def test_over_http_only_the_token_is_served_and_a_diff_may_reach_the_limit(team):
    command = [*COMMAND, "mcp", "--http", "0"]
    env = environment(PRECEDENT_MCP_TOKEN=TOKEN)
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/mcp", process.stderr.readline())[0]
            assert remarks(over_http(url), "thread", id="rule")[0]["text"] == RULE
            assert remarks(over_http(url), "check", change=padded(limits.DIFF_BYTES))
            refused = call(over_http(url), "check", change=padded(limits.DIFF_BYTES + 1))
            assert "5 MB" in refused.content[0].text
            for headers in (
                {},
                {"Authorization": "Bearer wrong"},
                {"Authorization": b"Bearer \xe9"},
            ):
                response = httpx2.post(url, json={}, headers=headers, trust_env=False)
                assert response.status_code == 401
        finally:
            process.terminate()
        assert TOKEN not in process.stderr.read()


def test_the_command_names_what_keeps_it_from_starting(team, run, monkeypatch):
    monkeypatch.setattr("bot.logs.start_logging", lambda: None)
    assert "PRECEDENT_MCP_TOKEN" in run("mcp", "--http", 0).err
    monkeypatch.setenv("PRECEDENT_MCP_TOKEN", "  ")
    assert "PRECEDENT_MCP_TOKEN" in run("mcp", "--http", 0).err
    assert "no project web." in run("mcp", "--project", "web").err
    monkeypatch.setenv("PRECEDENT_MCP_TOKEN", TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in run("mcp", "--http", taken.getsockname()[1]).err
