import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot import Precedent
from bot.identity import digest, own_words, speaker_digest
from tests.support import exported, fill, record

PULL = "https://a.org/acme/api/pull/1"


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


def test_a_mask_is_shown_in_place_of_a_secret_and_is_not_searched(kb):
    token = "ghp_" + "quagga7" * 6
    fields = dict.fromkeys(["review_title", "review_description", "code"], f"+use {token}")
    masked = record(f"Please rotate {token} before the release, since it has leaked.", **fields)
    fill(kb, masked, record("Never write a secret to the log, since many people read it."))
    assert b"quagga" not in on_disk()
    assert "rotate [secret] before" in kb.ask("rotate").excerpts[0].text
    assert [excerpt.text[:5] for excerpt in kb.ask("secret").excerpts] == ["Never"]


OLD_KEY = "ana:hunter@a.org/acme/api/pull/1"
OLD_LINK = f"https://{OLD_KEY}?email_token=quagga"
OLD_ID = "m-" + digest(OLD_KEY, "ana", own_words(f"Kept {OLD_LINK}"), None, "")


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
                speaker_digest("ana"),
                digest(own_words(f"Gone {OLD_LINK}")),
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
