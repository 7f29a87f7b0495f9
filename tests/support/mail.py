"""Made-up mail in the shapes that real senders use."""

from pathlib import Path

LINK = "https://reviews.example.org/D7"
PULL = "https://github.example.org/acme/api/pull/5"
PATCH = """\
> diff --git a/net/dial.c b/net/dial.c
> +++ b/net/dial.c
> @@ -1,2 +1,3 @@
> +\tport = 80;
"""


def message(body, subject="Re: [PATCH] net: dial out", sender="Ana Quell", number=1, **headers):
    fields = {
        "From": f"{sender} <someone@example.org>",
        "Date": f"Mon, {number} Apr 2024 10:00:00 +0000",
        "Subject": subject,
        "Message-ID": f"<{number}@example.org>",
        **{name.replace("_", "-"): value for name, value in headers.items()},
    }
    return "".join(f"{name}: {value}\n" for name, value in fields.items()) + f"\n{body}\n"


def mbox(*messages):
    return "".join(f"From list@example.org Mon Apr  1 10:00:00 2024\n{each}\n" for each in messages)


def section(remark, place="lib/a.cpp:12"):
    return f"{'=' * 16}\nComment at: {place}\n+int total;\n{'-' * 16}\n{remark}\n\n\n"


def phabricator(*parts, handle="ana", number=1):
    body = (
        f"{handle} added inline comments.\n\n\n{''.join(parts)}Repository:\n  rX Example\n\n{LINK}"
    )
    return message(
        body, "[PATCH] D7: Count things", f"{handle.title()} Quell via Phabricator", number
    )


def save(text, name="mail"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def notification(text, anchor="pullrequestreview", page=""):
    """GitHub's mail about a comment, with the recipient's token in its link."""
    body = (
        f"{text}\n\n-- \nReply to this email directly or view it on GitHub:\n"
        f"{PULL}?email_source=notifications&email_token=T#{anchor}-1"
    )
    subject = "Re: [acme/api] Count (PR #5)"
    if not page:
        return message(body, subject)
    parts = f"--b\n\n{body}\n--b\nContent-Type: text/html\n\n{page}\n--b--"
    return message(parts, subject, Content_Type="multipart/alternative; boundary=b")
