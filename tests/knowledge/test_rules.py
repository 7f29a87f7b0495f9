"""Random histories of a knowledge base, some steps interrupted, checked against a simple model.

The model knows reviews by number and comments by id. It never looks at links, keys or names.
"""

import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from bot import Precedent
from tests.support import database, write_records
from tests.support.forges import GitHub, server

REPOSITORY, CHANNEL = "acme/api", "C01"
PULLS, OTHER_REVIEWS = [1, 2], [8, 9]

interruptions = st.none() | st.integers(1, 12) | st.integers(1, 80)


@dataclass(frozen=True)
class Remark:
    id: str
    review: int
    author: str

    @property
    def body(self):
        return f"Mind the socket {self.id}"


ON_FORGE = [Remark(f"r{n}", PULLS[n % 2], "ana") for n in range(1, 4)]
IN_FILES = [
    Remark(f"f{review}{author}", review, author)
    for review in PULLS + OTHER_REVIEWS
    for author in ("ana", "zed")
]
BY_BODY = {remark.body: remark for remark in ON_FORGE + IN_FILES}


class History(RuleBasedStateMachine):
    def __init__(self, forge):
        super().__init__()
        self.forge, forge.name = forge, REPOSITORY
        self.folder = tempfile.TemporaryDirectory(dir=".")
        self.kb = Precedent(Path(self.folder.name, "kb.db"), create=True)
        database(self.kb).execute("PRAGMA synchronous = OFF")
        self.names = [REPOSITORY]
        self.is_followed = False
        self.restricted = set()  # Projects.
        self.hidden = set()  # Reviews that an outsider must not see.
        self.stored = set()
        self.forgotten = {}  # For each target, the comments that it keeps out.

    def teardown(self):
        self.kb.close()
        self.folder.cleanup()

    def holders(self):
        """Each stored comment's project."""
        comments = list(self.kb.export())
        holders = {BY_BODY[comment.body]: comment.project for comment in comments}
        assert len(holders) == len(comments), "a comment is stored twice"
        return holders

    def barred(self):
        return set().union(*self.forgotten.values())

    def perform(self, action, interruption, adds=(), removes=()):
        """Runs an action, after a first attempt that Ctrl-C ends at its nth statement."""
        before = self.stored
        self.stored = (before | (set(adds) - self.barred())) - set(removes)
        if interruption:
            statements, execute = iter(range(interruption, 0, -1)), database(self.kb).execute

            def interrupted(*arguments):
                if next(statements, None) == 1:
                    raise KeyboardInterrupt
                return execute(*arguments)

            database(self.kb).execute = interrupted
            with suppress(KeyboardInterrupt):
                action()
            del database(self.kb).execute
            assert before & self.stored <= self.holders().keys() <= before | self.stored
            self.outsiders_see_no_hidden_review()
        return action()

    def hide_project(self, project):
        self.restricted.add(project)
        self.hidden |= {r.review for r, holder in self.holders().items() if holder == project}
        if project == REPOSITORY and self.is_followed:
            self.hidden |= set(PULLS)

    @rule(
        remark=st.sampled_from(ON_FORGE + IN_FILES),
        project=st.sampled_from([None, "notes", "web"]),
        name=st.integers(0, 3),
        has_id=st.booleans(),
        channels=st.sampled_from([(), (), (CHANNEL,)]),
        interruption=interruptions,
    )
    def ingest(self, remark, project, name, has_id, channels, interruption):
        url, implied = f"https://reviews.example.org/D{remark.review}", "reviews.example.org"
        if remark.review in PULLS:
            implied = self.names[name % len(self.names)]
            url = f"https://github.com/{implied}/pull/{remark.review}"
        record = {"body": remark.body, "author": remark.author, "url": url, "project": project}
        file = write_records("a.jsonl", [record | {"id": remark.id if has_id else None}])
        named = project or implied
        is_let_in = ("project", named) not in self.forgotten
        self.perform(
            lambda: self.kb.ingest(file, channels=channels),
            interruption,
            adds=[remark] if is_let_in else [],
        )
        if channels and is_let_in:
            self.hide_project(named)
        if is_let_in and named in self.restricted and remark not in self.barred():
            self.hidden.add(remark.review)

    @rule(renames=st.booleans(), restricts=st.booleans(), interruption=interruptions)
    def sync(self, renames, restricts, interruption):
        is_refused = ("project", REPOSITORY) in self.forgotten
        if renames and self.is_followed and self.kb.sources():
            self.forge.name = f"acme/name{len(self.names)}"
        channels = [CHANNEL] if restricts else []
        addresses = [self.names[-1]] if restricts or not self.kb.sources() else []
        (report,) = self.perform(
            lambda: self.kb.sync(*addresses, channels=channels),
            interruption,
            adds=[] if is_refused else ON_FORGE,
        )
        assert bool(report.error) == is_refused
        if is_refused:
            return
        self.is_followed = True
        if self.forge.name not in self.names:
            self.names.append(self.forge.name)
        if restricts or REPOSITORY in self.restricted:
            self.hide_project(REPOSITORY)

    @rule(project=st.sampled_from([REPOSITORY, "notes", "web"]), interruption=interruptions)
    def restrict(self, project, interruption):
        self.perform(lambda: self.kb.restrict(project, CHANNEL, future=True), interruption)
        self.hide_project(project)

    @precondition(lambda self: self.restricted)
    @rule(data=st.data())
    def open_to_everyone(self, data):
        project = data.draw(st.sampled_from(sorted(self.restricted)))
        holders = self.holders()
        elsewhere = {r.review for r, holder in holders.items() if holder != project}
        self.kb.restrict(project, None)
        self.restricted.remove(project)
        self.hidden &= elsewhere
        if REPOSITORY in self.restricted:
            self.hide_project(REPOSITORY)

    @precondition(lambda self: self.stored)
    @rule(
        data=st.data(),
        kind=st.sampled_from(["project", "review", "comment", "author"]),
        interruption=interruptions,
    )
    def forget(self, data, kind, interruption):
        comments = sorted(self.kb.export(), key=lambda comment: comment.body)
        comment = data.draw(st.sampled_from(comments))
        chosen, everything = BY_BODY[comment.body], BY_BODY.values()
        if kind == "project":
            name = comment.project
            reviews = self.reviews_of(name)
            covered = {remark for remark in everything if remark.review in reviews}
        elif kind == "review":
            name = comment.review_url
            covered = {remark for remark in everything if remark.review == chosen.review}
        elif kind == "comment":
            name, covered = comment.id, {chosen}
        else:
            name = chosen.author
            covered = {remark for remark in everything if remark.author == name}
        self.perform(lambda: self.kb.forget(**{kind: name}), interruption, removes=covered)
        self.forgotten[kind, name] = covered
        on_disk = b"".join(file.read_bytes() for file in Path(self.folder.name).iterdir())
        assert not [remark for remark in covered if remark.body.encode() in on_disk]

    def reviews_of(self, project):
        """The project's reviews, also those whose comments are all forgotten."""
        names = database(self.kb).column(
            "SELECT review FROM reviews JOIN projects ON projects.pk = project_pk WHERE name = ?",
            project,
        )
        reviews = {int(name[1:]) for name in names}
        if project == REPOSITORY and self.is_followed:
            reviews.update(PULLS)
        return reviews

    @precondition(lambda self: self.forgotten)
    @rule(data=st.data())
    def undo(self, data):
        kind, name = data.draw(st.sampled_from(sorted(self.forgotten)))
        self.kb.undo_forget(**{kind: name})
        del self.forgotten[kind, name]

    @invariant()
    def nothing_is_lost_and_nothing_forgotten_is_back(self):
        assert self.holders().keys() == self.stored

    @invariant()
    def outsiders_see_no_hidden_review(self):
        allowed = [name for name, channels in self.kb.restrictions().items() if not channels]
        exported = {r.review for r, holder in self.holders().items() if holder in allowed}
        answer = self.kb.ask("socket", 20, projects=allowed)
        cited = [each for excerpt in answer.excerpts for each in (excerpt, *excerpt.repeats)]
        assert not (exported | {int(each.review[1:]) for each in cited}) & self.hidden


@pytest.mark.slow
def test_no_history_loses_a_comment_or_shows_too_much(monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):  # Every sync would load them, for plain HTTP.
        monkeypatch.delenv(name, raising=False)
    forge = GitHub(pulls=len(PULLS), comments=0)
    forge.comments = {}
    for remark in ON_FORGE:
        forge.write(remark.id, remark.review, remark.body, "2020-01-01T00:00:00Z")
    with server(forge) as running:
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        run_state_machine_as_test(
            lambda: History(forge),
            settings=settings(max_examples=20, stateful_step_count=20, phases=[Phase.generate]),
        )
