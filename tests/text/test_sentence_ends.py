import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.text.segments import split_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "Close it. |Why? |It leaks!",
        "is this ok? |it failed in 2020. |we gave up",
        'She said "never." |So wait.',
        "Use a pool, e.g. Hikari. |E.g. This one.",
        "Write `a. B` or ```c. D``` here. |See [it. Here](x).",
        "Use ?? or the ? operator. |Really?? |Yes.",
        "Two points:\n|1. Sort them\n|- and test it",
        "Version 1.2 of app.py (really?) is fine",
    ],
)
def test_where_sentences_end(marked):
    assert split_sentences(marked.replace("|", "")) == marked.split("|")


def test_a_sure_end_has_no_lower_case_after_it():
    assert split_sentences("It takes approx. one hour. Wait.", only_if_sure=True) == [
        "It takes approx. one hour. ",
        "Wait.",
    ]


@given(st.text("aA1.?!`[]()-* \n…"), st.booleans())
def test_the_sentences_are_the_whole_text(text, only_if_sure):
    assert "".join(split_sentences(text, only_if_sure=only_if_sure)) == text
