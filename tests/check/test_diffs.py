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


PLAIN = "88c88\n<     gateway.charge(card, amount)\n---\n>     queue.put(card)\n"
COMBINED = (
    "@@@ -87,2 -87,1 +87,2 @@@\n +    ledger.commit(row)\n"
    "--    gateway.charge(card, amount)\n++    queue.put(card)\n"
)
RULE = "=" * 67
FORMS = {
    "bitbucket": diff().replace("a/pay", "src://pay").replace("b/pay", "dst://pay"),
    "own prefixes": diff().replace("a/pay", "x/before/pay").replace("b/pay", "x/after/pay"),
    "merge": f"diff --cc pay.py\nindex 1,2..3\n--- a/pay.py\n+++ b/pay.py\n{COMBINED}",
    "p4 describe": f"Differences ...\n\n==== //depot/pay.py#16 (text) ====\n\n{PLAIN}",
    "p4 describe -du": f"==== //depot/pay.py#16 (text+x) ====\n\n{HUNK}",
    "p4 diff -du": f"--- //depot/pay.py\t2026/01/01 10:00\n+++ c:\\ws\\pay.py\t2026/01/02\n{HUNK}",
    "p4 diff2": f"==== //depot/pay.py#1 (text) - //depot/pay.py#2 (text) ==== content\n{HUNK}",
    "svn": f"Index: pay.py\n{RULE}\n--- pay.py\t(revision 4)\n+++ pay.py\t(working copy)\n{HUNK}",
    "svn, pasted": f"--- pay.py    (revision 4)\n+++ pay.py    (working copy)\n{HUNK}",
    "hg": f"diff -r 0123456789ab pay.py\n--- a/pay.py\tThu Jan\n+++ b/pay.py\tFri Jan\n{HUNK}",
    "diff -r": f"diff -r old/pay.py new/pay.py\n{PLAIN}",
    "trailing spaces": f"Index: pay.py\n{PLAIN}".replace("\n", "  \n"),
    "a copy before": f"--- pay.py.orig\n+++ pay.py\n{HUNK}",
    "a copy after": f"--- ./pay.py\n+++ ./pay.py.new\n{HUNK}",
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
        ("--- /dev/null\n+++ dst://shop/new.py", ("shop/new.py", "shop/new.py")),
        ("diff --git src://a/x.py dst://b/y.py", ("a/x.py", "b/y.py")),
        (r'diff --cc "caf\303\251.py"', ("café.py", "café.py")),
        ("Index: shop/pay.py\n--- pay.py\t1.1\n+++ pay.py\t1.2", ("shop/pay.py", "shop/pay.py")),
        ('diff -r -x .git "old/my file.py" "new/my file.py"', ("my file.py", "my file.py")),
        ("diff --git a/old/x.py b/new/x.py", ("x.py", "x.py")),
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


def test_a_context_diff_is_refused_by_name():
    with pytest.raises(UsageError, match="context diff"):
        parse_diff("".join(difflib.context_diff(["x\n"], ["y\n"], "a/f", "b/f")))


PATHS = st.lists(st.text("abé_.-", min_size=1).filter(lambda part: part.strip(".")), min_size=1)
HEADERS = [
    "diff --git a/{0} b/{0}",
    "diff --git {0} {0}",
    "diff --git i/{0} w/{0}",
    "diff --git src://{0} dst://{0}\n--- src://{0}\n+++ dst://{0}",
    "diff --combined {0}",
    "diff -ru old/{0} new/{0}\n--- old/{0}\t2026-01-01\n+++ new/{0}\t2026-01-02",
    "Index: {0}\n===\n--- {0}\t(nonexistent)\n+++ {0}\t(revision 2)",
    "==== //depot/{0}#3 (text) ====\n",
]


@given(st.sampled_from(HEADERS), st.lists(PATHS.map("/".join), min_size=1, max_size=3))
def test_each_hunk_goes_to_the_file_that_its_header_names(header, paths):
    files = parse_diff("".join(f"{header.format(path)}\n{HUNK}" for path in paths))
    assert [(file.path, len(file.hunks)) for file in files] == [(path, 1) for path in paths]


@given(st.lists(st.sampled_from(["  ", "++", "+ ", " +", "--", "- ", " -"])))
def test_of_a_merge_only_the_lines_that_no_parent_has_are_new(signs):
    signs = [*signs, "++"]
    result = [f"line{at}" for at, each in enumerate(signs) if "-" not in each]
    lines = "".join(f"{each}line{at}\n" for at, each in enumerate(signs))
    found = changed(f"diff --cc f\n@@@ -1,9 -1,9 +1,{len(result)} @@@\n{lines}")
    new = [(text, number) for _, sign, text, number in found if sign == "+"]
    assert [text for text, _ in new] == [f"line{at}" for at, s in enumerate(signs) if s == "++"]
    assert all(result[number - 1] == text for text, number in new)


LINES = st.lists(st.sampled_from(["", "x", " y", "-- a", "++ b", "- ", "@@ -1 +1 @@", "```", "é"]))


@given(LINES, LINES)
def test_the_changed_lines_are_those_that_difflib_wrote(old, new):
    assume(old != new)
    written = list(difflib.unified_diff(old, new, "a/f", "b/f", lineterm=""))
    found = changed("\n".join(written) + "\n")
    expected = [("f", line[0], line[1:].strip()) for line in written[2:] if line[0] in "+-"]
    assert [each[:3] for each in found] == expected
    assert all(new[number - 1].strip() == text for _, sign, text, number in found if sign == "+")


ANY_LINE = st.sampled_from(sorted(set("\n".join(FORMS.values()).split("\n"))))


@given(st.lists(ANY_LINE | st.text(max_size=8)), st.text(max_size=8))
def test_any_text_is_read_or_refused(lines, name):
    with contextlib.suppress(UsageError):
        assert parse_diff("\n".join([*lines, f"diff --git {name}", *lines]))
