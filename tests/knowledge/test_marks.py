from datetime import UTC, datetime
from pathlib import Path

import pytest

from bot import Viewer
from bot.errors import AmbiguousNameError, NotFoundError, UsageError
from bot.knowledge.access.moves import move_review
from bot.knowledge.file.marks import load_marks
from bot.knowledge.file.rows import comments_at
from tests.support import database, fill, record

REMARK = record("Close the file before you return. A leak here is hard to find.", review=1, id="r1")


def standings(kb):
    marks = load_marks(database(kb))
    comments = comments_at(database(kb), marks)
    return {comments[pk].id: mark.standing for pk, mark in marks.items()}


def test_a_mark_has_its_maintainer_and_time_and_moves_the_version(kb):
    fill(kb, REMARK)
    versions, started = [kb.version()], datetime.now(UTC)
    assert kb.mark(REMARK["url"], "rule", by="Ines").id == "r1"
    (mark,) = load_marks(database(kb)).values()
    assert (mark.standing, mark.by) == ("rule", "Ines")
    assert started <= mark.at <= datetime.now(UTC)
    versions.append(kb.version())
    kb.mark("r1", None, by="Ines")
    assert standings(kb) == {}
    assert versions[0] < versions[1] < kb.version()


def test_the_scope_holds_only_the_marks_that_the_asker_may_see(kb):
    fill(kb, REMARK, record("Use the old pool", id="r2", project="acme/vault"))
    kb.mark("r1", "rule", by="Ines")
    kb.mark("r2", "outdated", by="Ines")
    with kb._knowledge.snapshot(Viewer.operator()) as snapshot:
        scope = snapshot.scope
        assert (scope.rules.nonzero()[0].tolist(), scope.outdated.nonzero()[0].tolist()) == (
            [1],
            [2],
        )
    with kb._knowledge.snapshot(Viewer().within(["acme/api"])) as snapshot:
        assert list(snapshot.scope.marks) == [1]
        assert not snapshot.scope.outdated.any()


def test_what_cannot_be_marked_is_refused(kb):
    fill(kb, REMARK, record("Another one", id="r1", project="acme/vault"))
    with pytest.raises(AmbiguousNameError):
        kb.mark("r1", "rule", by="Ines")
    with pytest.raises(NotFoundError):
        kb.mark("r1", "rule", by="Ines", project="acme/vault", projects=["acme/api"])
    for standing, by in (("great", "Ines"), ("rule", " ")):
        with pytest.raises(UsageError):
            kb.mark("r1", standing, by=by, project="acme/api")
    assert standings(kb) == {}


def test_a_mark_survives_storing_again_and_reindexing(kb):
    fill(kb, REMARK)
    kb.mark("r1", "rule", by="Ines")
    fill(kb, REMARK | {"line": 4, "body": REMARK["body"].replace(". ", ".\n")})
    kb.reindex()
    assert standings(kb) == {"r1": "rule"}


@pytest.mark.parametrize(("standing", "left"), [("rule", {}), ("outdated", {"r1": "outdated"})])
def test_an_edit_clears_only_a_rule(kb, standing, left):
    fill(kb, REMARK)
    kb.mark("r1", standing, by="Ines")
    fill(kb, REMARK | {"body": "Never close the file.", "updated_at": "2024-05-01T00:00:00Z"})
    assert standings(kb) == left


def test_a_mark_follows_a_quotation_into_its_original(kb):
    parts = ["Close the file before you return.", "A leak here is hard to find."]
    fill(kb, *(REMARK | {"id": None, "quoted": True, "body": part} for part in parts))
    kb.mark(list(kb.export())[1].id, "rule", by="Ines")
    fill(kb, REMARK)
    assert standings(kb) == {"r1": "rule"}


def test_a_mark_survives_when_two_reviews_are_joined(kb):
    moved = REMARK | {"project": "acme/old", "url": "https://example.org/acme/old/pull/1#c1"}
    fill(kb, REMARK, moved)
    kb.mark("r1", "rule", by="Ines", project="acme/old")
    with database(kb).writing():
        move_review(database(kb), 2, 1, database(kb).value("SELECT key FROM reviews WHERE pk = 1"))
    assert list(load_marks(database(kb))) == [1]


def test_forget_takes_a_remarks_mark_and_a_maintainers_name(kb):
    fill(kb, REMARK, record("Keep it short", id="r2", author="quillon"))
    kb.mark("r1", "rule", by="Quillon")
    kb.mark("r2", "rule", by="Ines")
    kb.forget(author="quillon")
    assert [(pk, mark.by) for pk, mark in load_marks(database(kb)).items()] == [(1, None)]
    assert not any(b"quillon" in file.read_bytes().lower() for file in Path().glob("*.db*"))


def test_the_command_says_what_it_marked(kb, run):
    fill(kb, REMARK)
    assert run("mark", "r1", "--outdated").out.startswith('Marked as outdated: "Close the file')
    assert standings(kb) == {"r1": "outdated"}
    assert run("mark", "r1").status == run("mark", "r1", "--rule", "--clear").status == 2
    assert run("mark", "r9", "--rule").status == 1
    assert run("mark", "r1", "--clear").status == 0
    assert standings(kb) == {}
