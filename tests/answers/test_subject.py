import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.answers.query.cleaning import clean_message
from bot.answers.query.subject import split_questions
from bot.answers.query.words import split_words
from bot.text.terms import bare_terms


def subjects(message):
    questions = split_questions(clean_message(message))
    return [[sentence.subject for sentence in question] for question in questions]


@pytest.mark.parametrize(
    ("message", "subject"),
    [
        ("Good morning all, quick question: is it ok to use globals? Thanks!", "globals"),
        ("has anyone complained about long lines?", "long lines"),
        ("which compiler version do I need?", "compiler version"),
        ("locks: what do reviewers think?", "locks"),
        ("what's our policy on comments on public functions", "comments on public functions"),
        ("*error handling* :eyes: 🎉 (cc @mia, @ben)", "error handling"),
        ("is the with statement preferred?", "with statement"),
        ("what does PEP8 say about line length", "PEP8 say about line length"),
        ("position of the cursor", "position of the cursor"),
        ("hello world example", "hello world example"),
        ("a::b::c", "a::b::c"),
        ("`*p*` or `:smile:`", "`*p*` or `:smile:`"),
        ("auto *", "auto *"),
        ("??", "??"),
        ("find me a precedent for long lines", "long lines"),
    ],
)
def test_only_the_subject_is_left(message, subject):
    assert subjects(message) == [[subject]]


def test_a_question_that_leans_on_the_last_is_not_a_second_one():
    assert subjects("Can I use tabs? And how long may lines be?") == [
        ["tabs"],
        ["long may lines be"],
    ]
    assert len(subjects("Can I use tabs? Or does the linter reject them?")) == 1
    assert len(subjects("Where is the state kept and how is it locked?")) == 1
    assert len(subjects("Can I use tabs? Is it ok to have long lines?")) == 2


PIECES = ["`", "```", "?", ". ", "\n", "hi", "thanks", "cc @a", ":x:", "*", "me", "is it", "\ue001"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=12), st.sampled_from(" ,"))
def test_any_message_gives_words_that_can_be_looked_up(parts, joiner):
    for sentences in split_questions(clean_message(joiner.join(parts))):
        assert all(bare_terms(word.text) for word in split_words(sentences))
