from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import Viewer
from bot.answers.query.parse import parse_question, to_query_string
from bot.errors import UsageError
from bot.models import Question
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
        with kb._knowledge.snapshot(Viewer.operator()) as snapshot:
            return parse_question(text, snapshot, date(2026, 5, 20))

    return reading


@pytest.mark.parametrize(
    "text",
    [
        "What did reviewers say about locks?",
        "has anyone complained about long lines?",
        "should we use tabs?",
        "pass by value",
        "sleeping in tests",
        "value",
        "with",
        "??",
        "casts in C/C++",
        "std::filesystem::path::native",
        "keys in 2024 bits",
        "timeout in 2000 ms",
        "port 2020",
        "masking the top 3 bits",
        "two comments in a row",
        "node.js and vue.js",
        "should I move the lock from a.cpp to b.py?",
        "listen in 2035",
        "records in C#10",
        "color #333",
        "color #12",
        "charts in D3",
        "generics in Go",
        "@Value",
        "when to add @Override",
        "what does PEP8 say about line length",
        "what does the style guide say about tabs",
        "the last line of this month's file",
        "position of the cursor",
        "who owns the pointer",
        "can I merge this week?",
        "I moved the parser in a.cpp last week. Is it ok to keep the old name?",
        "In #12 aquell asked for a lock, but should I use an atomic instead?",
        'our linter keeps printing "unused value" for each handler I register at startup, why?',
        'error: unknown key "retries" in src/ui since 2020',
        "it crashes:\n#12 0x4f2a in run path:src/ui from:aquell\n#13 0x4f2b in main",
        "`since:never` in config",
    ],
)
def test_a_subject_is_no_filter(read, text):
    assert read(text).model_dump(exclude_defaults=True) == {"topic": text}


def test_pleasantries_go_and_the_sentences_stay(read):
    question = read("hi all! *Locks* are slow.\nIs it ok to use `spin`? thanks! cc @aquell")
    assert question.model_dump(exclude_defaults=True) == {
        "topic": "Locks are slow.\nIs it ok to use `spin`?"
    }


def test_a_quoted_phrase_is_required_in_a_short_question(read):
    assert read('what did reviewers say about "by value"?').phrases == ["by value"]


@pytest.mark.parametrize("topic", ["error: no path:x\n#12 0x4f in main", "```\nrun()", "a?\nb?"])
@pytest.mark.parametrize("intent", ["search", "who", "recurring"])
def test_a_paste_with_filters_reads_back(read, topic, intent):
    question = Question(topic=topic, intent=intent, authors=["aquell"], paths=["src"])
    assert read(to_query_string(question)) == question


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("what did aquell say about locks?", "locks? from:aquell"),
        ("what did value say about locks?", "locks? from:value"),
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
        ("why was #12 closed?", "review:#12"),
        ("tl;dr of api PR 12?", "project:api review:12"),
        ("summarize PR 12 in web for me", "project:web review:12"),
        ("12", "review:12"),
        ("locks in #12", "locks review:#12"),
        ("locks in `a.cpp`", "locks path:a.cpp"),
        (
            "I'm changing a.cpp and tests/b.py, anything I should know?",
            "path:a.cpp path:tests/b.py",
        ),
        ("src/ui/a.cpp:120", "path:src/ui/a.cpp:120"),
        (
            "https://example.org/acme/api/blob/release/2/src/ui/a.cpp#L7-L9",
            "path:src/ui/a.cpp:7 project:acme/api",
        ),
        ("what do reviewers usually complain about?", "what do reviewers keep saying"),
        ("top 10 nits in the web repo", "top 10: what do reviewers keep saying project:web"),
        ("top 10", "top 10: what do reviewers keep saying"),
        ("the five most common nits", "top 5: what do reviewers keep saying"),
        ("top 3 comments about locks", "top 3: locks"),
        ("show me two comments on locks", "top 2: locks"),
        ("Top ten naming mistakes", "top 10: naming mistakes"),
        ("locks, top 7", "top 7: locks"),
        ("locks in a.cpp and tests/b.py", "locks path:a.cpp path:tests/b.py"),
        ("can I add locks to `a.cpp`, b.py?", "can I add locks? path:a.cpp path:b.py"),
        ("most common review comments on tests", "what do reviewers keep saying about tests"),
        ("what does aquell keep saying?", "what do reviewers keep saying from:aquell"),
        (
            "https://example.org/acme/api/pull/12/files",
            "review:https://example.org/acme/api/pull/12",
        ),
        ("“since 2023” in logs", '"since 2023" in logs'),
        ("Who knows about locks?", "who knows about locks?"),
        ("what do reviewers keep saying in web?", "what do reviewers keep saying project:web"),
    ],
)
def test_filters_in_plain_words(read, text, written):
    assert to_query_string(read(text)) == written
    assert read(written) == read(text)


def test_a_bad_date_and_a_long_question_are_usage_errors(kb, run):
    assert run("ask", "locks since:2024-13").status == 2
    assert "4,000 characters" in run("ask", "x" * 4001).err


def test_filters_apply_before_ranking(kb):
    fill(kb, *(record(f"Locks number {n} are locks", path="a") for n in range(400)))
    fill(kb, record("A long aside that mentions locks only in passing", author="rare"))
    assert [excerpt.author for excerpt in kb.ask("locks from:rare").excerpts] == ["rare"]


def test_a_typed_count_is_the_limit_unless_one_is_given(kb):
    ways = ["name", "test", "free", "wrap", "sort", "copy", "hold", "take", "drop", "rank"]
    fill(kb, *(record(f"Always {way} the locks, {way}{n}", review=n) for n, way in enumerate(ways)))
    assert len(kb.ask("locks").excerpts) == 5
    assert len(kb.ask("top 8 comments on locks").excerpts) == 8
    assert len(kb.ask("top 8 comments on locks", 2).excerpts) == 2


def test_listed_files_are_answered_whatever_chat_surrounds_them(kb):
    remarks = {"src/a.py": "Keep this pure", "src/b.py": "Close the socket", "c.py": "Not tomorrow"}
    fill(kb, *(record(text, path=path, review=path) for path, text in remarks.items()))
    answer = kb.ask("so tomorrow I get to rework src/a.py and src/b.py, any gotchas lurking?")
    assert sorted(texts(answer)) == ["Close the socket", "Keep this pure"]
    assert texts(kb.ask("I'm reworking sockets in src/a.py and src/b.py")) == ["Close the socket"]


@pytest.mark.parametrize("code", ["this.$.foo", "`this.$.foo`", "this->fro", "`sockte`"])
def test_code_is_not_corrected_to_prose(kb, code):
    fill(kb, record("Keep this for the socket, and this -> for the pipe"))
    assert "I read" not in (kb.ask(code).notice or "")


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
