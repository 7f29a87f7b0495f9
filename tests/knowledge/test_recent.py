from bot import Viewer
from tests.support import fill, record


def recent_years(kb, viewer):
    with kb._knowledge.snapshot(viewer) as snapshot:
        comments = snapshot.index.comments(snapshot.scope.recent.nonzero()[0].tolist())
    return [(each.project, (each.created_at or "none")[:4]) for each in comments]


def test_each_project_has_its_own_last_two_active_years(kb):
    def said(project, day, **fields):
        return record("Please close the cursor.", project=project, created_at=day, **fields)

    fill(
        kb,
        *(said("acme/old", day) for day in ("2012-01-01", "2014-06-01", "2016-01-01", None)),
        said("acme/old", "2020-01-01", author="dependabot[bot]"),
        *(said("acme/new", day) for day in ("2016-01-01", "2025-01-01")),
    )
    of_old = [("acme/old", "2014"), ("acme/old", "2016"), ("acme/old", "none")]
    assert recent_years(kb, Viewer.operator()) == [*of_old, ("acme/new", "2025")]
    assert recent_years(kb, Viewer().within(["acme/old"])) == of_old
