"""Reads Anvil, which takes forms with the token in them, and names each next page."""

from bot.forges.base import (
    Cursor,
    Forge,
    NotListedError,
    Page,
    Repository,
    repository_id,
)
from bot.forges.http import Api, SignIn
from bot.forges.paging import Listing
from bot.forges.payloads import Item
from bot.models import Comment, Review


class AnvilApi(Api):
    def __init__(self, server):
        token = server.credentials["token"]
        self._token = token.read()
        super().__init__(server.url, SignIn(token.setting, secrets=(self._token,)))

    def call(self, method, **fields):
        return self.post(f"/{method}", form={"token": self._token, **fields}).json()


class Proposal(Item):
    title: str
    said: dict[str, tuple[str, str]]


class Proposals(Listing):
    def _fetch(self, place, query):
        reply = self._api.call("proposals", after=place or "")
        return [Proposal(**each) for each in reply["items"]], reply["next"]


class Anvil(Forge):
    cursor = Cursor()

    @staticmethod
    def name_in(path):
        return path.partition("/")[0].removesuffix(".git") or None

    @staticmethod
    def connect(server, name):
        return AnvilApi(server)

    def describe(self):
        key = repository_id(self.site, self.api.call("repository", name=self.name)["id"])
        return Repository(key, self.address, self.name, is_private=False)

    def pages(self, knows_review):
        for proposal in Proposals(self.api).read_all():
            records = self._records(proposal)
            yield Page(records, complete=[(records[0].review_url, "")])

    def _cursor_at(self, since):
        return Cursor()

    def _read_review(self, page, number, stored_ids):
        found = [each for each in Proposals(self.api).read_all() if each.id == number]
        if not found:
            raise NotListedError
        page.records += self._records(found[0])

    def _diff_parts(self, number, may_sign_in):
        yield self.api.call("diff", number=str(number))["text"]

    def _records(self, proposal):
        link = f"{self.address}/proposal/P{proposal.id}"
        comments = [
            Comment(id=key, author=author, body=body, url=f"{link}#{key}", review_url=link)
            for key, (author, body) in proposal.said.items()
        ]
        return [Review(review_url=link, review_title=proposal.title), *comments]
