"""Brings the rows of an older format under today's rules, in the transaction that upgrades it."""

import json
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime

from bot import links
from bot.identity import fold
from bot.knowledge import erasure
from bot.knowledge.access.addresses import repository_key
from bot.knowledge.access.moves import gather_reviews, move_review
from bot.knowledge.access.projects import Project, Projects
from bot.knowledge.access.resolver import is_empty, resolve
from bot.knowledge.access.restrict import set_audience
from bot.knowledge.file import rows
from bot.knowledge.file.database import ANY_OF, Database, json_list
from bot.knowledge.following.provenance import DUE_AT_ONCE, MISSES_UNTIL_HIDDEN, first_check_due
from bot.knowledge.following.repositories import Repositories, StoredRepository
from bot.knowledge.index.update import index_comments, index_reviews
from bot.patterns import matches_project
from bot.redaction import redact, redact_link

_READ_AT_ONCE = 200
_PROJECT_OF, _UNFOLLOWED = "project of repository ", "unfollowed "


def repair(db: Database, version: int) -> None:
    """Fills what format 3 adds, masks stored secrets, and closes what is known to be closed."""
    if version == 1:
        _move_hunks(db)
    _key_projects(db)
    _set_audiences(db)
    in_doubt = _add_repositories(db, version)
    _key_reviews(db)
    _mask_secrets(db)
    _mask_exclusions(db)
    _schedule_checks(db, in_doubt)
    _apply_patterns(db)
    _apply_stray_names(db)
    _keep_hosts_closed(db)
    projects = Projects(db)
    for project in projects.all():
        gather_reviews(db, projects, project)
    # Free pages may hold secrets even where no row does.
    erasure.schedule(db, "upgrade")


def _move_hunks(db: Database) -> None:
    """Moves the hunks out of the column in which format 1 had them."""
    query = "SELECT pk, code FROM comments WHERE pk > ? ORDER BY pk LIMIT ?"
    total, done, last = db.value("SELECT count(*) FROM comments"), 0, 0
    while found := db.execute(query, last, _READ_AT_ONCE).fetchall():
        keys = [(rows.store_hunk(db, code), pk) for pk, code in found]
        db.execute_many("UPDATE comments SET hunk_pk = ?, code = NULL WHERE pk = ?", keys)
        last, done = found[-1]["pk"], done + len(found)
        db.progress.step("Upgrading hunks", done, total)


def _key_projects(db: Database) -> None:
    """Joins projects whose names differ only in letter case, unless that would add readers."""
    spellings = defaultdict(list)
    for pk, name, channels in db.execute("SELECT pk, name, channels FROM projects ORDER BY pk"):
        spellings[fold(name)].append(Project(name, pk, tuple((channels or "").split())))
    for key, projects in spellings.items():
        kept = max(projects, key=lambda project: bool(project.channels))
        db.execute("UPDATE projects SET folded_name = ? WHERE pk = ?", key, kept.pk)
        for other in projects:
            if other == kept:
                continue
            name = kept.name if kept.is_within(other) else f"{other.name}-{other.pk}"
            for table in ("sources", "old_addresses", "tombstones"):
                db.execute(f"UPDATE {table} SET project = ? WHERE project = ?", name, other.name)
            query = "UPDATE projects SET name = ?, folded_name = ? WHERE pk = ?"
            db.execute(query, f"{other.name}-{other.pk}", f"{key}-{other.pk}", other.pk)
            if name == kept.name:
                query = "SELECT pk, key FROM reviews WHERE project_pk = ?"
                for pk, review_key in db.execute(query, other.pk).fetchall():
                    move_review(db, pk, kept.pk, review_key)
                db.execute("DELETE FROM projects WHERE pk = ?", other.pk)


def _set_audiences(db: Database) -> None:
    """Gathers in each project's row what its sources and groups knew of who may read it."""
    projects = Projects(db)
    query = "SELECT project, audience_given, is_private FROM sources WHERE project IS NOT NULL"
    for name, audience_given, is_private in db.execute(query).fetchall():
        project = projects.get(name)
        privacy = project.privacy or {0: "public", 1: "private"}.get(is_private)
        opened = None
        if audience_given and not project.channels:
            opened = "while public" if is_private == 0 or project.privacy else "always"
        projects.change(project, privacy=privacy, opened=opened)
    for waiting in db.column("SELECT waiting FROM followed_groups"):
        for project in map(projects.get, json.loads(waiting or "[]")):
            if project.pk and not project.privacy:
                projects.change(project, privacy="private")


def _add_repositories(db: Database, version: int) -> list[int]:
    """Makes one row of what `sources`, the old addresses and `meta` said of each repository.

    Returns the keys of those that may have been read signed in, though they have no audience.
    """
    repositories, projects = Repositories(db), Projects(db)
    facts = dict(map(tuple, db.execute("SELECT key, value FROM meta")))
    by_project: dict[str, StoredRepository] = {}

    def add(repository_id: str | None, address: str, project: str) -> StoredRepository:
        server = repository_id or links.host_of(address) or ""
        added = repositories.add(server, address, projects.key_of(project))
        keys = (repository_id, address.casefold())
        is_left_out = any(f"{_UNFOLLOWED}{key}" in facts for key in keys)
        repositories.update(added, is_left_out=is_left_out)
        by_project.setdefault(fold(project), added)
        return added

    sources = db.execute("SELECT * FROM sources WHERE project IS NOT NULL ORDER BY pk").fetchall()
    old_addresses = db.execute("SELECT * FROM old_addresses ORDER BY rowid").fetchall()
    new_keys, in_doubt = {}, []
    for source in sources:
        added = add(source["repository_id"], source["address"], source["project"])
        new_keys[source["pk"]] = added.pk
        kept = ["round", "since", "read_from", "last_success", "set_aside"]
        db.execute(
            f"""UPDATE repositories SET is_followed = 1, cursor = ?, last_error = ?,
                {", ".join(f"{name} = ?" for name in kept)} WHERE pk = ?""",
            *(source["cursor"], source["last_error"] and redact(source["last_error"])),
            *(source[name] for name in kept),
            added.pk,
        )
        first_name = source["project"].removeprefix(f"{links.host_of(added.address)}/")
        if version == 1 and not fold(added.address).endswith(fold(f"/{first_name}")):
            # A project that is named unlike its repository has the repository's first name.
            repositories.take_address(added, f"{links.host_of(added.address)}/{first_name.lower()}")
        if source["warning"] or not (source["repository_id"] or source["audience_given"]):
            in_doubt.append(added.pk)
    last_addresses = {fold(row["project"]): row["address"] for row in old_addresses}
    for key, project in facts.items():
        repository_id = key.removeprefix(_PROJECT_OF)
        if key.startswith(_PROJECT_OF) and not repositories.with_id(repository_id):
            gone = f"https://{repository_id.partition(' ')[0]}/{project}~{len(by_project)}"
            add(repository_id, last_addresses.get(fold(project), gone), project)
    for address, project in old_addresses:
        owner = by_project.get(fold(project)) or add(None, last_addresses[fold(project)], project)
        repositories.take_address(owner, links.link_key(address))
    for repository in repositories.followed():
        repositories.take_address(repository, links.link_key(repository.address))
    db.execute(
        """INSERT INTO supplied SELECT comment_pk, new.value, round FROM old_supplied
           JOIN json_each(?) AS new ON CAST(new.key AS INTEGER) = source_pk""",
        json.dumps(new_keys),
    )
    db.execute("DELETE FROM meta WHERE key GLOB ? OR key GLOB ?", f"{_PROJECT_OF}*", "unfollowed *")
    return in_doubt


def _key_reviews(db: Database) -> None:
    """Gives each review its repository's key, and a link if its comments' links now name one."""
    query = "SELECT pk, project_pk, key, review_url FROM reviews"
    for pk, project_pk, key, review_url in db.execute(query).fetchall():
        db.execute("UPDATE reviews SET repository_key = ? WHERE pk = ?", repository_key(key), pk)
        if review_url:
            linked = links.review_in(review_url)
            new_key = links.link_key(redact_link(review_url)) if linked else _masked_key(key)
        else:
            new_key = _split_by_links(db, pk, project_pk) or _masked_key(key)
        if new_key != key:
            move_review(db, pk, project_pk, new_key)


def _split_by_links(db: Database, review_pk: int, project_pk: int) -> str | None:
    """Gives a row to each review that the comments' links name. Returns this row's new key."""
    by_key = defaultdict(list)
    for pk, url in db.execute("SELECT pk, url FROM comments WHERE review_pk = ?", review_pk):
        link = links.review_in(redact_link(url))
        by_key[link and links.link_key(link.url)].append((pk, link))
    own_key = None if None in by_key else next(iter(by_key), None)
    reviews = db.table("reviews")
    for key, comments in by_key.items():
        link = comments[0][1]
        if not (key and link):
            continue
        row = reviews.get(review_pk)
        fields = {"review": row["review"] or link.name, "review_url": link.url}
        if key == own_key:
            reviews.update(review_pk, fields)
            continue
        new_pk = reviews.insert(row | fields | {"pk": None, "key": f"new {key}"}).last_pk or 0
        query = "UPDATE comments SET review_pk = ? WHERE pk = ?"
        db.execute_many(query, [(new_pk, pk) for pk, _ in comments])
        index_comments(db, [pk for pk, _ in comments])
        index_reviews(db, [new_pk])
        move_review(db, new_pk, project_pk, key)
    return own_key


def _masked_key(key: str) -> str:
    """Masks a review's key, which is a name or a link without its scheme."""
    if key.startswith(("named ", "mid:", "mailto:")):
        return redact(key)
    return links.link_key(redact_link(f"https://{key}"))


def _mask_secrets(db: Database) -> None:
    reviews = _rewrite(
        db,
        "reviews",
        {"review_url": redact_link, "review_title": redact, "review_description": redact},
    )
    index_reviews(db, reviews)
    for pk in reviews:
        row = db.table("reviews").get(pk)
        if row["key"].startswith("named ") and not row["review"]:
            title = " ".join(row["review_title"].casefold().split())
            move_review(db, pk, row["project_pk"], f"named {title}")
    pks = {*_rewrite(db, "comments", {"url": redact_link, "body": redact})}
    pks.update(rows.rewrite_hunks(db, redact))
    index_comments(db, pks)
    # A comment keeps its id. The one that its source would be given today leads to it too.
    for pk in pks:
        comment = rows.comments_at(db, [pk])[pk]
        if not comment.has_source_id and comment.derived_id() != comment.id:
            db.table("aliases").insert({"id": comment.derived_id(), "comment_pk": pk}, ignore=True)
    _rewrite(db, "dropped_files", {"last_error": redact})


def _mask_exclusions(db: Database) -> None:
    _rewrite(db, "tombstones", {"url": redact_link, "review_key": _masked_key})
    for rowid, url in db.execute("SELECT rowid, url FROM tombstones").fetchall():
        if links.review_in(url):
            query = "UPDATE tombstones SET review_key = ? WHERE rowid = ?"
            db.execute(query, links.link_key(url), rowid)
    for key in db.column("SELECT key FROM former_projects WHERE instr(key, '/')"):
        query = "UPDATE OR REPLACE former_projects SET key = ? WHERE key = ?"
        db.execute(query, _masked_key(key), key)
    for value in db.column("SELECT value FROM forgotten WHERE kind = 'review'"):
        page = value.rpartition(" ")[2]
        if " named " in value:
            clean = redact(value)
        else:
            clean = _masked_key(page if links.review_in(f"https://{page}") else value)
        query = "UPDATE OR REPLACE forgotten SET value = ? WHERE kind = 'review' AND value = ?"
        db.execute(query, clean, value)


def _rewrite(db: Database, table: str, changes: dict[str, Callable[[str], str]]) -> list[int]:
    """Passes these columns of every row through their function. Returns the changed rows' keys."""
    query = f"SELECT rowid, {', '.join(changes)} FROM {table} WHERE rowid > ? ORDER BY 1 LIMIT ?"
    total, done, last = db.value(f"SELECT count(*) FROM {table}"), 0, 0
    changed = {}
    while found := db.execute(query, last, _READ_AT_ONCE).fetchall():
        for last, *texts in found:
            for (column, change), text in zip(changes.items(), texts, strict=True):
                if text and (new := change(text)) != text:
                    db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", new, last)
                    changed[last] = True
        done += len(found)
        if total > _READ_AT_ONCE:
            db.progress.step(f"Upgrading {table}", done, total)
    return list(changed)


def _schedule_checks(db: Database, in_doubt: list[int]) -> None:
    """Has the sweep visit each synced review. It was last seen no earlier than it was changed."""
    now = datetime.now(UTC)
    seen = db.execute(
        """SELECT review_pk, repository_pk, max(coalesce(updated_at, created_at)) FROM supplied
           JOIN comments ON comments.pk = comment_pk GROUP BY review_pk"""
    ).fetchall()
    query = "UPDATE reviews SET repository_pk = ?, checked_at = ?, check_due_at = ? WHERE pk = ?"
    values = [
        (repository_pk, changed_at or rows.to_column(now), first_check_due(pk, now), pk)
        for pk, repository_pk, changed_at in seen
    ]
    db.execute_many(query, values)
    # A Gerrit change that the next sync does not see as a stranger is on a restricted branch.
    db.execute(
        f"""UPDATE reviews SET check_due_at = ?, misses = ?
            WHERE repository_pk {ANY_OF} AND instr(key, '/+/')""",
        *(DUE_AT_ONCE, MISSES_UNTIL_HIDDEN - 1, json_list(in_doubt)),
    )


def _apply_patterns(db: Database) -> None:
    """Notes which channels a pattern gave, and limits what a group's link failed to cover."""
    projects = Projects(db)
    followed = {each.project for each in Repositories(db).followed()}
    for pattern, channels in projects.patterns.items():
        for project in resolve(db, pattern, projects.all()).projects:
            was_covered = project.name in followed or matches_project(pattern, project.name)
            if project.is_open and not was_covered:
                project = set_audience(db, projects, project, channels)
            if project.channels == channels and not project.pattern and not is_empty(db, project):
                projects.change(project, pattern=pattern)


def _apply_stray_names(db: Database) -> None:
    """Limits the open project that a short name or a link meant, where it made an empty one."""
    projects = Projects(db)
    forgotten = db.column("SELECT value FROM forgotten WHERE kind = 'project'")
    for stray in projects.all():
        if stray.channels and is_empty(db, stray) and fold(stray.name) not in forgotten:
            for project in resolve(db, stray.name, projects.all()).projects:
                if project.is_open and not project.has_audience:
                    set_audience(db, projects, project, stray.channels)


def _keep_hosts_closed(db: Database) -> None:
    """Lets a closed project that is named after a host keep that host's reviews.

    Links of Bitbucket, Gitea and Azure DevOps were once filed so, and now name their repository.
    """
    forgotten = db.column("SELECT value FROM forgotten WHERE kind = 'project'")
    query = """SELECT 1 FROM reviews JOIN projects ON projects.pk = project_pk
               WHERE repository_key GLOB ? AND repository_key LIKE '%/' || name"""
    for project in Projects(db).all():
        host = fold(project.name)
        is_closed = project.channels or host in forgotten
        is_known_forge = host in ("github.com", "gitlab.com") or db.value(query, f"{host}/*")
        if is_closed and "." in host and "/" not in host and not is_known_forge:
            db.execute("REPLACE INTO former_projects VALUES (?, ?)", host, project.name)
