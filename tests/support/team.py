"""A made-up team with an open project and a restricted one, and a change to its code."""

from tests.support import fill, record

RULE = "Please always set a deadline on outgoing requests, or a worker can hang forever."
SECRET = "Please rotate the vault key before each release, never after."
LINE = "    response = session.get(invoice_url, headers=billing_headers, stream=True)"
DIFF = f"--- a/pay.py\n+++ b/pay.py\n@@ -7,1 +7,1 @@\n-{LINE}\n+    response = fetch(url)\n"


def fill_team(kb, vault_channel):
    """Stores the team's reviews, and restricts acme/vault to a channel."""
    on_code = {"path": "pay.py", "line": 7, "code": f"@@ -6,0 +7,1 @@\n+{LINE}"}
    fill(
        kb,
        record(RULE, id="rule", **on_code),
        record("Outgoing requests should set a deadline.", author="ben"),
        record(SECRET, id="secret", project="acme/vault"),
        record(SECRET, project="acme/vault", author="ben"),
    )
    kb.restrict("acme/vault", vault_channel)
    return kb
