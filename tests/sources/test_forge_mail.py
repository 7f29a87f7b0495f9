"""The mail of Gerrit, GitLab and Apache's relay."""

from pathlib import Path
from textwrap import indent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.models import Comment
from bot.sources.files import read_files
from tests.support import exported
from tests.support.exports import CHANGE, PULL, REQUEST, apache_mail, gerrit_mail, gitlab_mail
from tests.support.mail import mbox, save

PARAGRAPHS = [
    "Free it.",
    "- one\n- two",
    "Größe?",
    "Like so:\n\n    close(fd);",
    "File names:\nkeep them short",
    "Line 3: is too long",
    "See\nhttps://example.org/why",
    "Before\n--\nafter",
]
REMARK = st.lists(st.sampled_from(PARAGRAPHS), min_size=1, max_size=3).map("\n\n".join)
REMARKS = st.lists(REMARK, min_size=1, max_size=3)


def read(mail, *names):
    comments = [each for each in read_files([Path(save(mail))]) if isinstance(each, Comment)]
    return [tuple(getattr(comment, name) for name in names) for comment in comments]


@settings(max_examples=40)
@given(REMARKS)
def test_gerrits_remarks_come_back_as_written(remarks):
    text = "Patch Set 2: Code-Review-1\n\n(3 comments)\n\n" + "".join(
        f"File a {n}.c:\n\n{CHANGE}/comment/c{n}?usp=email :\nPS2, Line 4: if (x)\n"
        f"           :   y();\n> Earlier […]\n{remark}\n\n\n"
        for n, remark in enumerate(remarks)
    )
    code = "@@ -4,2 +4,2 @@\n if (x)\n   y();"
    assert read(gerrit_mail(text), "body", "path", "line", "code", "url") == [
        (remark, f"a {n}.c", 4, code, f"{CHANGE}/comment/c{n}") for n, remark in enumerate(remarks)
    ]


@pytest.mark.parametrize(
    "section",
    [
        f"{CHANGE}/2/a.c \nFile a.c:\n\n{CHANGE}/2/a.c@4 \nPS2, Line 4: x\nFree it",
        f"{CHANGE}/2/a.c\nFile a.c:\n\nLine 4: x\nFree it",
        f"{'.' * 52}\nFile a.c\nLine 3: w\nLine 4: x\nFree it\nLine 5: y",
        "File a.c:\n\nRobot Comment from lint (run ID 1):\nPS2, Line 1: w\nTab\n\n\n"
        "PS2, Line 4: x\nFree it",
    ],
)
def test_gerrits_older_layouts(section):
    mail = gerrit_mail(f"Patch Set 2:\n\n(1 comment)\n\nClose.\n\n{section}")
    assert read(mail, "body", "path", "line") == [("Close.", None, None), ("Free it", "a.c", 4)]


def test_gerrit_on_no_line_and_on_no_file():
    text = (
        "Patch Set 2:\n\nPatchset:\n\nPS2: \nGood\n\n\nCommit Message:\n\n"
        f"{CHANGE}/comment/a :\nPS2, Line 7: Fix\nSay why\n\n\nFile a.c:\n\nPS2: \nMove it"
    )
    assert read(gerrit_mail(text), "body", "path", "line") == [
        ("Good", None, None),
        ("Say why", None, None),
        ("Move it", "a.c", None),
    ]


def test_gerrits_other_mail(kb):
    uploaded = gerrit_mail("A description", kind="newchange", did="uploaded")
    abandoned = gerrit_mail("Abandoned\n\nToo slow.", kind="abandon", did="abandoned")
    kb.ingest(save(mbox(uploaded, abandoned)))
    assert [(c["body"], c["review_state"]) for c in exported(kb)] == [("Too slow.", "closed")]


@settings(max_examples=40)
@given(REMARKS)
def test_a_whole_gitlab_review_comes_back_as_written(remarks):
    notes = [
        f"  \nAna Quell started a new discussion on a.py: {REQUEST}#note_{n}\n\n\n"
        f" >  def f():\n > +    pass\n \n{remark}\n"
        for n, remark in enumerate(remarks)
    ]
    internal = f"[Internal note]\n\nAna Quell commented: {REQUEST}#note_9\n\nSecret\n"
    opening = f"Merge request {REQUEST} was reviewed by Ana Quell\n"
    mail = gitlab_mail("\n--\n".join([opening, "Nearly there\n", internal, *notes]))
    summary, *inline = read(mail, "body", "code", "url")
    assert summary == ("Nearly there", None, REQUEST)
    assert inline == [
        (remark, " def f():\n+    pass", f"{REQUEST}#note_{n}") for n, remark in enumerate(remarks)
    ]


@pytest.mark.parametrize("did", ["commented on a discussion", "started a new discussion"])
@pytest.mark.parametrize("path", [None, "a.py", "docs/on a discussion.md"])
def test_a_gitlab_discussion_has_a_path_only_on_a_file(did, path):
    heading = f"Ana Quell {did}{f' on {path}' if path else ''}: {REQUEST}#note_1"
    mail = gitlab_mail(f"{heading}\n\nFree it", f"{REQUEST}#note_1")
    assert read(mail, "body", "path") == [("Free it", path)]


def test_gitlabs_other_mail():
    note = f"{REQUEST}#note_1"
    assert read(gitlab_mail("No heading", note), "body", "author") == [("No heading", "ana")]
    assert read(gitlab_mail("Built", note, '"CI (@project_7_bot)"'), "is_bot") == [(True,)]
    assert not read(gitlab_mail("Me too", note.replace("merge_requests", "issues")))
    assert not read(gitlab_mail("Merge request !4 was approved by Ana Quell"))


@settings(max_examples=40)
@given(REMARKS, st.sampled_from([("a.c:", "Comment"), ("File path: a.c", "comment")]))
def test_apaches_remarks_come_back_as_written(remarks, layout):
    path, label = layout
    text = "\n\n".join(
        f"\n{'#' * 10}\n{path}\n{'#' * 10}\n@@ -1 +1 @@\n+x\n\nReview {label}:\n"
        + indent(remark, "   ")
        for remark in remarks
    )
    link = f"{PULL}#discussion_r1"
    found = read(apache_mail("commented on code in PR", link, text), "body", "path", "code", "url")
    links = [link, PULL, PULL]
    assert found == [(r, "a.c", "@@ -1 +1 @@\n+x", links[n]) for n, r in enumerate(remarks)]


def test_apaches_other_mail(kb):
    link = f"{PULL}#issuecomment-1"
    mails = [
        apache_mail("opened a new pull request,", PULL, "   Why"),
        apache_mail("commented on pull request", link, "   Frist"),
        apache_mail("edited a comment on pull request", link, "   First", 2),
        apache_mail("commented on issue", link.replace("pull", "issues"), "   Me too"),
        apache_mail("merged PR", PULL, ""),
    ]
    kb.ingest(save(mbox(*mails)))
    names = ("body", "review_title", "review_description", "review_state")
    assert [[c[name] for name in names] for c in exported(kb)] == [
        ["First", "Count", "Why", "merged"]
    ]
