import pytest


def test_table_writes_are_undone_with_their_transaction(kb):
    projects = kb.db.table("projects")
    with pytest.raises(KeyboardInterrupt), kb.db.writing():
        projects.insert({"pk": 1, "name": "a"})
        projects.upsert({"pk": 2, "name": "b"}, pk="pk")
        projects.update(1, {"channel": "C01"})
        projects.delete_where("pk = ?", [2])
        assert list(projects.rows) == [{"pk": 1, "name": "a", "channel": "C01"}]
        raise KeyboardInterrupt
    assert projects.count == 0
