"""Reads reviews and repositories from links."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import links

CLOUD, CENTER = "bitbucket.org/acme/api", "git.test/bb/projects/ACME/repos/api"
AZURE = "dev.azure.com/acme/shop/_git/api"


@pytest.mark.parametrize(
    ("name", "repository", "address", "spellings"),
    [
        (
            "#7",
            "d3/d4",
            "github.com/d3/d4",
            ["github.com/d3/d4/pull/7", "github.com/d3/d4/pull/7/files"],
        ),
        (
            "!7",
            "d3/a/b",
            "lab.test/d3/a/b",
            ["lab.test/d3/a/b/-/merge_requests/7", "lab.test/d3/a/b/-/merge_requests/7#note_1"],
        ),
        (
            "#7",
            "D3/b",
            "review.test/r/D3/b",
            ["review.test/r/c/D3/b/+/7", "review.test/r/c/D3/b/+/7/2/a.c"],
        ),
        (
            "#7",
            "acme/api",
            CLOUD,
            [
                f"{CLOUD}/pull-requests/7",
                f"{CLOUD}/pull-requests/7/_/diff#comment-1",
                f"{CLOUD}/pull-request/7/tidy",
            ],
        ),
        (
            "#7",
            "ACME/api",
            CENTER,
            [f"{CENTER}/pull-requests/7", f"{CENTER}/pull-requests/7/overview?commentId=1"],
        ),
        (
            "#7",
            "~ana/api",
            "git.test/users/ana/repos/api",
            [
                "git.test/users/ana/repos/api/pull-requests/7",
                "git.test/projects/~ana/repos/api/pull-requests/7/diff",
            ],
        ),
        (
            "#7",
            "acme/api",
            "codeberg.org/acme/api",
            ["codeberg.org/acme/api/pulls/7", "codeberg.org/acme/api/pulls/7/files#issuecomment-1"],
        ),
        ("#7", "acme/api", "git.test/tea/acme/api", ["git.test/tea/acme/api/pulls/7"]),
        (
            "!7",
            "acme/shop/api",
            AZURE,
            [
                f"{AZURE}/pullrequest/7",
                f"acme@{AZURE}/pullRequest/7?discussionId=1#2",
                "acme.visualstudio.com/shop/_git/api/pullrequest/7",
                "acme.visualstudio.com/DefaultCollection/shop/_git/api/pullrequest/7",
            ],
        ),
        (
            "!7",
            "acme/api/api",
            "dev.azure.com/acme/api/_git/api",
            [
                "dev.azure.com/acme/api/_git/api/pullrequest/7",
                "dev.azure.com/acme/_git/api/pullrequest/7",
                "acme.visualstudio.com/DefaultCollection/_git/api/pullrequest/7",
            ],
        ),
        (
            "!7",
            "main/shop/api",
            "git.test/tfs/main/shop/_git/api",
            ["git.test/tfs/main/shop/_git/api/pullrequest/7"],
        ),
    ],
)
def test_all_links_into_a_review_have_one_key_and_one_repository(
    name, repository, address, spellings
):
    key = spellings[0].lower()
    for spelling in spellings:
        review = links.review_in(f"https://{spelling}")
        assert (review.name, review.number, review.repository) == (name, 7, repository)
        assert links.link_key(f"https://{spelling}") == links.link_key(review.url) == key
    assert links.repository_keys(key) == [address.lower()]


@pytest.mark.parametrize("ending", ["", "/", "/new/", "#inline-4", "?id=3#inline-4", "/new/#5"])
def test_a_revision_of_phabricator_is_a_review_without_a_repository(ending):
    link = f"https://reviews.test/D12{ending}"
    assert (links.review_in(link).repository, links.link_key(link)) == (None, "reviews.test/d12")
    assert links.review_with_key(links.link_key(link)).name == "D12"


@pytest.mark.parametrize(
    "place",
    [
        "github.com/d3",
        "github.com/D3",
        "github.com/d4/pub",
        "github.com/D4/*",
        "github.com/acme/d2/issues/4#issuecomment-1",
        "github.com/acme/D365#readme",
        "ghe.test/d3",
        "ghe.test/D3/new",
        "ghe.test/acme/D365",
        "ghe.test/acme/D365/blob/main/a.py",
        "github.com/acme/api/tree/pulls/3",
        "api.github.com/repos/acme/api/pulls/3",
        "api.acme.ghe.test/repos/acme/api/pulls/3",
        "ghe.test/api/v3/repos/acme/api/pulls/3",
    ],
)
def test_a_page_that_only_looks_like_a_review_keeps_its_whole_key(place):
    link = f"https://{place}"
    assert (links.review_in(link), links.link_key(link)) == (None, place.lower())


PARTS = "c + - 7 D7 d7 pull pulls pull-requests pullrequest merge_requests _git repos users tfs {a}"


@given(
    st.sampled_from(["git.test", "ana@git.test", "bitbucket.org", "acme.visualstudio.com"]),
    st.lists(st.sampled_from(PARTS.split()), max_size=7),
)
def test_a_reviews_own_link_leads_into_that_review(host, parts):
    review = links.review_in(f"https://{host}/{'/'.join(parts)}/7")
    assert review is None or links.review_in(review.url) == review
