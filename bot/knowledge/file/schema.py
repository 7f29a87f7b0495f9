"""Defines the file's format.

A released migration is never edited: add one, and raise FORMAT_VERSION.
"""

import numpy as np
from sqlite_utils import Database, Migrations

APPLICATION_ID = int.from_bytes(b"Prec")
FORMAT_VERSION = 3

migrations = Migrations("precedent")

_STORED = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value);
CREATE TABLE projects (
    pk INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE COLLATE NOCASE, channel TEXT);
CREATE TABLE reviews (
    pk INTEGER PRIMARY KEY AUTOINCREMENT, project_pk INTEGER NOT NULL, key TEXT NOT NULL,
    review TEXT COLLATE NOCASE, review_url TEXT, review_title TEXT, review_author TEXT,
    review_state TEXT, review_closed_at TEXT, stamps TEXT, review_description TEXT,
    UNIQUE (key, project_pk));
CREATE INDEX reviews_by_name ON reviews (review);
CREATE TABLE comments (
    pk INTEGER PRIMARY KEY AUTOINCREMENT, review_pk INTEGER NOT NULL, id TEXT NOT NULL,
    has_source_id INTEGER NOT NULL, author TEXT, author_name TEXT, is_bot INTEGER NOT NULL,
    quoted INTEGER NOT NULL, created_at TEXT, updated_at TEXT, path TEXT, line INTEGER,
    reply_to TEXT, url TEXT NOT NULL, body TEXT NOT NULL, code TEXT);
CREATE INDEX comments_by_id ON comments (id, review_pk);
CREATE INDEX comments_by_review ON comments (review_pk, has_source_id);
CREATE TABLE aliases (
    id TEXT, comment_pk INTEGER, PRIMARY KEY (id, comment_pk)) WITHOUT ROWID;
CREATE INDEX aliases_by_comment ON aliases (comment_pk);
CREATE TABLE sources (
    pk INTEGER PRIMARY KEY, address TEXT NOT NULL UNIQUE COLLATE NOCASE, project TEXT,
    audience_given INTEGER NOT NULL DEFAULT 0, cursor TEXT, round INTEGER NOT NULL DEFAULT 0,
    comments INTEGER NOT NULL DEFAULT 0, last_success TEXT, last_error TEXT);
CREATE TABLE supplied (
    comment_pk INTEGER PRIMARY KEY, source_pk INTEGER NOT NULL, round INTEGER NOT NULL);
CREATE INDEX supplied_by_source ON supplied (source_pk, round);
CREATE TABLE forgotten (
    kind TEXT, value TEXT, together TEXT NOT NULL, PRIMARY KEY (kind, value)) WITHOUT ROWID;
CREATE TABLE tombstones (
    review_key TEXT NOT NULL, project TEXT NOT NULL, id TEXT NOT NULL, url TEXT NOT NULL,
    speaker TEXT NOT NULL, wording TEXT NOT NULL, path TEXT, line INTEGER,
    forgotten INTEGER NOT NULL);
CREATE INDEX tombstones_by_review ON tombstones (review_key);
CREATE INDEX tombstones_by_id ON tombstones (id)
"""

# Terms arrive stemmed and parted by spaces, so the tokenizer has only to leave them whole.
_TOKENIZER = """tokenize="ascii tokenchars '+-<>=!&|#*'", columnsize=0"""

_DERIVED = f"""
CREATE TABLE remarks (
    comment_pk INTEGER PRIMARY KEY, review_pk INTEGER NOT NULL, kind INTEGER NOT NULL,
    substance REAL NOT NULL, stamp INTEGER, terms TEXT NOT NULL, context TEXT NOT NULL,
    quotes TEXT NOT NULL);
CREATE INDEX remarks_by_stamp ON remarks (stamp, kind, review_pk) WHERE stamp IS NOT NULL;
CREATE VIRTUAL TABLE prose_words USING fts5 (
    terms, content=remarks, content_rowid=comment_pk, {_TOKENIZER});
CREATE VIRTUAL TABLE context_words USING fts5 (
    context, content=remarks, content_rowid=comment_pk, {_TOKENIZER});
CREATE VIRTUAL TABLE change_words USING fts5 (title, description, {_TOKENIZER});
CREATE TABLE vocabulary (word TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE people (
    pk INTEGER PRIMARY KEY AUTOINCREMENT, project_pk INTEGER NOT NULL, handle TEXT NOT NULL,
    name TEXT NOT NULL, UNIQUE (project_pk, handle, name));
CREATE TABLE paths (
    pk INTEGER PRIMARY KEY AUTOINCREMENT, project_pk INTEGER NOT NULL, path TEXT NOT NULL,
    UNIQUE (project_pk, path));
CREATE TABLE cards (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, comment_pk INTEGER NOT NULL UNIQUE, card BLOB NOT NULL);
CREATE TABLE awaiting_vectors (comment_pk INTEGER PRIMARY KEY, day INTEGER NOT NULL);
CREATE INDEX awaiting_by_day ON awaiting_vectors (day);
CREATE TABLE vectors (comment_pk INTEGER PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE sketches (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, comment_pk INTEGER NOT NULL UNIQUE, sketch BLOB NOT NULL)
"""


@migrations()
def format_1(db: Database) -> None:
    """Creates the tables of release 0.1.0."""
    for statement in f"{_STORED};{_DERIVED}".split(";"):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")


@migrations()
def format_2(db: Database) -> None:
    """Adds tables, columns and indexes. repairs.py then mends the rows that format 1 stored."""
    _add_sync_state(db)
    _add_addresses(db)
    _add_former_homes(db)
    _add_groups(db)
    _add_lookup_indexes(db)
    _add_marks(db)
    _add_hunks(db)
    db.execute("PRAGMA user_version = 2")


def _add_sync_state(db: Database) -> None:
    sources = db.table("sources")
    sources.add_column("repository_id", str)
    sources.add_column("set_aside", str)
    sources.add_column("warning", str)


def _add_addresses(db: Database) -> None:
    """Keeps every address that a followed repository has had, also after it is unfollowed."""
    db.table("addresses").create({"address": str, "project": str}, pk="address")
    for name, event in (("followed", "INSERT"), ("moved", "UPDATE OF address")):
        db.execute(
            f"""CREATE TRIGGER source_{name} AFTER {event} ON sources WHEN new.project IS NOT NULL
                BEGIN
                    DELETE FROM addresses WHERE address = new.address COLLATE NOCASE;
                    INSERT INTO addresses (address, project) VALUES (new.address, new.project);
                END"""
        )


def _add_former_homes(db: Database) -> None:
    """Keeps the project of each forgotten review, under its link key or a hash."""
    db.table("former_homes").create({"mark": str, "project": str}, pk=("mark", "project"))


def _add_groups(db: Database) -> None:
    """Keeps the followed groups, the restricted patterns, and why a project is hidden."""
    texts = ["address", "since", "changes_from", "waiting", "last_success", "last_error"]
    db.table("followed_groups").create(dict.fromkeys(texts, str), pk="address")
    db.table("restricted_patterns").create({"pattern": str, "channel": str}, pk="pattern")
    db.table("projects").add_column("hidden", str)
    sources = db.table("sources")
    sources.add_column("is_private", int)
    sources.add_column("since", str)
    sources.add_column("read_from", str)


def _add_lookup_indexes(db: Database) -> None:
    """Spares each arriving comment a scan of its review."""
    tombstones = db.table("tombstones")
    tombstones.create_index(["review_key", "speaker", "wording", "path", "line"])
    tombstones.create_index(["review_key", "speaker", "path", "line"])
    tombstones.create_index(["review_key", "id"])
    db.execute("DROP INDEX tombstones_by_review")
    db.execute(
        """CREATE INDEX comments_by_parent ON comments (reply_to, review_pk)
           WHERE reply_to IS NOT NULL"""
    )


def _add_marks(db: Database) -> None:
    """Keeps maintainers' word that a remark is the rule, or is outdated."""
    columns = {"comment_pk": int, "standing": str, "marked_by": str, "marked_at": str}
    db.table("marks").create(columns, pk="comment_pk")


def _add_hunks(db: Database) -> None:
    """Keeps each hunk once. repairs.py then fills the table, and drops `comments.code`."""
    db.table("hunks").create({"pk": int, "checksum": int, "packed": bytes}, pk="pk")
    db.table("hunks").create_index(["checksum"])
    db.table("comments").add_column("hunk_pk", int)
    db.execute("CREATE INDEX comments_by_hunk ON comments (hunk_pk) WHERE hunk_pk IS NOT NULL")
    for name, event in (("deleted", "DELETE"), ("changed", "UPDATE OF hunk_pk")):
        db.execute(
            f"""CREATE TRIGGER comment_{name} AFTER {event} ON comments
                WHEN old.hunk_pk IS NOT NULL BEGIN
                    DELETE FROM hunks WHERE pk = old.hunk_pk
                    AND NOT EXISTS (SELECT 1 FROM comments WHERE hunk_pk = old.hunk_pk);
                END"""
        )


@migrations()
def format_3(db: Database) -> None:
    """Gives the tables plain names, and repositories rows. repairs.py then fills those."""
    for statement in f"{_PLAIN_NAMES};{_ACCESS};{_REPOSITORIES};{_GUIDES}".split(";"):
        db.execute(statement)
    _code_vectors_by_sign(db)
    db.execute("PRAGMA user_version = 3")


_PLAIN_NAMES = """
ALTER TABLE cards RENAME TO comment_columns;
ALTER TABLE comment_columns RENAME card TO packed;
ALTER TABLE sketches RENAME TO binary_codes;
ALTER TABLE binary_codes RENAME sketch TO code;
ALTER TABLE awaiting_vectors RENAME TO embedding_queue;
ALTER TABLE embedding_queue RENAME day TO urgency;
DROP INDEX awaiting_by_day;
CREATE INDEX embedding_queue_by_urgency ON embedding_queue (urgency);
ALTER TABLE remarks RENAME kind TO category;
ALTER TABLE remarks RENAME substance TO prior;
ALTER TABLE remarks RENAME stamp TO template;
DROP INDEX remarks_by_stamp;
CREATE INDEX remarks_by_template ON remarks (template, category, review_pk)
    WHERE template IS NOT NULL;
ALTER TABLE reviews RENAME stamps TO field_versions;
ALTER TABLE former_homes RENAME TO former_projects;
ALTER TABLE former_projects RENAME mark TO key;
UPDATE forgotten SET kind = 'author in any order' WHERE kind = 'author'
"""

_ACCESS = """
ALTER TABLE restricted_patterns RENAME channel TO channels;
ALTER TABLE projects RENAME channel TO channels;
ALTER TABLE projects RENAME hidden TO privacy;
ALTER TABLE projects ADD pattern TEXT;
ALTER TABLE projects ADD opened TEXT;
ALTER TABLE projects ADD folded_name TEXT;
CREATE UNIQUE INDEX projects_by_name ON projects (folded_name);
ALTER TABLE reviews ADD repository_key TEXT;
CREATE INDEX reviews_by_project ON reviews (project_pk, repository_key);
CREATE INDEX reviews_by_repository_key ON reviews (repository_key, project_pk)
"""

_REPOSITORIES = """
DROP TRIGGER source_followed;
DROP TRIGGER source_moved;
ALTER TABLE addresses RENAME TO old_addresses;
ALTER TABLE supplied RENAME TO old_supplied;
CREATE TABLE repositories (
    pk INTEGER PRIMARY KEY AUTOINCREMENT, server TEXT NOT NULL, forge_id TEXT,
    address TEXT NOT NULL, project_pk INTEGER NOT NULL, is_followed INTEGER NOT NULL DEFAULT 0,
    is_left_out INTEGER NOT NULL DEFAULT 0, cursor TEXT, round INTEGER NOT NULL DEFAULT 0,
    set_aside TEXT, since TEXT, read_from TEXT, last_success TEXT, last_error TEXT,
    UNIQUE (forge_id, server));
CREATE INDEX repositories_by_project ON repositories (project_pk);
CREATE TABLE addresses (key TEXT PRIMARY KEY, repository_pk INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX addresses_by_repository ON addresses (repository_pk);
CREATE TABLE supplied (
    comment_pk INTEGER PRIMARY KEY, repository_pk INTEGER NOT NULL, round INTEGER NOT NULL);
CREATE INDEX supplied_by_repository ON supplied (repository_pk, round);
ALTER TABLE reviews ADD repository_pk INTEGER;
ALTER TABLE reviews ADD checked_at TEXT;
ALTER TABLE reviews ADD check_due_at TEXT;
ALTER TABLE reviews ADD misses INTEGER NOT NULL DEFAULT 0;
CREATE INDEX reviews_by_check ON reviews (repository_pk, checked_at) WHERE repository_pk NOT NULL;
CREATE INDEX reviews_by_due_check ON reviews (repository_pk, check_due_at)
    WHERE repository_pk NOT NULL;
CREATE TABLE dropped_files (
    path TEXT PRIMARY KEY, signature TEXT, comments INTEGER NOT NULL, last_success TEXT,
    last_error TEXT);
INSERT INTO dropped_files SELECT address, cursor, comments, last_success, last_error FROM sources
    WHERE project IS NULL ORDER BY pk
"""

# For written guides, and for a mark on all remarks up to a day.
_GUIDES = """
CREATE TABLE documents (
    pk INTEGER PRIMARY KEY AUTOINCREMENT, project_pk INTEGER NOT NULL, repository_pk INTEGER,
    url TEXT NOT NULL, title TEXT, body TEXT NOT NULL, updated_at TEXT, UNIQUE (project_pk, url));
ALTER TABLE marks ADD covers_before TEXT
"""

# Format 3 keeps these until repairs.py has read them.
REPLACED_TABLES = ["sources", "old_addresses", "old_supplied"]


def _code_vectors_by_sign(db: Database) -> None:
    """Makes the binary codes anew. They were taken against a mean that every project swayed."""

    def code(pk: int, vector: bytes) -> bytes:
        signs = np.packbits(np.frombuffer(vector, np.int8) > 0).tobytes()
        return pk.to_bytes(8, "little") + signs + bytes(-len(signs) % 8)

    db.conn.create_function("binary_code", 2, code)
    db.execute(
        """REPLACE INTO binary_codes (comment_pk, code)
           SELECT comment_pk, binary_code(comment_pk, vector) FROM vectors"""
    )
    db.execute("DELETE FROM meta WHERE key IN ('mean', 'mean_of')")
