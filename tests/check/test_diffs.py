import contextlib
import difflib

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bot import Precedent
from bot.errors import UsageError
from bot.text.diffs import parse_diff
from tests.support.diffs import HUNK, diff


def changed(text):
    found = []
    for file in parse_diff(text):
        for hunk in file.hunks:
            found += [(file.path, n.sign, n.text.strip(), n.number) for n in hunk if n.sign != " "]
    return found


FORMS = {
    "crlf": diff().replace("\n", "\r\n"),
    "cr": diff().replace("\n", "\r"),
    "colour": "".join(f"\x1b[1;31m{line}\x1b[m\n" for line in diff().splitlines()),
    "no prefix": diff().replace("a/pay", "pay").replace("b/pay", "pay"),
    "mnemonic prefix": diff().replace("a/pay", "i/pay").replace("b/pay", "w/pay"),
    "diff -u": f"--- old/pay.py\t2026-01-01 10:00\n+++ new/pay.py\t2026-01-01 11:00\n{HUNK}",
    "patch": f"From 0 Mon\nSubject: [PATCH] Queue\n\n- a point\n---\n{diff()}-- \n2.50.0\n",
    "tight fence": f"Is this fine? ```{diff().rstrip()}``` - thanks",
    "fence": f"Look:\n```diff\n{diff()}```\n- is it fine?",
    "lost spaces": diff().replace("\n     ", "\n"),
    "no-break spaces": diff().replace("  ", "\xa0 "),
    "cut short": f"```\n{diff().replace(',2', ',40')}```\n+1 from me",
    "counts too low": diff().replace(",2", ",1"),
    "indented": "".join(f"    {line}\n" for line in diff().splitlines()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_diff_reads_alike(form):
    assert Precedent.is_change(FORMS[form])
    assert changed(FORMS[form]) == [
        ("pay.py", "-", "gateway.charge(card, amount)", 88),
        ("pay.py", "+", "queue.put(card)", 88),
    ]


@pytest.mark.parametrize(
    ("header", "paths"),
    [
        (r'diff --git "a/caf\303\251.py" "b/caf\303\251.py"', ("café.py", "café.py")),
        ("diff --git a/my b/file.py b/my b/file.py", ("my b/file.py", "my b/file.py")),
        ("diff --git a/x.py a/x.py", ("a/x.py", "a/x.py")),
        ("diff --git a/a b b/c d\nrename from a b\nrename to c d", ("a b", "c d")),
        ("--- /dev/null\n+++ b/new.py", ("new.py", "new.py")),
        ("--- a/gone.py\n+++ /dev/null", ("gone.py", "gone.py")),
        ("", ("", "")),
    ],
)
def test_paths(header, paths):
    (file,) = parse_diff(f"{header}\n{HUNK}")
    assert (file.old_path, file.path) == paths


@pytest.mark.parametrize(
    "text",
    ["", "- one\n+ two", "what does @@ -1 +1 @@ mean?", "--- a\n+++ b", "diff --git or diff -u?"],
)
def test_other_text_is_no_change(text):
    assert not Precedent.is_change(text)


LINES = st.lists(st.sampled_from(["", "x", " y", "-- a", "++ b", "- ", "@@ -1 +1 @@", "```", "é"]))


@given(LINES, LINES)
def test_the_changed_lines_are_those_that_difflib_wrote(old, new):
    assume(old != new)
    written = list(difflib.unified_diff(old, new, "a/f", "b/f", lineterm=""))
    found = changed("\n".join(written) + "\n")
    expected = [("f", line[0], line[1:].strip()) for line in written[2:] if line[0] in "+-"]
    assert [each[:3] for each in found] == expected
    assert all(new[number - 1].strip() == text for _, sign, text, number in found if sign == "+")


@given(st.lists(st.sampled_from(diff().splitlines()) | st.text(max_size=8)), st.text(max_size=8))
def test_any_text_is_read_or_refused(lines, name):
    with contextlib.suppress(UsageError):
        assert parse_diff("\n".join([*lines, f"diff --git {name}", *lines]))
