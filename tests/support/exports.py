"""Made-up exports and mail in the shapes that the forges and their tools write."""

from tests.support.mail import message

PULL = "https://github.com/acme/api/pull/2"
CHANGE = "https://review.example.org/c/tools/build/+/1"
REQUEST = "https://lab.example.org/org/app/-/merge_requests/4"
WHEN = "2020-01-01T00:00:01Z"
ANA = {"name": "Ana Quell", "username": "ana"}


def rest(number, body, anchor="discussion_r", page=PULL, **fields):
    return {
        "url": f"https://api.github.com/repos/acme/api/pulls/comments/{number}",
        "html_url": f"{page}#{anchor}{number}",
        "id": number,
        "user": {"login": "ana", "type": "User"},
        "body": body,
        "created_at": WHEN,
        "updated_at": WHEN,
        **fields,
    }


def pull(**fields):
    facts = {"title": "Count", "state": "open", "user": {"login": "ben"}, "body": "Why"}
    return {"html_url": PULL, "number": 2, **facts, **fields}


def event(kind, **payload):
    return {"type": f"{kind}Event", "payload": payload}


def gh_text(body, login="ana", **fields):
    facts = {"authorAssociation": "MEMBER", "createdAt": WHEN, "submittedAt": WHEN}
    return {"author": {"login": login}, "body": body, **facts, **fields}


def query(messages=(), inline=(), url=CHANGE, **fields):
    """A line of `gerrit query`. Each inline comment is a path, a line and a text."""
    comments = [
        {"file": path, "line": line, "message": text, "reviewer": ANA}
        for path, line, text in inline
    ]
    return {
        "project": "tools/build",
        "branch": "main",
        "subject": "Change 1",
        "url": url,
        "comments": [{"timestamp": 1577872800, "reviewer": ANA, "message": m} for m in messages],
        "patchSets": [{"comments": comments}],
        **fields,
    }


def gerrit_mail(text, link=CHANGE, kind="comment", did="posted comments on"):
    return message(
        f"Ana Quell has {did} this change by Ben Orr. ( {link}?usp=email )\n\n"
        f"Change subject: Change 1\n{'.' * 70}\n\n\n{text}\n\n\n-- \n"
        f"To view, visit {link}?usp=email\n\nGerrit-MessageType: {kind}\n"
        "Gerrit-Project: tools/build\nGerrit-Owner: Ben Orr <ben@example.org>",
        "Change in tools/build[main]: Change 1",
    )


def gitlab_mail(text, link=REQUEST, sender='"Ana Quell (@ana)"'):
    footer = f"-- \nView it on GitLab: {link}\nYou're receiving this email because of a mention."
    return message(f"{text}\n\n{footer}", "Re: app | Tidy (!4)", sender, X_GitLab_Project="app")


def apache_mail(event, link, text, number=1):
    footer = "-- \nThis is an automated message from the Apache Git Service.\nTo respond, log on."
    body = f"ana {event} #2:\nURL: {link}\n\n{text}\n\n\n{footer}"
    return message(body, "Re: [PR] Count [api]", '"ana (via GitHub)"', number)
