"""Archives, mailboxes and exports as programs write them. All of it is made up."""

import base64
import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot import limits
from bot.models import Comment, Review
from bot.sources.files import files_under, read_files
from bot.sources.results import Unreadable
from tests.support import exported
from tests.support.exports import PULL, WHEN, rest
from tests.support.mail import PATCH, mbox, message, notification, save

FIRST = message(f"{PATCH}\nWhy 80?")
SECOND = message(f"{PATCH}\nName the port.", sender="Ben Ode", number=2)
BOTH = [("Ana Quell", "Why 80?"), ("Ben Ode", "Name the port.")]


def to_bytes(content):
    return content if isinstance(content, bytes) else content.encode()


def tar(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(to_bytes(content))
            archive.addfile(entry, io.BytesIO(to_bytes(content)))
    return packed.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def folder(files):
    for name, content in files.items():
        Path("box", name).parent.mkdir(parents=True, exist_ok=True)
        save(content, f"box/{name}")
    return Path("box")


def results(content):
    return list(
        read_files(files_under(content if isinstance(content, Path) else Path(save(content))))
    )


def read(content):
    """Returns who said what, and each refusal."""
    found = results(content)
    said = [(each.author, each.body) for each in found if isinstance(each, Comment)]
    return said, [f"{each.where}: {each.reason}" for each in found if isinstance(each, Unreadable)]


@pytest.mark.parametrize(
    "separator",
    [
        "From ",
        "From",
        "From -",
        "From ana@example.org",
        "From - 2024-04-01T10:00:00Z",
        "From ???@??? Mo 01 Apr 10:00 MESZ",
        "From a@example.org Mon Apr  1 10:00:00 2024\n>From - Tue Apr 02 2024 08:00:01",
        "From a@example.org Mon Apr  1 10:00:00 2024\nFrom b@example.org Mon Apr  1 10:00:01 2024",
    ],
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_an_mbox_with_any_separator(separator, gap):
    assert read(f"{separator}\n{FIRST}{gap}{separator}\n{SECOND}") == (BOTH, [])


def test_a_remark_that_begins_with_from_is_no_separator():
    remark = "From here\nNote: it is slow.\n\nFrom the log:\nFrom: a\nTo: b"
    assert read(mbox(message(f"{PATCH}\n{remark}"))) == ([("Ana Quell", remark)], [])


def test_mail_below_many_blank_lines():
    assert read("\n" * 500 + mbox(FIRST, SECOND)) == (BOTH, [])


WRAPPERS = [
    gzip.compress,
    bz2.compress,
    lambda content: lzma.compress(content, preset=0),
    lambda content: tar({"./in/side": content}),
    lambda content: zipped({"in\\side": content}),
    lambda content: zipped({"in/": "", "in/side": content}, zipfile.ZIP_STORED),
]
LAYERS = st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=4)


def wrapped(layers):
    content = mbox(FIRST, SECOND).encode()
    for wrap in layers:
        content = wrap(content)
    return content


@settings(max_examples=40)
@given(LAYERS)
def test_archives_in_archives(layers):
    assert read(wrapped(layers)) == (BOTH, [])


@given(LAYERS, st.floats(0, 0.99), st.integers(0, 255), st.booleans())
def test_a_damaged_archive_never_raises(layers, place, byte, is_cut):
    content = wrapped(layers)
    at = int(place * len(content))
    said, _ = read(content[:at] + (b"" if is_cut else bytes([byte]) + content[at + 1 :]))
    assert len(said) <= 2


@pytest.mark.parametrize("length", [1024, 1100, 1600])
def test_a_cut_tar_keeps_what_was_whole_and_says_so(length):
    said, problems = read(tar({"1": FIRST, "2": SECOND})[:length])
    assert said == BOTH[:1]
    assert "cut short" in problems[0]


@pytest.mark.parametrize("pack", [folder, tar, zipped])
def test_what_programs_keep_beside_mail_is_passed_over(pack):
    flags = '<?xml version="1.0"?>\n<plist version="1.0"><dict/></plist>\n'
    files = {
        "A.mbox/Data/Messages/1.emlx": f"{len(FIRST)}    \n{FIRST}{flags}",
        "A.mbox/Data/Attachments/1/2/shot.png": b"\x89PNG\0\0",
        "A.mbox/Info.plist": flags,
        "A.mbox/table_of_contents": b"\0\r\xbb\xa0\0\0",
        "Maildir/.Reviews/cur/1700000000.1:2,S": SECOND,
        "Maildir/cur/.keep": "",
        "Maildir/tmp/1700000001.2": message(f"{PATCH}\nUnfinis"),
        "__MACOSX/._1.emlx": b"\0\5\x16\7",
        "guide.md": f"# Our mail\n\nIt looks like this.\n\n{message(f'{PATCH}An example.')}",
    }
    assert read(pack(files)) == (BOTH, [])


def test_a_stray_member_is_named_and_costs_only_itself(run, kb):
    result = run("ingest", save(zipped({"a": FIRST, "in/x.pst": b"!BDN\0\0", "b": SECOND}), "z"))
    assert (result.status, kb.status().comments) == (1, 2)
    assert "z/in/x.pst: is binary" in result.err
    assert not Path("in").exists()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"!BDN\0\0\0\n" + mbox(FIRST).encode(), "is binary"),
        (f"Backup\n\1\2\n{FIRST}", "neither mail"),
        (f"<html><pre>\n{FIRST}", "neither mail"),
        (f'SAMPLE = """\n{FIRST}"""', "neither mail"),
        (f"{FIRST}\n{SECOND}", "several messages"),
        (mbox(f"{FIRST}\n{SECOND}"), "several messages"),
        ((notification("Why?") + "\n").replace("Message-ID", "X") * 2, "several messages"),
        (json.dumps([{"url": PULL, "body": "x", "user": "ana", "type": "note"}]), "looks like"),
        (zipped({"a": FIRST}, zipfile.ZIP_BZIP2), "not packed with Deflate"),
        (zipped({"a": FIRST})[:-30], "cut short"),
        (FIRST.replace("<1@", "<acme/api/pull/5/c1@"), "without the footer"),
        (wrapped([gzip.compress] * 9), "packed over 8 times"),
    ],
    ids=range(12),
)
def test_what_is_not_understood_is_refused_and_not_stored(content, reason):
    (problem,) = results(content)
    assert reason in problem.reason


@pytest.mark.parametrize(
    ("start", "line"),
    [("", " \r\n"), (mbox(FIRST), "\r"), (json.dumps(rest(1, "x")), "\n"), ("[{},", "\n")],
    ids=range(4),
)
def test_a_bomb_of_lines_is_refused_at_its_start(start, line):
    positions = []
    path = Path(save(gzip.compress((start + line * 1_000_000).encode(), 1) * 20))
    *_, last = read_files([path], on_bytes=lambda _, position: positions.append(position))
    assert "lines a byte" in last.reason
    assert max(positions) < path.stat().st_size / 2


def test_the_members_of_an_archive_share_its_limit(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_RATIO_FROM_BYTES", limits.MEGABYTE)
    inner = zipped({f"{number}.json": "[" + " " * 300_000 + "]" for number in range(100)})
    *passed, last = results(zipped({"inner.zip": inner}))
    assert "500 times its size" in last.reason
    assert len(passed) < 10


def forward(*parts, subject="Fwd: Re: [PATCH] net: dial out"):
    body = "".join(f"--b{len(parts)}\n{part}\n" for part in ["\nSee these.", *parts])
    kind = f"multipart/mixed; boundary=b{len(parts)}"
    return message(f"{body}--b{len(parts)}--", subject, "Cy Dorn", 3, Content_Type=kind)


def attached(mail, kind="message/rfc822", is_encoded=False):
    if is_encoded:
        return f"Content-Type: {kind}\nContent-Transfer-Encoding: base64\n\n" + (
            base64.encodebytes(mail.encode()).decode()
        )
    return f"Content-Type: {kind}\n\n{mail}"


@pytest.mark.parametrize(
    "mail",
    [
        forward(attached(FIRST), attached(SECOND)),
        forward(attached(forward(attached(FIRST), attached(SECOND))), subject="Old reviews"),
        forward(
            attached(FIRST, is_encoded=True),
            attached(SECOND, 'application/octet-stream; name="b.EML"', is_encoded=True),
        ),
        forward(attached(FIRST), attached(SECOND), subject="Re: [PATCH] net: dial out"),
        forward(attached(mbox(FIRST, SECOND), "application/mbox", is_encoded=True)),
    ],
    ids=range(5),
)
def test_attached_mail_is_its_own_senders(mail):
    assert read(mail) == (BOTH, [])


def test_a_transfer_encoding_with_a_space_behind_it():
    body = base64.encodebytes(f"{PATCH}\nWhy 80?".encode()).decode()
    assert read(message(body, Content_Transfer_Encoding="base64 ")) == (BOTH[:1], [])


def test_an_attached_outlook_file_is_refused():
    mail = forward(attached("\0\0", 'application/vnd.ms-outlook; name="a.msg"', is_encoded=True))
    assert "attachment 1: is not mail" in read(mail)[1][0]


def test_mail_forwarded_in_the_text_is_its_own_senders_and_has_no_date():
    text = f"See this.\n\n---------- Forwarded message ---------\n{FIRST}"
    (comment,) = results(message(text, "Fwd: Re: [PATCH] net: dial out", "Cy Dorn", 3))
    assert (comment.author, comment.body, comment.created_at) == (*BOTH[0], None)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-8-sig"])
@pytest.mark.parametrize("indent", [None, 4])
@pytest.mark.parametrize("is_wrapped", [True, False])
def test_json_as_powershell_writes_it(encoding, indent, is_wrapped):
    items = [rest(1, "Größe 上\u0a0a?", created_at="DATE")]
    value = {"value": items, "Count": 1} if is_wrapped else items
    text = json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", "\r\n")
    (comment,) = results(text.replace("DATE", r"\/Date(1577836801000)\/").encode(encoding))
    assert (comment.body, comment.created_at) == ("Größe 上\u0a0a?", comment.updated_at)


def migration(**repository):
    def item(kind, anchor, body, **fields):
        facts = {"user": "https://github.com/ana", "created_at": WHEN, "pull_request": PULL}
        return {"type": kind, "url": PULL + anchor, "body": body, **facts, **fields}

    inline = "pull_request_review_comment"
    files = {
        "issue_comments": [
            item("issue_comment", "#issuecomment-1", "Built", user="https://github.com/ci[bot]"),
            item(
                "issue_comment", "", "Me too", pull_request=None, url=PULL.replace("pull", "issues")
            ),
        ],
        "pull_request_review_comments": [
            item(inline, "/files#r2", "Free it", path="a.c", state=1),
            item(inline, "/files#r3", "Done", in_reply_to=f"{PULL}/files#r2", user=None),
            item(inline, "/files#r4", "Draft", state=0),
        ],
        "pull_request_reviews": [item("pull_request_review", "/files#pullrequestreview-5", "Good")],
        "pull_requests": [item("pull_request", "", "Why", title="Count", merged_at=WHEN)],
        "repositories": [{"type": "repository", "url": PULL[:-7], **repository}],
        "users": [{"type": "user", "url": "https://github.com/ana"}],
    }
    if not repository:
        del files["repositories"]
    return {f"{name}_000001.json": json.dumps(items, indent=2) for name, items in files.items()} | {
        "repositories/acme/api.git/HEAD": "ref: refs/heads/main",
        "schema.json": '{"version": "1.0.1"}',
    }


def test_a_migration_archive_gives_what_the_api_would(kb):
    report = kb.ingest(save(gzip.compress(tar(migration(private=False)))))
    assert (report.unreadable, report.hidden) == (0, [])
    names = ("id", "author", "is_bot", "reply_to", "url", "review_state")
    assert sorted(tuple(each[name] for name in names) for each in exported(kb)) == [
        ("c1", "ci[bot]", True, None, f"{PULL}#issuecomment-1", "merged"),
        ("r2", "ana", False, None, f"{PULL}#discussion_r2", "merged"),
        ("r3", None, False, "r2", f"{PULL}#discussion_r3", "merged"),
        ("v5", "ana", False, None, f"{PULL}#pullrequestreview-5", "merged"),
    ]


@pytest.mark.parametrize("pack", [folder, tar, zipped])
@pytest.mark.parametrize(
    ("repository", "privacy"),
    [
        ({"private": False}, None),
        ({"private": True}, "project"),
        ({"private": False, "visibility": "internal"}, "project"),
        ({}, "project"),
    ],
)
def test_a_migrated_repository_is_closed_from_its_first_record(pack, repository, privacy):
    found = results(pack(migration(**repository)))
    assert [each.private for each in found if isinstance(each, Review)] == [privacy] * 5
