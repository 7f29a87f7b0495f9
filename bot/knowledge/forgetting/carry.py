"""Carries what was forgotten, restricted or edited out over to an older copy of the file.

It only ever closes: what was opened or let in again since the copy was made is left as it was.
"""

from bot.knowledge.access.moves import gather_reviews, reviews_with_key, take_reviews
from bot.knowledge.access.projects import Projects
from bot.knowledge.access.restrict import restrict
from bot.knowledge.file.database import DamagedFileError, Database
from bot.knowledge.file.marks import clear_rule_if_edited
from bot.knowledge.file.rows import comments_at
from bot.knowledge.following.renames import rename
from bot.knowledge.following.repositories import Repositories
from bot.knowledge.forgetting.forget import remove_excluded
from bot.knowledge.index.update import index_comments, index_reviews
from bot.knowledge.store.guides import Guides


def carry_rules(present: Database, restored: Database) -> None:
    """Copies the present rules into a restored file, and applies them to what it has.

    If the present file is damaged, all the rules that can be read hold before that is raised.
    """
    with present.reading(), restored.writing():
        _carry_repositories(present, restored)
        _carry_audiences(present, restored)
        for table in ("forgotten", "tombstones", "former_projects"):
            _add_rows(present, restored, table)
    try:
        with present.reading():
            with restored.writing():
                _carry_placements(present, restored)
            # A rule about quotations is loose, and may fit a comment that it never removed.
            query = "SELECT 1 FROM comments WHERE id = ? AND url = ?"
            remove_excluded(restored, lambda each: bool(present.value(query, each.id, each.url)))
    except DamagedFileError:
        remove_excluded(restored, lambda each: False)
        raise
    with present.reading(), restored.writing():
        _carry_edits(present, restored)
        Guides(restored).carry_from(present)


def _carry_repositories(present: Database, restored: Database) -> None:
    """Follows the renames made since, because the present rules use today's links."""
    repositories, projects = Repositories(restored), Projects(restored)
    found = []
    for now in Repositories(present).all():
        then = repositories.with_id(now.id) if now.id else None
        keys = present.column("SELECT key FROM addresses WHERE repository_pk = ?", now.pk)
        for key in keys:
            holder = repositories.having_had(key)
            if not then and holder and (not holder.id or not now.id):
                then = holder
        found.append((now, then, keys))
    moves = [(then, now.address) for now, then, _ in found if then and then.address != now.address]
    rename(restored, moves)
    for now, then, keys in found:
        pk = projects.key_of(now.project)
        then = then or repositories.add(now.id or now.server, now.address, pk)
        for key in keys:
            repositories.take_address(then, key)


def _carry_audiences(present: Database, restored: Database) -> None:
    before, now = Projects(restored).patterns, Projects(present)
    for pattern, channels in now.patterns.items():
        if before.get(pattern) != channels:
            restrict(restored, pattern, channels, future=True)
    projects = Projects(restored)
    closed = []
    for project in now.all():
        then = projects.get(project.name)
        if project.may_be_private:
            then = projects.change(then, privacy=project.privacy)
        if not project.is_open:
            said = {name: getattr(project, name) for name in ("channels", "pattern", "opened")}
            closed.append(projects.change(then, **said))
    for project in closed:
        gather_reviews(restored, projects, project)


def _carry_placements(present: Database, restored: Database) -> None:
    """Moves each review that has since been moved to where fewer may read it."""
    projects = Projects(restored)
    for project in Projects(present).all():
        query = "SELECT key FROM reviews WHERE project_pk = ? AND review_url IS NOT NULL"
        for key in [] if project.is_open else present.column(query, project.pk):
            reviews = reviews_with_key(restored, key)
            take_reviews(restored, projects, projects.get(project.name), reviews)


def _carry_edits(present: Database, restored: Database) -> None:
    """Takes today's words for what a forge has supplied, so that nothing edited out returns."""
    edited = []
    query = "SELECT body, updated_at, id, url FROM comments JOIN supplied ON comment_pk = pk"
    for body, updated_at, *names in present.execute(query):
        outdated = "SELECT pk FROM comments WHERE id = ? AND url = ? AND body != ?"
        for pk in restored.column(outdated, *names, body):
            before = comments_at(restored, [pk])[pk]
            clear_rule_if_edited(restored, pk, before, before.model_copy(update={"body": body}))
            update = "UPDATE comments SET body = ?, updated_at = ? WHERE pk = ?"
            restored.execute(update, body, updated_at, pk)
            edited.append(pk)
    index_comments(restored, edited)
    reworded = []
    query = """SELECT key, review_title, review_description, field_versions FROM reviews
               WHERE repository_pk NOT NULL"""
    for row in present.execute(query):
        reworded += restored.column(
            """UPDATE reviews SET review_title = ?2, review_description = ?3, field_versions = ?4
               WHERE key = ?1 AND (review_title, review_description) IS NOT (?2, ?3)
               RETURNING pk""",
            *row,
        )
    index_reviews(restored, reworded)


def _add_rows(present: Database, restored: Database, table: str) -> None:
    known = set(map(tuple, restored.execute(f"SELECT * FROM {table}")))
    for row in map(tuple, present.execute(f"SELECT * FROM {table}")):
        if row not in known:
            restored.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
