from tests.support import fill, record

DIFF = """\
diff --git a/pay.py b/pay.py
--- a/pay.py
+++ b/pay.py
@@ -87,2 +87,2 @@
     ledger.commit(row)
-    gateway.charge(card, amount)
+    gateway.charge_later(card, amount)
"""


def test_a_remark_on_an_altered_line_is_shown(kb):
    code = "@@ -1,0 +1,2 @@\n+ledger.commit(row)\n+gateway.charge(card, amount)"
    fill(kb, record("Charge only after the row is committed.", path="pay.py", line=2, code=code))
    answer = kb.check(f"Is this fine? ```{DIFF.rstrip()}``` Thanks")
    assert [(e.match.path, e.match.line) for e in answer.excerpts] == [("pay.py", 88)]
    assert [person.author for person in answer.people] == ["ana"]
