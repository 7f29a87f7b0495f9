"""Cutting a comment's code out of a file or a diff."""

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.forges.code import Span, hunk_in_diff, hunk_in_file, hunks_between

# Some of these look like parts of a diff.
LINES = st.lists(st.sampled_from(["a", "b", "c", "", "-- x", "++ y", "@@ -1 +1 @@"]), max_size=25)


def text(lines):
    return "".join(f"{line}\n" for line in lines)


@settings(max_examples=60)
@given(LINES, LINES)
def test_a_hunk_ends_at_its_line_on_either_side_and_says_where_it_begins(old, new):
    diff = f"--- a/x\n+++ b/x\n{hunks_between(text(old), text(new))}"
    for lines, is_old, own, other in [(old, True, "-", "+"), (new, False, "+", "-")]:
        ends = []
        for number in range(1, len(lines) + 1):
            if hunk := hunk_in_diff(diff, Span(number, number, is_old)):
                header, *rows = hunk.split("\n")
                start, count = map(int, header.split()[2 - is_old][1:].split(","))
                assert [row[1:] for row in rows if row[0] != other] == lines[start - 1 : number]
                assert count == number - start + 1 <= 4
                ends.append(rows[-1])
        changed = [row for row in diff.split("\n")[2:] if row.startswith(own)]
        assert [row for row in ends if row[0] == own] == changed


def test_a_range_is_shown_whole_and_a_line_that_a_file_lacks_has_no_code():
    file = text("abcdefgh").replace("\n", "\r\n")
    assert hunk_in_file(file, Span(8, 8)) == "@@ -5,4 +5,4 @@\n e\n f\n g\n h"
    assert hunk_in_file(file, Span(2, 7)).split()[4:] == list("bcdefg")
    assert [hunk_in_file(file, Span(9, 9)), hunk_in_file("", Span(1, 1))] == [None, None]
