"""A made-up change, and a remark on the line that it alters."""

from tests.support import record

CHARGE = "gateway.charge(card, amount)"
ORDER = "The order matters: charge only after the row is committed."
HUNK = f"@@ -87,2 +87,2 @@\n     ledger.commit(row)\n-    {CHARGE}\n+    queue.put(card)\n"


def diff(path="pay.py", hunk=HUNK):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n{hunk}"


def adding(path, *lines):
    added = "".join(f"+{line}\n" for line in lines)
    return diff(path, f"@@ -0,0 +1,{len(lines)} @@\n{added}")


def remark(body=ORDER, on=CHARGE, path="pay.py", **fields):
    return record(body, path=path, line=7, code=f"@@ -6,0 +7 @@\n+{on}", **fields)


def matches(answer):
    return [(each.match.path, each.match.line, each.match.reason) for each in answer.excerpts]
