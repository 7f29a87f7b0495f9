"""The JSON that forges and their tools write."""

import gzip
import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import limits
from bot.models import Comment, Review
from bot.sources.files import read_files
from bot.sources.results import Unreadable
from tests.support import exported, fill, record, write_records
from tests.support.exports import CHANGE, PULL, WHEN, event, gh_text, pull, query, rest
from tests.support.mail import LINK, save, section


def lines(items):
    return "".join(json.dumps(item) + "\n" for item in items)


LAYOUTS = [
    lines,
    json.dumps,
    lambda items: json.dumps(items, indent=2, ensure_ascii=False),
    lambda items: json.dumps([[item] for item in items]),
    lambda items: "[]" + "".join(json.dumps([item]) for item in items),
    lambda items: lines([[], *([item] for item in items)]),
    lambda items: "".join(map(json.dumps, items)),
    lambda items: "\n".join(json.dumps(item, indent="\t") for item in items),
    lambda items: "\ufeff" + json.dumps(items, indent=1).replace("\n", "\r\n"),
    lambda items: f"Our comments\n\n{json.dumps(items, indent=1)}",
    lambda items: f"```json\n{json.dumps(items, indent=1)}\n```\n",
]
BODIES = st.lists(st.text(min_size=1, max_size=20).filter(str.strip), min_size=1, max_size=4)


def read(content):
    found = list(read_files([Path(save(content, "export"))]))
    comments = [each for each in found if isinstance(each, Comment)]
    return comments, [each for each in found if isinstance(each, Unreadable)]


def stored(kb, *names):
    return sorted(tuple(comment[name] for name in names) for comment in exported(kb))


@given(BODIES, st.sampled_from(LAYOUTS), st.sampled_from([bytes, gzip.compress]))
def test_every_layout_gives_the_same_comments(bodies, layout, pack):
    items = [rest(number, body) for number, body in enumerate(bodies)]
    comments, problems = read(pack(layout(items).encode()))
    assert [(c.id, c.body) for c in comments] == [(f"r{n}", b) for n, b in enumerate(bodies)]
    assert not problems


@given(BODIES, st.integers(30, 1500))
def test_a_cut_array_keeps_what_was_whole_and_says_so(bodies, length):
    items = [rest(number, body) for number, body in enumerate(bodies)]
    text = json.dumps(items)[:-1][:length]
    whole = [b for n, b in enumerate(bodies, 1) if len(json.dumps(items[:n])) - 1 <= len(text)]
    comments, (problem,) = read(text)
    assert [comment.body for comment in comments] == whole
    assert "cut short" in problem.reason


SAMPLES = [
    rest(1, "x", path="a.c", original_line=3),
    pull(comment_data=[rest(1, "x")], pull_request={}, merged_at=None),
    event("IssueComment", issue=pull(), comment=rest(1, "x", "issuecomment-")),
    {"url": PULL, "state": "OPEN", "author": {}, "reviews": [gh_text("x")]},
    query(["x"], [("a.c", 1, "x")], status="NEW", owner={}),
]
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("login"), inner),
    max_leaves=3,
)


@given(st.sampled_from(SAMPLES), ANY_JSON, st.data())
def test_a_damaged_field_costs_one_message_at_most(sample, value, data):
    damaged = node = json.loads(json.dumps(sample))
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else [0]))
        if not (node[key] and isinstance(node[key], dict | list) and data.draw(st.booleans())):
            break
        node = node[key]
    node[key] = value
    comments, problems = read(lines([damaged] * 3))
    assert len(problems) <= 1
    assert all(Comment.model_validate_json(c.model_dump_json()) == c for c in comments)


def test_a_minified_array_is_streamed_past_the_limit_of_a_line(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100_000)
    read(lines([rest(1, "Loads the readers")]))
    path = Path(save(json.dumps([rest(n, "é" * 5000) for n in range(500)])))
    tracemalloc.start()
    count = sum(result.body == "é" * 5000 for result in read_files([path]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 500
    assert peak < path.stat().st_size / 5


def test_one_huge_value_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", limits.MEGABYTE)
    comments, (problem,) = read(json.dumps([rest(1, "Kept"), {"all": ["x" * 99] * 30_000}]))
    assert (len(comments), "over 1 MB" in problem.reason) == (1, True)


@pytest.mark.parametrize("layout", LAYOUTS[:3])
@pytest.mark.parametrize(
    ("item", "likeness"),
    [
        ({"body": "x", "noteable_type": "MergeRequest"}, "GitLab's notes"),
        ({"name": "x", "size": 3}, 'the fields "name", "size"'),
        ({"body": "x", "author": "ana"}, 'the fields "body", "author"'),
        ({"body": "x", "url": "https://example.org/1", "author": {}}, "the fields"),
        (rest(1, "Notes", page="https://github.com/acme/api/releases/v1"), '"html_url"'),
    ],
)
def test_another_shape_gets_one_message(layout, item, likeness):
    comments, (problem,) = read(layout([item] * 30))
    assert (comments, problem.where) == ([], "export")
    assert likeness in problem.reason
    assert "gerrit query" in problem.reason


def test_our_own_records_stay_ours_whatever_else_they_hold(kb):
    fill(kb, rest(1, "x") | record("Ours", id="own"), rest(2, "Relinked", url=PULL))
    kb.ingest(save(json.dumps([record("In an array", id="listed")])))
    assert stored(kb, "id") == [("2",), ("listed",), ("own",)]


def test_what_a_sync_leaves_out_is_left_out(kb):
    report = fill(
        kb,
        rest(1, "Pending", "pullrequestreview-"),
        rest(2, "Draft", pull_request_review_id=1),
        rest(3, "", "pullrequestreview-", submitted_at=WHEN),
        rest(4, "Buy now", minimized={"reason": "spam"}),
        rest(5, "Me too", "issuecomment-", page=PULL.replace("pull", "issues")),
        rest(6, "Built", "issuecomment-", user={"login": "ci[bot]", "type": "Bot"}),
        rest(7, "Resolved", minimized={"reason": "resolved"}, user=None),
        event("PullRequestReviewComment", action="deleted", comment=rest(8, "Gone")),
    )
    assert report.unreadable == 0
    assert stored(kb, "id", "is_bot") == [("c6", True), ("r7", False)]


def test_events_with_few_fields_and_a_later_merge(kb):
    summary = rest(2, "Split it", "pullrequestreview-", submitted_at=WHEN)
    fill(
        kb,
        event("PullRequestReviewComment", comment=rest(1, "Name it"), pull_request=pull()),
        event("PullRequestReview", review=summary, pull_request={"number": 2}),
        {"type": "IssueCommentEvent", "payload": json.dumps({"comment": rest(3, "As text")})},
        event("PullRequest", pull_request=pull(state="closed", merged_at=WHEN)),
    )
    facts = stored(kb, "id", "review_title", "review_state")
    assert facts == [(key, "Count", "merged") for key in ("r1", "r3", "v2")]


def test_events_that_give_a_pull_request_by_its_api_address_alone(kb):
    site, _, name = PULL.partition("/pull/")[0].removeprefix("https://").partition("/")
    lean = {"url": f"https://api.{site}/repos/{name}/pulls/2", "id": 70, "number": 2}
    opened = event("PullRequest", action="opened", pull_request=lean) | {"actor": {"login": "cy"}}
    fill(
        kb,
        opened,
        event("PullRequestReviewComment", comment=rest(1, "Name it"), pull_request=lean),
        event("PullRequest", action="merged", pull_request=lean) | {"created_at": WHEN},
    )
    assert stored(kb, "id", "review_author", "review_state") == [("r1", "cy", "merged")]


def test_gh_without_a_link_for_the_pull_request(kb):
    comments = [
        gh_text("Why?", url=f"{PULL}#issuecomment-1"),
        gh_text("Built", "github-actions", url=f"{PULL}#issuecomment-2"),
        gh_text("Buy now", url=f"{PULL}#issuecomment-3", minimizedReason="SPAM"),
    ]
    fill(kb, {"comments": comments, "reviews": [gh_text("Draft", state="PENDING")]})
    assert stored(kb, "id", "is_bot") == [("c1", False), ("c2", True)]
    fill(kb, {"url": PULL, "comments": [gh_text("From an old gh", submittedAt=None)]})
    assert ("From an old gh", PULL) in stored(kb, "body", "url")
    assert "add url" in fill(kb, {"reviews": [gh_text("Where?")]}).first_problem


def saying(repository):
    """Each kind of export, with this description of its repository."""
    remark, described = rest(1, "x"), pull(base={"repo": repository})
    payload = {"comment": remark, "pull_request": described}
    return [
        described | {"comment_data": [remark]},
        pull(repository=repository, comment_regular_data=[remark]),
        {"action": "created", "sender": {}, "repository": repository, "comment": remark},
        {"action": "created", "sender": {}} | payload,
        event("PullRequestReviewComment", **payload),
        {"type": "PullRequestReviewCommentEvent", "payload": json.dumps(payload)},
        {"url": PULL, "baseRepository": repository, "reviews": [gh_text("x")]},
    ]


PRIVATE = [{"private": True}, {"private": False, "visibility": "internal"}, {"isPrivate": True}]
REMARKED = event("PullRequestReviewComment", comment=rest(1, "x"))


@pytest.mark.parametrize(
    ("items", "privacy"),
    [
        *((saying(repository), "project") for repository in PRIVATE),
        ([REMARKED | {"public": False}], "project"),
        ([REMARKED | {"public": True}], None),
        (saying({"private": False, "visibility": "public"}), None),
        (saying("acme/api"), None),
    ],
)
def test_every_record_repeats_its_exports_word_that_the_repository_is_private(items, privacy):
    found = list(read_files([Path(save(lines(items), "export"))]))
    assert sum(isinstance(each, Comment) for each in found) == len(items)
    assert {each.private for each in found if isinstance(each, Review)} == {privacy}


@pytest.mark.parametrize("fields", [{"private": True}, {"status": "DRAFT"}])
def test_only_the_link_of_a_private_change_is_read(fields):
    found = read_files([Path(save(lines([query(["Secret"], **fields)]), "export"))])
    assert [each for each in found if isinstance(each, Review)] == [
        Review(project="tools/build", review="#1", review_url=CHANGE, private="review")
    ]


def test_a_backup_folder_is_read_without_its_clone(kb):
    drafts = {"review_data": [rest(9, "", "pullrequestreview-")]}
    inline = [rest(1, "Kept"), rest(2, "Draft", pull_request_review_id=9)]
    files = {
        "last_update": "2020",
        "repositories/api/pulls/2.json": pull(comment_data=inline, **drafts),
        "repositories/api/pulls/attachments/2/a.png": "x",
        "repositories/api/issues/3.json": pull(html_url=PULL.replace("pull", "issues")),
        "repositories/api/labels/labels.json": [{"name": "bug"}],
        "repositories/api/repository/package.json": {"name": "api"},
    }
    for name, content in files.items():
        Path("backup", name).parent.mkdir(parents=True, exist_ok=True)
        Path("backup", name).write_text(json.dumps(content, indent=4))
    assert kb.ingest("backup").unreadable == 0
    assert stored(kb, "body", "review_author") == [("Kept", "ben")]


@pytest.mark.parametrize("path", ["c/tools/build/+/1", "1", "#/c/1/", "#change,1"])
def test_gerrit_query_of_any_age(kb, path):
    log = ["Patch Set 1: Code-Review+2", "Set Ready For Review", "Abandoned\n\nToo slow."]
    inline = [("/COMMIT_MSG", 7, "Say why"), ("a.c", 0, "Rename the file")]
    change = query(log, inline, f"https://review.example.org/{path}")
    kb.ingest(write_records("a", [change, query(["Secret"], url=CHANGE + "0", private=True)]))
    assert stored(kb, "body", "path", "line", "review_url") == [
        ("Rename the file", "a.c", None, CHANGE),
        ("Say why", None, None, CHANGE),
        ("Too slow.", None, None, CHANGE),
    ]


def test_saved_mail_with_a_quoted_sender_is_no_array():
    text = f"ana added inline comments.\n\n\n{section('Free it')}{LINK}"
    comments, _ = read(f'[PATCH] D7: Count\n["Quell, Ana"]\n\n{text}')
    assert [comment.body for comment in comments] == ["Free it"]
