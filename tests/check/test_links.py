import pytest

from bot.errors import NotFoundError, PrecedentError, UsageError
from tests.support import fill, texts
from tests.support.diffs import HUNK, ORDER, remark
from tests.support.forges import GitHub, paged, server

PULL = "https://github.com/acme/api/pull"


@pytest.fixture
def github(monkeypatch):
    files = [{"filename": f"{n}.png"} for n in range(100)] + [{"filename": "pay.py", "patch": HUNK}]
    forge = GitHub(comments=1)

    def answer(request):
        if request.path == "/repos/acme/api/pulls/2/files":
            return paged(files, request.query)
        if request.path.endswith("/3/files"):
            return 429, {}, {"Retry-After": "3600"}
        return forge(request)

    with server(answer) as running:
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        yield running


def test_a_pull_request_is_checked_without_its_own_remarks(github, kb):
    own = remark("Said of the charge in this very review.", url=f"{PULL}/2#r2")
    fill(kb, remark(url=f"{PULL}/1#r1"), own, remark(project="other/tool"))
    answer = kb.check(f"{PULL}/2/files#top")
    assert (texts(answer), answer.subject, answer.projects) == ([ORDER], "101 files", ["acme/api"])


def test_with_hidden_projects_only_a_followed_and_visible_repository_is_asked(github, kb):
    def refusal(link, projects):
        before = len(github.requests)
        with pytest.raises(NotFoundError) as refused:
            kb.check(link, projects=projects)
        assert len(github.requests) == before
        return str(refused.value)

    fill(kb, remark(url=f"{PULL}/1#r900"))
    not_followed = refusal(f"{PULL}/2", ["acme/api"])
    kb.sync("acme/api")
    assert refusal(f"{PULL}/2", []) == not_followed
    assert refusal("https://github.com/acme/api-2/pull/2", ["acme/api"]) == not_followed
    assert texts(kb.check(f"{PULL}/2", projects=["acme/api"])) == [ORDER]


def test_a_rate_limit_is_not_waited_for_and_other_links_are_refused(github, kb):
    with pytest.raises(PrecedentError, match="rate limit"):
        kb.check(f"{PULL}/3")
    with pytest.raises(UsageError, match="not the full link"):
        kb.check("https://github.com/acme/api")
