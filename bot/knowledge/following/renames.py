"""Moves all that is known under a repository's address when the repository is renamed."""

from bot import links
from bot.knowledge.access.addresses import under
from bot.knowledge.access.moves import gather_reviews, move_review
from bot.knowledge.access.projects import Projects
from bot.knowledge.file.database import Database
from bot.knowledge.following.repositories import Repositories, StoredRepository


def rename(db: Database, moves: list[tuple[StoredRepository, str]]) -> None:
    """Gives each repository its new address. What was restricted or forgotten stays so."""
    repositories = Repositories(db)
    # One may take another's address, or two may swap, so all step aside first.
    aside = [f"{repository.address}~{repository.pk}" for repository, _ in moves]
    for (repository, _), parked in zip(moves, aside, strict=True):
        holder = repositories.at(repository.address)
        if holder and holder.pk == repository.pk:
            move_links(db, repository.address, parked)
    for (repository, address), parked in zip(moves, aside, strict=True):
        move_links(db, parked, address)
        repositories.take_address(repository, links.link_key(address))
        # Starting over reads every review again, also those that were set aside.
        repositories.update(repository, address=address, cursor=None, set_aside=[])
    for repository, _ in moves:
        # Mail may have brought reviews under the new name before the rename was known.
        gather_reviews(db, Projects(db), repositories.project_of(repository))


def move_links(db: Database, old: str, new: str) -> None:
    """Moves reviews, comments and exclusions. Old links would lead into whatever takes the name."""
    old_key, new_key = links.link_key(old), links.link_key(new)
    in_reviews = f"review_pk IN (SELECT pk FROM reviews WHERE {under('key')})"
    for table, column, condition in (
        ("comments", "url", in_reviews),
        ("reviews", "review_url", under("key")),
        ("tombstones", "url", under("review_key")),
    ):
        db.execute(
            f"""UPDATE {table} SET {column} = ?3 || substr({column}, length(?2) + 1)
                WHERE {condition} AND substr({column}, 1, length(?2)) = ?2 COLLATE NOCASE""",
            *(old_key, f"{old}/", f"{new}/"),
        )
    db.execute(
        """UPDATE OR REPLACE documents SET url = ?2 || substr(url, length(?1) + 1)
           WHERE substr(url, 1, length(?1)) = ?1 COLLATE NOCASE""",
        *(f"{old}/", f"{new}/"),
    )
    for table, column, condition in (
        ("tombstones", "review_key", "1"),
        ("former_projects", "key", "1"),
        ("forgotten", "value", "kind = 'review'"),
    ):
        db.execute(
            f"""UPDATE OR REPLACE {table} SET {column} = ?2 || substr({column}, length(?1) + 1)
                WHERE {condition} AND {under(column)}""",
            *(old_key, new_key),
        )
    query = f"SELECT pk, project_pk, key FROM reviews WHERE {under('key')}"
    for pk, project_pk, key in db.execute(query, old_key).fetchall():
        move_review(db, pk, project_pk, new_key + key.removeprefix(old_key))
