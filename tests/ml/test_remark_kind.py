import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.ml.remark_kind import classify_text, default_model, tokenize, tokenize_prose
from bot.text.segments import split_segments
from tests.support import needs_shared


def verdicts(body):
    """Returns whether the comment is hidden, over all of its possible circumstances."""
    segments = split_segments(body)
    found = set()
    for reply, inline, own in itertools.product([True, False, None], repeat=3):
        probabilities = default_model().classify(
            segments, is_reply=reply, is_inline=inline, by_review_author=own
        )
        found.add(default_model().is_sure_noise(probabilities, segments))
    return found


@pytest.mark.parametrize(
    "body",
    [
        *["Done", "LGTM", "ACK 1a2b3c", "Thanks!", "PTAL", "Ship it", "Will do", "Rebased", "👍"],
        "> Always check the result.\n\nDone, thanks @noor!",
        "Fixed in `0c1d2e3f`.",
    ],
)
def test_courtesies_are_hidden(body):
    assert verdicts(body) == {True}


@pytest.mark.parametrize(
    "body",
    [
        "Please don't force push during review",
        "One commit per PR please",
        "This should be tested",
        "This code needs comments",
        "Use 404",
        "Use ed25519",
        "Thanks, needs tests",
        "Looks great, thanks! Nice work! Please squash.",
        "LGTM, but `close()` it",
        "LGTM\n```suggestion\nreturn None\n```",
        "@Override",
        "@Nullable please",
        "@since 2.4",
        "👎",
        "Bitte keine globalen Variablen",
        "Thanks! 这里需要加锁",
        "Не используйте sleep",
        "LGTM, frobnicate",
    ],
)
def test_advice_and_what_the_model_cannot_read_are_never_hidden(body):
    assert verdicts(body) == {False}


@pytest.mark.parametrize(
    ("prose", "kind"),
    [
        ("Thanks for the quick turnaround, merged.", "noise"),
        ("Why did this work before? I don't understand.", "talk"),
        ("This should be `end - 1` here.", "local"),
        ("Please always put refactors in a separate commit, so they are easy to review.", "lesson"),
    ],
)
def test_each_kind_is_recognised(prose, kind):
    probabilities = classify_text(prose)
    assert getattr(probabilities, kind) == max(probabilities)


@pytest.mark.parametrize(
    ("prose", "tokens"),
    [
        ("Don’t use `a b`, OK?", "don't use <code> , ok ?"),
        ("see https://example.org/a?b=1 and #12", "see <link> and <reference>"),
        ("@noor-k ana@example.org +1", "<mention> <mention> +1"),
        ("in 0c1d2e3, 1.5 or 404.", "in <hash> , <number> or <number> ."),
        ("max_len getName os.path free() a::b", "<code> <code> <code> <code> <code>"),
        ("defaced 加锁 🎉", "defaced <unknown> <emoji>"),
    ],
)
def test_particulars_become_placeholders(prose, tokens):
    assert tokenize_prose(prose) == tokens.split()


def test_only_the_beginning_of_a_huge_comment_is_read():
    assert len(tokenize(split_segments("word " * 200_000))) == 500
    assert len(tokenize(split_segments("word\n\n" * 2000))) == 100


@given(st.text())
def test_any_text_gets_probabilities(body):
    probabilities = default_model().classify(
        split_segments(body), is_reply=None, is_inline=None, by_review_author=None
    )
    assert sum(probabilities) == pytest.approx(1)
    assert min(probabilities) >= 0


@needs_shared
@pytest.mark.slow
def test_the_shipped_weights_are_what_the_script_fits():
    from tests.lab import fit_kinds

    fitted = fit_kinds.train(fit_kinds.examples()).weights
    assert fitted.keys() == default_model().weights.keys()
    for feature, weights in default_model().weights.items():
        assert weights == pytest.approx(fitted[feature], abs=0.2), feature
