"""What a forge's stand-in provides. Each file in `stand_ins/` has one subclass, named `Server`."""

import base64
from abc import ABC, abstractmethod
from contextlib import contextmanager

from tests.forges.world import World
from tests.support.forges import server


class StandIn(ABC):
    """Serves a world on loopback, in the shapes that its forge's documentation gives."""

    # What this forge cannot tell or have, each with the reason: "replies", "bots" (it may leave
    # their comments out, or not mark them), "guide dates" or "second server".
    lacks = {}  # noqa: RUF012

    def __init__(self, token="made-up-token-0123456789"):
        self.world = World()
        self.token = token
        self.url = ""  # http://127.0.0.1:PORT, once it is being served.
        # Where every link to a further page must lead, since none may be followed.
        self.elsewhere = "http://127.0.0.1:9"
        self.requests = []
        self.interfere = lambda request: None

    @abstractmethod
    def settings(self):
        """The variables that lead to this server and sign in, under their usual names."""

    @abstractmethod
    def link(self, repository):
        """A repository's page."""

    @abstractmethod
    def group_link(self, owner):
        """What names all of one owner's repositories."""

    @abstractmethod
    def server_link(self):
        """What names all repositories."""

    @abstractmethod
    def review_link(self, review):
        """A review's page."""

    @abstractmethod
    def comment_link(self, comment):
        """The link that must be stored for a comment."""

    @abstractmethod
    def answer(self, request):
        """Replies as `tests.support.forges.server` expects. It refuses a wrong token."""

    def __call__(self, request):
        return self.interfere(request) or self.answer(request)

    def is_signed_in(self, request):
        return self.token in credentials_in(request)

    def visible(self, request):
        """The repositories that the sender of a request may see."""
        signed_in = self.is_signed_in(request)
        return [each for each in self.world.repositories if signed_in or not each.is_private]


def credentials_in(request):
    """All of a request that could hold a token, as one text."""
    kind, _, secret = (request.token or "").partition(" ")
    decoded = base64.b64decode(secret).decode() if kind == "Basic" else secret
    return f"{decoded} {request.path} {request.query} {request.form} {request.headers}"


@contextmanager
def serving(stand_in, monkeypatch, rename=lambda setting: setting):
    """Runs a stand-in, and points the settings at it."""
    with server(stand_in) as running:
        stand_in.url, stand_in.requests = running.url, running.requests
        for name, value in stand_in.settings().items():
            monkeypatch.setenv(rename(name), value)
        yield stand_in
