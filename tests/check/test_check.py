import json

import pytest

from bot import limits
from bot.errors import NotFoundError, UsageError
from tests.support import fill, record, texts
from tests.support.diffs import CHARGE, HUNK, ORDER, adding, diff, matches, remark


def test_a_remark_follows_its_line_when_that_has_moved_and_is_indented_anew(kb):
    fill(kb, remark(), remark("Round the fee before you add it up.", on="fee = rate * amount"))
    answer = kb.check(diff())
    assert (answer.kind, texts(answer)) == ("check", [ORDER])
    assert matches(answer) == [("pay.py", 88, "these lines were discussed before")]
    assert answer.excerpts[0].match.code.endswith(CHARGE)


def test_a_remark_follows_a_renamed_file_and_a_diff_made_in_a_subfolder(kb):
    fill(kb, remark(path="src/pay.py"))
    renamed = (
        f"diff --git a/src/pay.py b/bill.py\nrename from src/pay.py\nrename to bill.py\n{HUNK}"
    )
    assert matches(kb.check(renamed))[0][0] == "bill.py"
    assert texts(kb.check(diff("pay.py"))) == [ORDER]


@pytest.mark.parametrize(
    "header", ["==== //depot/main/src/pay.py#4 (text) ====", "Index: trunk/src/pay.py", ""]
)
def test_a_remark_is_found_from_above_the_root_and_without_a_path(kb, header):
    fill(kb, remark(path="src/pay.py"))
    assert texts(kb.check(f"{header}\n{HUNK}")) == [ORDER]


def test_a_check_says_what_it_could_not_read(kb):
    fill(kb, remark(on="x = 1"))
    assert kb.check(HUNK).summary.startswith("I cannot tell: the diff has lines without a file")
    binary = "diff --git a/logo.png b/logo.png\nBinary files a/logo.png and b/logo.png differ\n"
    renamed = "diff --git a/a.py b/b.py\nrename from a.py\nrename to b.py\n"
    assert kb.check(binary).summary == "The diff has no changed lines to check."
    assert kb.check(binary + renamed + diff()).notice.startswith("Left out 1 file (logo.png)")
    described = "... //depot/new.py#1 add\n... //depot/pay.py#4 edit\n==== //depot/pay.py#4 ===="
    assert kb.check(f"{described}\n{HUNK}").notice.startswith("Left out 1 file (new.py)")


def test_a_remark_from_mail_is_found_by_any_of_its_lines(kb):
    code = f"   row = make()\n+  {CHARGE}\n+  return row"
    fill(kb, record(ORDER, path="pay.py", line=7, code=code))
    assert texts(kb.check(diff())) == [ORDER]


@pytest.mark.parametrize(
    "change",
    [
        diff("refund.py"),
        diff(hunk=f"@@ -1,1 +1,2 @@\n {CHARGE}\n+log(card)\n"),
        diff(hunk="@@ -90,1 +90,1 @@\n-    pass\n+    return\n"),
        diff("vendor/pay.py"),
    ],
    ids=[
        "another file",
        "an untouched line",
        "a line that any file has",
        "its name in another folder",
    ],
)
def test_mere_likeness_shows_nothing(kb, change):
    fill(kb, remark(), remark("Swallowing this failure hides a lost payment.", on="pass"))
    answer = kb.check(change)
    assert not answer.excerpts
    assert answer.summary.startswith("Nothing from earlier reviews. Searched 2 reviews")


@pytest.mark.parametrize("elsewhere", ["pay.py", "billing.py"])
def test_a_line_that_is_only_moved_or_indented_is_not_altered(kb, elsewhere):
    fill(kb, remark())
    assert not kb.check(diff() + adding(elsewhere, f"        {CHARGE}")).excerpts


@pytest.mark.parametrize(
    "body",
    ["Should the charge come after the row is committed?", f"{ORDER}\n```suggestion\npay()\n```"],
)
def test_what_its_own_review_settled_is_not_shown(kb, body):
    fill(kb, remark(body))
    assert not kb.check(diff()).excerpts


def test_the_reviewers_of_the_files_are_named_and_no_author_among_them(kb):
    fill(
        kb,
        *(remark(on="x = 1", author=name, review_author="cy") for name in ("bo", "al", "al", "cy")),
    )
    fill(kb, remark(path="other.py", author="di"))
    assert [(p.author, p.reviews) for p in kb.check(diff()).people] == [("al", 2), ("bo", 1)]


def test_hidden_projects_give_no_remark_reviewer_or_name(kb):
    fill(kb, remark(project="acme/vault"), record("Close the socket"))
    answer = kb.check(diff(), projects=["acme/api"])
    assert (answer.excerpts, answer.people, answer.projects) == ([], [], ["acme/api"])
    with pytest.raises(NotFoundError, match="no project vault"):
        kb.check(diff(), project="vault", projects=["acme/api"])
    assert texts(kb.check(diff(), project="vault")) == [ORDER]
    assert not kb.check(diff(), project="api").excerpts


def test_outdated_remarks_are_left_out(kb):
    said = remark()
    fill(kb, said)
    kb.mark(said["id"], "outdated", by="bo")
    assert not kb.check(diff()).excerpts


@pytest.mark.parametrize(("state", "shown"), [("open", 0), ("merged", 1)])
def test_an_open_review_that_adds_the_same_line_is_taken_for_the_changes_own(kb, state, shown):
    line = "receipt = gateway.charge(card, amount, currency)"
    body = "The gateway may charge twice here if the request times out and the client retries it."
    fill(kb, remark(body, line, review_state=state))
    assert len(kb.check(adding("pay.py", line)).excerpts) == shown


def test_the_limit_holds(kb):
    fill(kb, *(remark(f"{ORDER} See case {n}.") for n in range(7)))
    assert [len(kb.check(diff(), **limit).excerpts) for limit in ({}, {"limit": 2})] == [5, 2]


def test_a_path_is_never_opened_and_a_huge_diff_is_refused(kb, tmp_path):
    (tmp_path / "change.diff").write_text(diff())
    with pytest.raises(UsageError, match="neither a unified diff"):
        kb.check("change.diff")
    with pytest.raises(UsageError, match="larger than 5 MB"):
        kb.check(diff() + "+x\n" * (limits.DIFF_BYTES // 3))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_command_reads_a_file_however_it_was_saved(kb, run, tmp_path, encoding):
    fill(kb, remark())
    text = (diff() + "+# café\n").replace("\n", "\r\n")
    (tmp_path / "change.diff").write_bytes(text.encode(encoding))
    result = run("check", "change.diff")
    assert result.status == 0
    for shown in ("pay.py:88 · these lines were discussed before", ORDER, "these files: ana"):
        assert shown in result.out


def test_the_command_reads_standard_input_and_explains_bad_input(kb, run):
    fill(kb, remark())
    answer = json.loads(run("check", "-", "--json", typed=diff()).out)
    assert answer["excerpts"][0]["match"]["line"] == 88
    empty = run("check", "-")
    assert (empty.status, "The diff is empty." in empty.out) == (0, True)
    for arguments, typed, cause in [
        (["-"], "hello", "neither a unified diff"),
        (["absent.diff"], "", "no file absent.diff"),
        (["."], "", "is a folder"),
    ]:
        result = run("check", *arguments, typed=typed)
        assert (result.status, cause in result.err) == (2, True)


def test_a_check_says_whether_a_higher_limit_would_give_more(kb):
    fill(kb, remark(), remark("A declined card raises here, and nothing rolls the ledger back."))
    answers = [kb.check(diff(), limit=limit) for limit in (1, 2)]
    assert [(len(each.excerpts), each.more) for each in answers] == [(1, True), (2, False)]
