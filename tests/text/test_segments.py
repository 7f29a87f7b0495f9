from hypothesis import given
from hypothesis import strategies as st

from bot.text.segments import split_segments

PIECES = [
    *["Close it.", "WARNING ", "a.c:12: ", "$ make", "<details>", "<!--", "-->", "> ", "| a |"],
    *["```", "---", "Sent from my iPhone", "2024-01-02 ", "10:30", " ", "\t", "\u2028", "\x0c"],
]


@given(st.lists(st.sampled_from(PIECES), max_size=4).map("".join))
def test_a_line_is_parted_alike_with_and_without_its_end(line):
    assert split_segments(line) == split_segments(line + "\n")
