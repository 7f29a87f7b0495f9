"""A Phorge that admits strangers. It has no owners, so acme/api is called acme-api."""

import base64
import json

from tests.forges.stand_in import StandIn
from tests.forges.world import BOT, DIFF, HUNK, PAGE_SIZE, PATH


class ConduitError(Exception):
    pass


class Server(StandIn):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.admits_strangers = True
        self.policies = {}  # Of revisions, by number. The rest say public.
        self.unfiled = set()  # The numbers of revisions that name no repository.
        self.first_bodies = {}  # Of edited comments, by id.

    def settings(self):
        return {"PHABRICATOR_URL": self.url, "PHABRICATOR_TOKEN": self.token}

    def link(self, repository):
        return f"{self.url}/source/{name_of(repository)}/"

    def group_link(self, owner):
        return f"{self.url}/{owner}-*"

    def server_link(self):
        return f"{self.url}/"

    def review_link(self, review):
        return f"{self.url}/D{review.number}"

    def comment_link(self, comment):
        inline = f"?id={comment.review.number}#inline-{comment.id + 5000}"
        return self.review_link(comment.review) + (inline if comment.line else f"#{comment.id}")

    def answer(self, request):
        if request.method == "GET":
            shown = [r for r in self.visible(request) if self.link(r).endswith(request.path)]
            return f"<title>{shown[0].name if shown and self.admits_strangers else 'Login'}</title>"
        asked = json.loads(request.form["params"])
        try:
            if (token := asked.pop("__conduit__").get("token")) != self.token:
                raise ConduitError("ERR-INVALID-AUTH", f'API token "{token}" is not valid.')
            method = getattr(self, request.path.removeprefix("/api/").replace(".", "_"))
            return {"result": method(**asked), "error_code": None, "error_info": None}
        except ConduitError as error:
            return dict(
                zip(("result", "error_code", "error_info"), (None, *error.args), strict=True)
            )

    def diffusion_repository_search(self, order, constraints=None, after=None):
        found = []
        for each in sorted(self.world.repositories, key=lambda each: each.id):
            fields = {"name": each.name, "shortName": name_of(each), "defaultBranch": "main"}
            fields["policy"] = {"view": "users" if each.is_private else "public"}
            keys = {"ids": each.id, "phids": f"PHID-REPO-{each.id}", "shortNames": name_of(each)}
            if fits(keys, constraints or {}):
                found.append({"id": each.id, "phid": keys["phids"], "fields": fields})
        return page(found, after)

    def differential_revision_search(self, order, constraints, after=None):
        assert order == "oldest"
        if after and int(after) not in [review.number for review in self.world.reviews]:
            raise ConduitError("ERR-CONDUIT-CORE", "[You Shall Not Pass: Restricted Revision]")
        found, start = [], constraints.pop("modifiedStart", 1)
        for review in sorted(self.world.reviews, key=lambda review: review.number):
            status = {"open": "needs-review", "merged": "published", "closed": "abandoned"}
            phid = None if review.number in self.unfiled else f"PHID-REPO-{review.repository.id}"
            fields = {
                "title": review.title,
                "summary": review.description,
                "uri": self.review_link(review),
                "authorPHID": f"PHID-USER-{review.author}",
                "repositoryPHID": phid,
                "diffPHID": f"PHID-DIFF-{review.number}",
                "status": {"value": status[review.state]},
                "dateModified": epoch(review.updated_at),
                "policy": {"view": self.policies.get(review.number, "public")},
            }
            keys = {"ids": review.number, "repositoryPHIDs": phid}
            if fields["dateModified"] >= start and fits(keys, constraints):
                found.append({"id": review.number, "phid": "PHID-DREV-", "fields": fields})
        return page(found, after)

    def transaction_search(self, objectIdentifier, after=None):
        (review,) = (each for each in self.world.reviews if f"D{each.number}" == objectIdentifier)
        found = [transaction(1, "create", review.author, review.created_at)]
        found += [self._said(comment) for comment in review.comments if not comment.is_draft]
        if review.closed_at:
            kind = "close" if review.state == "merged" else "abandon"
            found.append(transaction(9999, kind, review.author, review.closed_at))
        return page(found[::-1], after, order=-1)

    def _said(self, comment):
        kind = None if comment.is_system else "inline" if comment.line else "comment"
        said = transaction(comment.id, kind, comment.author, comment.created_at)
        for body in filter(None, [comment.body, self.first_bodies.get(comment.id)]):
            version = {"id": comment.id + 5000, "phid": f"PHID-XCMT-{comment.id}"}
            version |= {"dateCreated": epoch(comment.updated_at), "removed": comment.is_deleted}
            said["comments"].append(version | {"content": {"raw": body * (not comment.is_deleted)}})
        if comment.line:
            said["fields"] = {"diff": {"id": comment.review.number}, "path": PATH, "length": 1}
            parent = comment.parent and f"PHID-XCMT-{comment.parent.id}"
            said["fields"] |= {"line": comment.line, "replyToCommentPHID": parent}
        return said

    def user_search(self, constraints, after=None):
        names = [phid.removeprefix("PHID-USER-") for phid in constraints["phids"]]
        fields = [{"username": name, "roles": ["bot"] * (name == BOT)} for name in names]
        users = enumerate(zip(constraints["phids"], fields, strict=True), 1)
        return page([{"id": n, "phid": phid, "fields": each} for n, (phid, each) in users], after)

    def differential_querydiffs(self, ids):
        hunk = {"oldOffset": "1", "newOffset": "1", "corpus": HUNK.partition("\n")[2]}
        return {ids[0]: {"changes": [{"currentPath": PATH, "hunks": [hunk]}]}}

    def differential_diff_search(self, constraints):
        return page([{"id": 1, "phid": constraints["phids"][0]}], None)

    def differential_getrawdiff(self, diffID):
        return DIFF

    def _repository(self, phid):
        return next(each for each in self.world.repositories if phid == f"PHID-REPO-{each.id}")

    def diffusion_resolverefs(self, repository, refs):
        found = self._repository(repository)
        return {"main": [{"type": "branch", "identifier": found.commit}]} if found.files else []

    def diffusion_browsequery(self, repository, path, commit):
        found = self._repository(repository)
        paths = [
            {
                "fullPath": each,
                "fileType": 4 if is_folder else 7,
                "hash": found.version(each),
            }
            for each, is_folder in found.entries(path.rstrip("/")).items()
        ]
        return {"paths": paths}

    def diffusion_filecontentquery(self, repository, path, commit):
        return {"filePHID": f"{repository} {path}"}

    def file_download(self, phid):
        repository, path = phid.split(" ", 1)
        return base64.b64encode(self._repository(repository).files[path].encode()).decode()

    def diffusion_lastmodifiedquery(self, repository, paths):
        return paths

    def diffusion_commit_search(self, constraints):
        at = self._repository(constraints["repositories"][0]).files_changed_at
        return page([{"id": 1, "fields": {"committer": {"epoch": epoch(at)}}}], None)


def name_of(repository):
    return f"{repository.owner}-{repository.name}"


def epoch(at):
    return int(at.timestamp())


def fits(keys, constraints):
    return all(keys.get(name) in wanted for name, wanted in constraints.items())


def transaction(number, kind, author, at):
    facts = {"id": number, "phid": "PHID-XACT-", "type": kind, "groupID": f"g{number}"}
    return facts | {"authorPHID": f"PHID-USER-{author}", "dateCreated": epoch(at), "comments": []}


def page(items, after, order=1):
    rest = [item for item in items if not after or order * item["id"] > order * int(after)]
    last = str(rest[PAGE_SIZE - 1]["id"]) if len(rest) > PAGE_SIZE else None
    return {"data": rest[:PAGE_SIZE], "cursor": {"after": last}}
