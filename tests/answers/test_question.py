from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.answers.query.parse import parse_question, to_query_string
from bot.errors import UsageError
from tests.support import fill, record, texts


@pytest.fixture
def read(kb):
    fill(
        kb,
        record(
            "Pass it by value in tests",
            author="aquell",
            author_name="Ana Quell",
            path="src/ui/a.cpp",
            review=12,
        ),
        record("Something else", author="value", path="tests/b.py", project="acme/web"),
    )

    def reading(text):
        with kb._snapshot() as snapshot:
            return parse_question(text, snapshot, date(2026, 5, 20))

    return reading


@pytest.mark.parametrize(
    ("text", "topic"),
    [
        ("What did reviewers say about locks?", "locks"),
        ("what do people think of locks", "locks"),
        ("has anyone complained about long lines?", "long lines"),
        ("any feedback on naming", "naming"),
        ("what's our policy on comments on public functions", "comments on public functions"),
        ("locks: what do reviewers think?", "locks"),
        ("should we use tabs?", "should we use tabs"),
        ("pass by value", "pass by value"),
        ("sleeping in tests", "sleeping in tests"),
        ("value", "value"),
        ("casts in C/C++", "casts in C/C++"),
        ("std::filesystem::path::native", "std::filesystem::path::native"),
        ("keys in 2024 bits", "keys in 2024 bits"),
        ("what does the style guide say about tabs", "what does the style guide say about tabs"),
        ("search path", "search path"),
        ("position of the cursor", "position of the cursor"),
        ("what is our position on locks?", "locks"),
        ("how to write to disk", "how to write to disk"),
        ("who owns the pointer", "who owns the pointer"),
    ],
)
def test_the_framing_goes_and_ordinary_words_stay(read, text, topic):
    assert read(text).model_dump(exclude_defaults=True) == {"topic": topic}


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("what did aquell say about locks?", "locks from:aquell"),
        ("what did value say about locks?", "locks from:value"),
        ("what does Ana Quell think of locks", 'locks from:"Ana Quell"'),
        ("locks by aquell in src/ui", "locks from:aquell path:src/ui"),
        ("aquell's comments on locks", "locks from:aquell"),
        ("@aquell locks", "locks from:aquell"),
        ("aquell", "from:aquell"),
        ("locks in the tests folder", "locks path:tests"),
        ("what should I know about src/ui?", "path:src/ui"),
        ("`a.cpp`", "path:a.cpp"),
        ("locks in project:acme/web", "locks project:acme/web"),
        ("locks in acme/web", "locks project:acme/web"),
        ("locks since 2023", "locks since:2023-01-01"),
        ("locks after March 2023", "locks since:2023-04-01"),
        ("locks last year", "locks since:2025-01-01 before:2026-01-01"),
        ("locks in the last 3 months", "locks since:2026-02-20"),
        ("locks between 2020 and 2021", "locks since:2020-01-01 before:2022-01-01"),
        ("locks FROM:aquell before:2024-06", "locks from:aquell before:2024-06-01"),
        ("api#12", "review:api#12"),
        (
            "https://example.org/acme/api/pull/12/files",
            "review:https://example.org/acme/api/pull/12",
        ),
        ("“since 2023” in logs", '"since 2023" in logs'),
        ("Who knows about locks?", "who knows about locks"),
        ("what do reviewers keep saying in web?", "what do reviewers keep saying project:web"),
    ],
)
def test_filters_in_plain_words(read, text, written):
    assert to_query_string(read(text)) == written
    assert read(written) == read(text)


def test_a_bad_date_and_a_long_question_are_usage_errors(kb, run):
    assert run("ask", "locks since:2024-13").status == 2
    assert "1,000 characters" in run("ask", "x" * 1001).err


def test_filters_apply_before_ranking(kb):
    fill(kb, *(record(f"Locks number {n} are locks", path="a") for n in range(400)))
    fill(kb, record("A long aside that mentions locks only in passing", author="rare"))
    assert [excerpt.author for excerpt in kb.ask("locks from:rare").excerpts] == ["rare"]


def test_a_filter_that_misses_says_why(kb):
    fill(
        kb,
        record("Locks again", author="aquell"),
        record("Locks once more", created_at="2024-01-01"),
    )
    assert "Did you mean aquell?" in kb.ask("what did aquel say about locks").notice
    dated = kb.ask("locks since 2023")
    assert texts(dated) == ["Locks once more"]
    assert "could not place 1 undated comment" in dated.notice


WORDS = [
    '"',
    "`",
    "*",
    "from:",
    "since:",
    "path:%",
    "NEAR(",
    "AND",
    "#1",
    "in",
    "by",
    "@",
    "'",
    "locks",
    "who knows",
    "\ue000",
    "last 999 years",
]


@given(
    parts=st.lists(st.sampled_from(WORDS) | st.text(max_size=6), max_size=8),
    joiner=st.sampled_from(["", " "]),
)
def test_no_question_causes_an_error(kb, read, parts, joiner):
    try:
        assert kb.ask(joiner.join(parts)).summary
    except UsageError as error:
        assert "is not a date" in str(error)
