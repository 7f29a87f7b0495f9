import pytest

from bot import Precedent
from tests.support import fill, texts
from tests.support.diffs import CHARGE, ORDER, diff, remark


@pytest.fixture
def assisted(llm):
    with Precedent(create=True, settings=llm.settings()) as precedent:
        fill(precedent, remark())
        yield precedent


def test_the_model_sees_the_matched_lines_and_its_picks_stand(assisted, llm):
    first = assisted.check(diff())
    (request,) = llm.requests
    (candidate,) = request.message["candidates"]
    assert CHARGE in candidate["text"]
    assert ORDER in candidate["text"]
    llm.picks = []
    assert texts(assisted.check(diff(), picked=first.picked)) == texts(first) == [ORDER]
    assert len(llm.requests) == 1
    assert assisted.check(diff()).summary.startswith("Nothing from earlier reviews")


def test_a_failure_gives_the_local_check(assisted, llm):
    llm.fault = "server error"
    answer = assisted.check(diff())
    assert (texts(answer), answer.notice[-21:]) == ([ORDER], "I checked without it.")


@pytest.mark.parametrize("project", [None, "acme/vault"])
def test_a_restricted_projects_lines_are_never_sent(assisted, llm, project):
    fill(assisted, remark("Charge only once the escrow row is committed.", project="acme/vault"))
    assisted.restrict("acme/vault", "C0VAULT")
    assert assisted.check(diff(), project=project).excerpts
    assert llm.requests == []


def test_the_commands_can_do_without_it(assisted, llm, run, monkeypatch):
    for name, value in llm.environment().items():
        monkeypatch.setenv(name, value)
    assert ORDER in run("check", "-", "--no-llm", typed=diff()).out
    assert "order" in run("ask", "charge", "--no-llm").out
    assert llm.requests == []
    run("ask", "charge")
    assert [request.name for request in llm.requests] == ["phrases", "picks"]
