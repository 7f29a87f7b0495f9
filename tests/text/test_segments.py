import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.text.segments import prose_of, split_segments

PIECES = [
    *["Close it.", "WARNING ", "a.c:12: ", "$ make", "<details>", "<!--", "-->", "> ", "| a |"],
    *["```", "---", "Sent from my iPhone", "2024-01-02 ", "10:30", " ", "\t", "\u2028", "\x0c"],
]


@pytest.mark.parametrize(
    "parts",
    [
        [("prose", "Close it.")],
        [("quote", "> Why?"), ("prose", "It leaks.\nTwice."), ("code", "```c\nfree(p);\n```")],
        [("prose", "Try:"), ("suggestion", "```suggestion\nx = 1\n```")],
        [("prose", "It fails:"), ("pasted", "a.c:12: error\n$ make"), ("prose", "WARNING is ok.")],
        [("table", "| a | b |\n|---|---|\n| 1 | 2 |"), ("prose", "So b wins.")],
        [("prose", "Agreed."), ("quote", "Sent from my iPhone")],
    ],
)
def test_each_part_gets_its_kind(parts):
    body = "\n\n".join(text for _, text in parts)
    assert [(segment.kind, segment.text) for segment in split_segments(body)] == parts


def test_a_reply_right_below_a_quotation_is_prose():
    assert [segment.kind for segment in split_segments("> Why?\nIt leaks.")] == ["quote", "prose"]


@pytest.mark.parametrize(
    ("body", "prose"),
    [
        ("> Why?\n\nIt **leaks** `p`.\n```\nfree(p);\n```", "It leaks p."),
        ("```suggestion\nx = 1\n```", "x = 1"),
        ("Rotate [secret]", "Rotate"),
    ],
)
def test_prose_is_what_the_author_says(body, prose):
    assert prose_of(split_segments(body)) == prose


@given(st.lists(st.sampled_from(PIECES), max_size=4).map("".join))
def test_a_line_is_split_alike_with_and_without_its_end(line):
    assert split_segments(line) == split_segments(line + "\n")
