import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.answers.passages import LONGEST, select_passage
from tests.support import SAMPLE, fill, record, texts


@pytest.mark.parametrize("written", ["SmallVector", "small_vector", "small vector", "smallvector"])
@pytest.mark.parametrize("asked", ["SmallVector", "small_vector", "small vectors", "smallvector"])
def test_spellings_of_a_name_find_each_other(kb, written, asked):
    fill(kb, record(f"Prefer a {written} here"), record("Keep functions short"))
    assert texts(kb.ask(asked)) == [f"Prefer a {written} here"]


@pytest.mark.parametrize(
    ("asked", "lookalike"),
    [
        ("++i", "i++"),
        ("#ifdef", "ifdef"),
        ("auto *", "auto"),
        ("-Wshadow", "-Wall"),
        ("C++", "C"),
        ("size_t", "size"),
        ("n+1", "n-1"),
    ],
)
def test_code_means_itself(kb, run, asked, lookalike):
    fill(
        kb, record(f"I would write {lookalike} there, as we should"), record(f"Write {asked} here")
    )
    assert texts(kb.ask(asked)) == [f"Write {asked} here"]
    assert run("ask", asked).status == 0


def test_a_quoted_phrase_must_occur_as_typed(kb):
    fill(
        kb,
        record("Return early here"),
        record("It returns early"),
        record("> return early\n\nNo way"),
    )
    assert texts(kb.ask('"return early"')) == ["Return early here"]


def test_a_quotation_that_no_remark_has_gets_the_nearest_and_takes_the_blame(kb):
    near = "The lock file is stale, so please regenerate it."
    fill(kb, record(near), record("Please close the socket."))
    notice = 'No remark that I searched has "stale lock file" as typed.'
    answer = kb.ask('my build dies with "stale lock file" argh')
    assert (texts(answer), answer.confident, answer.notice) == ([near], False, notice)
    exact = kb.ask('"stale lock file"')
    assert (texts(exact), exact.notice) == ([], notice)


def test_typos_are_mended_but_real_words_are_not(model, kb):
    fill(kb, record("This variable is shadowed after turning left"))
    assert kb.ask("shadowed varaible").notice == 'I read "varaible" as "variable".'
    assert kb.ask("tuning").notice is None


def test_meaning_finds_other_words_and_nothing_is_not_padded(model, kb):
    kb.ingest(SAMPLE)
    assert texts(kb.ask("currency amounts as floating point")) == [
        "Never keep money in a float. Use `Decimal`, or whole cents."
    ]
    nothing = kb.ask("kubernetes ingress")
    assert (nothing.excerpts, nothing.changes) == ([], [])
    assert "Searched reviews.example.org, 2021–2026" in nothing.summary


def test_only_remarks_compete(kb, monkeypatch):
    kb.settings.precedent_bots = "Checker"
    template = (
        "Coverage report for the mutex module: {} lines were run by the suite. "
        + "See the dashboard. " * 5
    )
    wanted = ["ACK 1a2b3c4. The mutex must outlive the thread.", "Document this mutex"]
    fill(
        kb,
        record("> the mutex is wrong\n\nFixed, thanks"),
        record("See:\na.c:3:1: error: mutex undeclared"),
        record("<details>\n\nthe mutex log\n\n</details>"),
        record("The mutex is unused", is_bot=True),
        record("The mutex is misspelt", author="checker"),
        *(record(template.format(n), author=f"u{n}") for n in range(4)),
        record(wanted[0]),
        record(wanted[1], author="robot-dreams"),
    )
    fill(kb, record(template.format(9)))
    assert sorted(texts(kb.ask("mutex", 20))) == [wanted[1], "The mutex must outlive the thread."]


def test_a_short_request_made_word_for_word_is_a_rule_and_a_notice_is_not(kb):
    request, notice = "Please squash these into one commit", "The squash check ran on all platforms"
    fill(kb, *(record(text) for _ in range(12) for text in (request, notice)))
    assert [(e.text, e.other_reviews) for e in kb.ask("squash").excerpts] == [(request, 11)]


def test_a_bare_suggestion_is_shown_as_its_change(kb, run):
    fill(kb, record("```suggestion\n    with lock:\n```"))
    out = run("ask", "lock").out
    assert ("Suggested change:" in out, "with lock:" in out, "```" in out) == (True, True, False)


def test_the_excerpt_is_the_part_that_answers_and_the_code_ends_the_hunk(kb):
    filler = "This sentence is about something else entirely. " * 30
    hunk = "@@ -1,9 +1,9 @@\n" + "\n".join(f"+line {n}" for n in range(9))
    fill(kb, record(f"{filler}The mutex, e.g. `a.lock()`, is held too long. {filler}", code=hunk))
    (excerpt,) = kb.ask("mutex").excerpts
    assert excerpt.text.startswith("The mutex, e.g. `a.lock()`, is held too long.")
    assert excerpt.text.endswith(".")
    assert excerpt.code == "+line 6\n+line 7\n+line 8"


MARKDOWN = [
    "Word here. ",
    "long " * 60,
    "\n",
    "\r\n\r\n",
    "> quoted\n",
    "```\ncode\n```\n",
    "- item\n",
    "<!-- x -->\n",
    "    indented\n",
    "\r",
]


@given(
    st.lists(
        st.sampled_from(MARKDOWN) | st.text(st.characters(exclude_characters="…"), max_size=9),
        max_size=20,
    )
)
def test_a_passage_is_always_short_raw_slices(parts):
    body = "".join(parts)
    text = select_passage(body)
    assert len(text) <= LONGEST + 30
    assert all(line.strip() in body for line in text.replace("…", "\n").splitlines())


def test_repeats_count_reviews_and_people_and_dittos_fold_in(model, kb):
    fill(
        kb,
        record("Please use nullptr instead of NULL here.", review=1, path="a"),
        *(record(echo, review=1, path="a") for echo in ("Ditto", "same here")),
        record("Use nullptr rather than NULL.", author="ben"),
        record("Please use `nullptr` instead of `NULL`.", author="cy"),
    )
    (excerpt,) = kb.ask("nullptr").excerpts
    assert (len(excerpt.repeats), excerpt.other_reviews, excerpt.repeated_by) == (4, 2, 2)


@pytest.mark.parametrize(
    "advice",
    [
        ("Use auto for this variable", "Don't use auto for this variable"),
        ("Prefer auto over the explicit type here", "Prefer the explicit type over auto here"),
        ("Please add auto to this declaration", "Please remove auto from this declaration"),
        ("Using auto here is good style", "Using auto here is bad style"),
        ("Put the const before auto in this line", "Put the const after auto in this line"),
        (
            "Indent auto blocks with tabs in this file",
            "Indent auto blocks with spaces in this file",
        ),
    ],
)
def test_opposite_advice_is_never_folded(model, kb, advice):
    fill(kb, *map(record, advice))
    assert sorted(texts(kb.ask("auto"))) == sorted(advice)


def test_explain_shows_the_signals(kb, run):
    fill(kb, record("Document this mutex"))
    assert "closeness 1.00" in run("ask", "mutex", "--explain").out
    assert "closeness" not in run("ask", "mutex", "--json").out


def test_a_name_is_found_in_a_remark_that_is_mostly_about_something_else(model, kb):
    aside = "The holiday rota for the support desk is on the wiki, next to the menu. " * 8
    fill(kb, record(aside + "We build with -Wshadow."))
    assert texts(kb.ask("-Wshadow"))[0].endswith("-Wshadow.")


def test_in_a_small_history_a_remark_near_in_meaning_is_found_behind_any_other(model, kb):
    fill(kb, record("No need for braces around one line."))
    for body in ("Please split this change", "Close the socket on timeout", "Quote the glob."):
        fill(kb, record(body))
        kb.embed()
        answer = kb.ask("curly brackets")
        assert texts(answer) == ["No need for braces around one line."]
        assert not answer.confident


def test_the_sentence_on_the_subject_is_found_at_the_end_of_a_huge_comment(kb):
    wanted = "Please retry with backoff."
    fill(kb, record("The returned value looks wrong to me. " * 3000 + wanted))
    assert texts(kb.ask("retries"))[0].endswith(wanted)
