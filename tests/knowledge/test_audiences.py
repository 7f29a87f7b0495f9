"""Random histories on a forge and at the terminal, checked against a model of who sees what."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from bot import Precedent, PrecedentError, Viewer
from bot.knowledge.following.provenance import DUE_AT_ONCE, MISSES_UNTIL_HIDDEN
from tests.support import database, fill
from tests.support.forges import GitHubSite, server, stamp

NAMES = ["acme/api", "acme/web"]
TOKEN = "ghp_" + "madeUp01" * 4 + "abcd"
names = st.sampled_from(NAMES)
audiences = st.sampled_from([None, "C01", "C02"])


@dataclass
class Project:
    channel: str | None = None
    has_own_channel: bool = False
    is_private: bool = False
    is_open_though_private: bool = False
    remarks: dict[str, int] = field(default_factory=dict)  # Each stored one's review.
    vanished: set[int] = field(default_factory=set)

    @property
    def is_hidden(self):
        return self.is_private and not self.channel and not self.is_open_though_private

    def seen_from(self, channel):
        """The whole model."""
        if self.is_hidden or self.channel not in (None, channel):
            return set()
        return {id for id, review in self.remarks.items() if review not in self.vanished}


def seen_from(kb, channel):
    answer = kb.ask("socket", 20, viewer=Viewer([channel] if channel else []))
    return {each.id for excerpt in answer.excerpts for each in (excerpt, *excerpt.repeats)}


class History(RuleBasedStateMachine):
    def __init__(self, site):
        super().__init__()
        site.__init__()
        self.site, self.forges = site, {name: site.create(name) for name in NAMES}
        self.folder = tempfile.TemporaryDirectory(dir=".")
        self.path = Path(self.folder.name, "kb.db")
        self.kb = Precedent(self.path, create=True)
        self.projects = {name: Project() for name in NAMES}
        self.erased, self.backup = {TOKEN}, None

    def teardown(self):
        self.kb.close()
        self.folder.cleanup()

    @initialize()
    def follow(self):
        for name, forge in self.forges.items():
            for id, comment in forge.comments.items():
                forge.write(id, comment["pull"], f"Mind socket {id}x, with {TOKEN}", stamp(1))
                self.projects[name].remarks[id] = comment["pull"]
        self.kb.sync("acme/*")

    def a_week_of_syncs(self, passes=1):
        with database(self.kb).writing():
            database(self.kb).execute("UPDATE reviews SET check_due_at = ?", DUE_AT_ONCE)
        for _ in range(passes):
            self.kb.sync()

    def readable(self, data):
        """Draws a project that is being synced, and one of the remarks that its forge shows."""
        choices = [
            (name, id)
            for name, project in self.projects.items()
            for id in sorted(project.seen_from(project.channel))
        ]
        return data.draw(st.sampled_from(choices))

    def has_readable(self):
        return any(project.seen_from(project.channel) for project in self.projects.values())

    @rule(name=names, channel=audiences, form=st.sampled_from(["name", "short", "link"]))
    def restrict(self, name, channel, form):
        link = f"https://github.com/{self.forges[name].name}"
        self.kb.restrict({"name": name, "short": name[5:], "link": link}[form], channel)
        project = self.projects[name]
        project.channel, project.has_own_channel = channel, bool(channel)
        project.is_open_though_private = project.is_private and not channel

    @rule(channel=audiences)
    def restrict_by_pattern(self, channel):
        with suppress(PrecedentError):
            self.kb.restrict("acme/*", channel)
        for project in self.projects.values():
            if project.is_hidden or project.has_own_channel:
                continue
            if not project.is_private or (channel and not project.channel):
                project.channel, project.is_open_though_private = channel, False

    @rule(name=names)
    def turn_private_or_public(self, name):
        project = self.projects[name]
        project.is_private = self.forges[name].private = not project.is_private
        project.is_open_though_private = False
        self.kb.sync()

    @rule(name=names)
    def rename(self, name):
        self.site.rename(self.forges[name], self.forges[name].name + "x")
        self.kb.sync()

    @precondition(has_readable)
    @rule(data=st.data(), how=st.sampled_from(["delete", "forget", "vanish"]))
    def take_away(self, data, how):
        name, id = self.readable(data)
        project, forge = self.projects[name], self.forges[name]
        if how == "vanish":
            forge.hide(project.remarks[id])
            project.vanished.add(project.remarks[id])
            self.a_week_of_syncs(MISSES_UNTIL_HIDDEN)
            return
        if how == "delete":
            forge.delete(id)
            self.a_week_of_syncs()
        else:
            self.kb.forget(comment=id)
        del project.remarks[id]
        self.erased.add(f"{id}x")

    @rule(name=names)
    def show_again(self, name):
        project = self.projects[name]
        if project.vanished and not project.is_hidden:
            self.forges[name].show(project.vanished.pop())
            self.a_week_of_syncs()

    @rule(name=names, review=st.integers(1, 3), project=st.sampled_from([None, "notes"]))
    def ingest_a_copy(self, name, review, project):
        id = f"r{100 * self.forges[name].id + review}"
        url = f"https://github.com/{name}/pull/{review}#discussion_{id}"
        body = f"Mind socket {id}x, with {TOKEN}"
        fill(self.kb, {"id": id, "author": "ana", "body": body, "url": url, "project": project})

    @rule()
    def back_up(self):
        self.backup = Path(self.folder.name, "backups", "kb")
        self.backup.parent.mkdir(exist_ok=True)
        self.kb.backup(self.backup)
        self.nothing_erased_is_in([self.backup])

    @precondition(lambda self: self.backup)
    @rule()
    def restore(self):
        """Restores in a copy of the folder. It shows nobody more than they saw just before."""
        copy = Path(self.folder.name, "backups", "present.db")
        self.kb.backup(copy)
        Precedent.restore_to(copy, self.backup)
        with Precedent(copy) as restored:
            for channel in (None, "C01", "C02"):
                assert seen_from(restored, channel) <= seen_from(self.kb, channel)
        self.nothing_erased_is_in([copy])
        for file in copy.parent.glob("present.db*"):
            file.unlink()

    def nothing_erased_is_in(self, files):
        stored = b"".join(file.read_bytes() for file in files)
        assert not [word for word in self.erased if word.encode() in stored]

    @invariant()
    def each_viewer_sees_what_the_model_says(self):
        for channel in (None, "C01", "C02"):
            allowed = set().union(*(each.seen_from(channel) for each in self.projects.values()))
            assert seen_from(self.kb, channel) == allowed

    @invariant()
    def nothing_is_lost_and_nothing_erased_is_kept(self):
        kept = {id for project in self.projects.values() for id in project.remarks}
        assert {comment.id for comment in self.kb.export()} == kept
        self.nothing_erased_is_in([self.path, *self.path.parent.glob("kb.db-wal")])


@pytest.mark.slow
def test_everyone_sees_exactly_what_they_may(monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):  # Every sync would load them, for plain HTTP.
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    site = GitHubSite()
    with server(site) as running:
        monkeypatch.setenv("GITHUB_API_URL", running.url)
        run_state_machine_as_test(
            lambda: History(site),
            settings=settings(max_examples=12, stateful_step_count=20, phases=[Phase.generate]),
        )
