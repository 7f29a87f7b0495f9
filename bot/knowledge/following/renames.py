"""Moves all that is known under a repository's address when the repository is renamed."""

from bot import links
from bot.knowledge.access.moves import gather_reviews
from bot.knowledge.file.database import Database
from bot.knowledge.following import sources
from bot.knowledge.following.sources import Source

_KEY_COLUMNS = [
    ("reviews", "key"),
    ("tombstones", "review_key"),
    ("forgotten", "value"),
    ("former_homes", "mark"),
]
_LINK_COLUMNS = [("reviews", "review_url"), ("comments", "url"), ("tombstones", "url")]


def move_sources(db: Database, moves: list[tuple[Source, str]]) -> None:
    """Gives each source its new address. Reviews stay the same, and forgotten ones forgotten."""
    if len(moves) > 1:
        # One may take another's address, or two may swap, so all step aside first.
        for source, _ in moves:
            _move(db, source, f"{source.address}~{source.pk}")
            db.table("addresses").delete(source.address)
    for source, address in moves:
        _move(db, source, address)
    for source, _ in moves:
        # Mail may have brought reviews under the new name before the rename was known.
        gather_reviews(db, source.project)


def release_links(db: Database, address: str, project: str) -> None:
    """Ends a forgotten project's claim to the reviews under an address that another has taken."""
    start = f"{links.link_key(address)}/"
    db.table("former_homes").delete_where(
        "project = ? COLLATE NOCASE AND substr(mark, 1, ?) = ?", [project, len(start), start]
    )


def move_links(db: Database, old: str, new: str) -> None:
    """Moves the reviews, comments and exclusions under one address to another."""
    for table, column in _KEY_COLUMNS:
        _replace_start(db, table, column, links.link_key(old), links.link_key(new))
    # Old links would lead into any repository that takes the old name.
    for table, column in _LINK_COLUMNS:
        _replace_start(db, table, column, old, new)


def _move(db: Database, source: Source, address: str) -> None:
    move_links(db, source.address, address)
    # Starting over reads every review again, also those that were set aside.
    sources.update(db, source, address=address, cursor=None, set_aside=[])


def _replace_start(db: Database, table: str, column: str, old: str, new: str) -> None:
    db.execute(
        f"""UPDATE OR IGNORE {table} SET {column} = ?2 || substr({column}, length(?1) + 1)
            WHERE substr({column}, 1, length(?1)) = ?1 COLLATE NOCASE""",
        f"{old}/",
        f"{new}/",
    )
