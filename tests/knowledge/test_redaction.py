import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import Precedent
from bot.identity import derive_id, digest, normalized_body, person_digest
from bot.redaction import redact
from tests.support import exported, fill, record

PULL = "https://a.org/acme/api/pull/1"


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("git clone https://ana:hunter2@a.org/x.git", "git clone https://a.org/x.git"),
        ("redis://:hun@ter2@db:6379/0", "redis://db:6379/0"),
        (f"{PULL}?email_source=notifications&email_token=AB12#c1", f"{PULL}#c1"),
        (f"({PULL}?w=1&amp;email_token=AB12).", f"({PULL}?w=1)."),
        (f"{PULL}?EMAIL_TOKEN=AB12&w=1", f"{PULL}?w=1"),
        ("https://b.org/?u=a%3Femail_token%3DAB12%23c", "https://b.org/?u=a%3Femail_token%3D%23c"),
        (
            "<https://a.org/notifications/unsubscribe-auth/AB12>",
            "<https://a.org/notifications/unsubscribe-auth>",
        ),
        (
            "https://a.org/-/sent_notifications/ab12/unsubscribe",
            "https://a.org/-/sent_notifications/unsubscribe",
        ),
        ("https://a.org/unsubscribe?u=12&id=ab.", "https://a.org/unsubscribe."),
        (f"reply+{'AB12' * 8}@reply.a.org", "reply@reply.a.org"),
    ],
)
def test_secrets_are_taken_out(text, clean):
    assert redact(text) == clean


@pytest.mark.parametrize(
    "text",
    [
        "ssh://git@a.org:22/x and https://a.org:8080/@ana and ana+tag@a.org",
        "postgres://app:${PASSWORD}@db and https://%s:%s@host and https://u:<password>@host",
        "Rename email_token=x, see https://a.org/src/unsubscribe/handler.py?access_token={token}",
        '["https://a.org:80","ana@a.org"] and "https://"+user+":"+word+"@"+host',
        "[https://a.org:80](mailto:ana@a.org)",
    ],
)
def test_other_text_stays(text):
    assert redact(text) == text


@given(st.lists(st.sampled_from(["https://", "a.org", "/", ":", "@", "?", "&", "x=1", " ", "#"])))
def test_no_token_is_left_wherever_it_stands(parts):
    text = f"{PULL}?{''.join(parts)} {PULL}?email_token=SECRET&{''.join(parts)}"
    assert "SECRET" not in redact(text)


def on_disk():
    files = [file for file in Path().glob("precedent.db*") if "-old-" not in file.name]
    return b"".join(file.read_bytes() for file in files).lower()


def test_no_secret_reaches_the_file(kb):
    link = "https://ana:hunter@a.org/acme/api/pull/1?email_token=quagga#c1"
    fields = dict.fromkeys(["url", "review_url", "review_description", "code"], link)
    comment = record(f"See {link}", id=None, **fields)
    fill(kb, comment)
    assert exported(kb)[0]["url"] == f"{PULL}#c1"
    assert fill(kb, comment).outcomes == {"unchanged": 1}
    assert not [word for word in (b"hunter", b"quagga") if word in on_disk()]


OLD_KEY = "ana:hunter@a.org/acme/api/pull/1"
OLD_LINK = f"https://{OLD_KEY}?email_token=quagga"
OLD_ID = derive_id(OLD_KEY, "ana", f"Kept {OLD_LINK}", None, "")


@pytest.fixture
def old_file():
    """A file of format 1, with rows as release 0.1.0 wrote them."""
    shutil.copyfile(Path(__file__).parent / "formats/1.db", "precedent.db")
    with closing(sqlite3.connect("precedent.db")) as db, db:
        projects = [(50, "Équipe", None), (51, "équipe", "C01")]
        db.executemany("INSERT INTO projects VALUES (?, ?, ?)", projects)
        db.execute(
            """INSERT INTO reviews (pk, project_pk, key, review, review_url, review_description)
               VALUES (500, 50, ?, '#1', ?, ?)""",
            [OLD_KEY, f"https://{OLD_KEY}", OLD_LINK],
        )
        db.execute(
            """INSERT INTO comments (review_pk, id, has_source_id, author, is_bot, quoted, url,
               body) VALUES (500, ?, 0, 'ana', 0, 0, ?, ?)""",
            [OLD_ID, OLD_LINK, f"Kept {OLD_LINK}"],
        )
        db.execute(
            "INSERT INTO tombstones VALUES (?, 'Équipe', ?, ?, ?, ?, NULL, NULL, 1)",
            [
                OLD_KEY,
                "m-" + "0" * 16,
                OLD_LINK,
                person_digest("ana"),
                digest(normalized_body(f"Gone {OLD_LINK}")),
            ],
        )
        db.execute("INSERT INTO forgotten VALUES ('review', ?, 'x')", [f"{OLD_KEY}2"])
        db.execute("UPDATE sources SET last_error = ?", [f"Cannot reach {OLD_LINK}"])
        db.execute("INSERT INTO vocabulary VALUES ('quagga')")


def test_the_upgrade_takes_stored_secrets_out_and_everything_still_matches(old_file):
    with Precedent() as kb:
        assert not [word for word in (b"hunter", b"quagga") if word in on_disk()]
        again = [record(f"{word} {OLD_LINK}", id=None, url=OLD_LINK) for word in ("Kept", "Gone")]
        forgotten_review = record("Other", url=f"https://{OLD_KEY}2")
        assert fill(kb, *again, forgotten_review).outcomes == {"unchanged": 1, "kept out": 2}
        (kept,) = kb.thread(OLD_ID).excerpts
        assert (kept.url, kept.project) == (PULL, "équipe")
        assert "Équipe" not in kb.restrictions()
