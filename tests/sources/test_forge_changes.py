"""What each forge tells of edits, deletions and reviews that have gone out of sight."""

import json
import time
from contextlib import closing

import pytest

from bot.errors import PrecedentError
from bot.forges.addresses import forge_for, group_for
from bot.models import Comment, Review
from bot.settings import load_settings
from tests.support.forges import CUT, NOT_FOUND, Gerrit, GitHub, GitLab, serving, stamp

# A review's link after the site, its number, and two of its comments.
REVIEWS = {
    GitHub: ("/pull/2", 2, "r1", "v1"),
    GitLab: ("/-/merge_requests/4", 4, "n1", "n4"),
    Gerrit: ("/+/1", 1, "a", "m2"),
}


@pytest.fixture(params=REVIEWS)
def site(request, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with serving(request.param(), monkeypatch) as site:
        ending, site.number, *site.ids = REVIEWS[request.param]
        site.review = site.project.replace("/r/", "/r/c/") + ending
        yield site


@pytest.fixture
def forge(site):
    forge = forge_for(site.project, load_settings())
    with closing(forge.api):
        forge.resume(forge.describe(), None, has_audience=False)
        forge.start_at(None)
        yield forge


def bodies(page):
    return {record.id: record.body for record in page.records if isinstance(record, Comment)}


def active(forge):
    """Makes a pass from the cursor as it is stored, and returns the active reviews' numbers."""
    forge.recall(forge.cursor.model_dump_json())
    links = {link for page in forge.pages(lambda link: True) for link in page.active}
    return {int(link.rpartition("/")[2]) for link in links}


@pytest.mark.parametrize(
    ("reply", "is_invisible"),
    [(NOT_FOUND, True), ((403, {}, {}), True), ((502, "", {}), False), (CUT, False)],
)
def test_only_a_denial_makes_a_review_invisible(site, forge, reply, is_invisible):
    endings = ("/pulls/2", "/merge_requests", "/changes/")
    site.interfere = lambda request: request.path.endswith(endings) and reply
    page = forge.read_review(site.review, site.ids)
    assert (set(page.unreadable), bool(page.invisible)) == ({site.review}, is_invisible)


@pytest.mark.parametrize("reply", [NOT_FOUND, (403, {}, {"Retry-After": 1})])
def test_a_repository_that_fails_as_a_whole_makes_no_review_invisible(site, forge, reply):
    site.interfere = lambda request: reply
    with pytest.raises(PrecedentError):
        forge.read_review(site.review, site.ids)


@pytest.mark.parametrize("site", [Gerrit], indirect=True)
def test_nothing_is_told_of_a_private_change_but_that_it_is_private(site, forge):
    link = site.review.replace("/+/1", "/+/2")
    assert forge.read_review(link, []).records == [Review(review_url=link, private="review")]


@pytest.mark.parametrize("site", [GitHub], indirect=True)
def test_github_reports_each_change_once_and_none_in_a_first_or_full_pass(site, forge):
    site.write("r900", 1, "Just before the first sync")
    assert (active(forge), active(forge)) == (set(), set())
    site.edit("r1", "Reworded")
    assert (active(forge), active(forge)) == ({2}, set())
    site.pulls[3]["updated_at"] = stamp()
    site.write("r901", 3, "Another")
    assert (active(forge), active(forge)) == ({3}, set())
    site.pulls[2]["updated_at"] = stamp()
    assert active(forge) == {2}
    forge.start_at(None, is_full=True)
    assert active(forge) == set()
    forge.start_at(forge.api.now)
    assert not any(page.active for page in forge.history_pages(lambda link: True, None))


@pytest.mark.parametrize("site", [GitHub], indirect=True)
def test_a_cursor_without_a_place_in_the_comments_reads_them_again_as_no_news(site, forge):
    forge.recall(json.dumps({"pulls": stamp(300), "r": stamp(249), "c": stamp(300), "unread": [2]}))
    pages = list(forge.pages(lambda link: True))
    assert {key for page in pages for key in bodies(page)} == set(site.comments)
    assert not any(page.active for page in pages)


@pytest.fixture
def signed_in(site, monkeypatch):
    monkeypatch.setenv("GERRIT_USER", "ana")
    monkeypatch.setenv("GERRIT_PASSWORD", "made-up")


def privacy(site, is_group):
    if is_group:
        group = group_for(f"{site.url}/r/tools/*", load_settings())
        with closing(group.api):
            return [repository.is_private for repository in group.repositories()]
    forge = forge_for(site.project, load_settings())
    with closing(forge.api):
        return [forge.describe().is_private]


ON_GERRIT = pytest.mark.parametrize("site", [Gerrit], indirect=True)
SIGN_IN = [(200, "<html>", {}), (302, "", {"Location": "http://127.0.0.1:9/login"}), (401, "", {})]


@ON_GERRIT
@pytest.mark.parametrize("is_group", [False, True])
@pytest.mark.parametrize("reply", [NOT_FOUND, (403, "", {}), *SIGN_IN])
def test_a_project_is_private_for_as_long_as_strangers_are_denied(site, signed_in, reply, is_group):
    site.interfere = lambda request: not request.token and reply
    assert privacy(site, is_group) == [True]
    site.interfere = lambda request: None
    assert privacy(site, is_group) == [False]


@ON_GERRIT
@pytest.mark.parametrize("is_group", [False, True])
@pytest.mark.parametrize("reply", [CUT, (429, "", {}), (503, "", {}), (408, "", {})])
def test_a_strangers_failed_request_says_nothing_of_privacy(site, signed_in, reply, is_group):
    site.interfere = lambda request: not request.token and reply
    with pytest.raises(PrecedentError):
        privacy(site, is_group)


@ON_GERRIT
def test_no_change_is_invisible_while_strangers_are_denied_the_project(site, signed_in, forge):
    site.interfere = lambda request: not request.token and (403, "", {})
    with pytest.raises(PrecedentError):
        forge.read_review(site.review, site.ids)
