from datetime import UTC, date, datetime

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.layout.labels import single_line
from bot.layout.style_guide import style_guide
from bot.models import Answer, Citation, Excerpt

TODAY = date(2026, 6, 1)
URL = "https://example.org/a/b/pull/1#c1"
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"`*_\\[]()<>!#&|~-+=.:\n\r\t a1é\x1b\u2028", "```", "    ", "\n\n", "1. ", "---"]
PIECES += ["<img src=x>", "<script>", "[a](https://e.org/`)", "![a](b)", "&lt;", "`c`", "<a:b>"]
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def entry(year=2026, **fields):
    usual = {"id": "1", "project": "a/b", "url": URL, "author": "ana", "review": "#1"}
    usual |= {"text": "Use UTC.", "theme": "UTC", "created_at": datetime(year, 3, 1, tzinfo=UTC)}
    return Excerpt(**usual | fields)


def page(*excerpts, subject="Advice"):
    answer = Answer(question="", subject=subject, summary="Drawn", excerpts=list(excerpts))
    return style_guide(answer, TODAY)


def shape(markdown):
    """Every element of a page but text and code within a line."""
    kinds = []
    for token in PARSER.parse(markdown):
        kinds += [token.type, *(child.type for child in token.children or [])]
    return [kind for kind in kinds if kind not in ("text", "code_inline")]


def lines(markdown):
    inline = [token for token in PARSER.parse(markdown) if token.type == "inline"]
    return ["".join(child.content for child in token.children) for token in inline]


@given(HOSTILE, HOSTILE, HOSTILE)
def test_nothing_that_people_wrote_becomes_markup(text, name, tail):
    url = URL + "".join(single_line(tail).split())
    hostile = entry(text=f"{text}\n\nend", theme=f"x{name}x", author=name, review=name, url=url)
    written = page(hostile, subject=f"{name}x")
    assert shape(written) == shape(page(entry()))
    assert lines(written)[3] == f"1. {single_line(hostile.theme)}"


def test_code_and_addresses_read_as_they_were_written():
    text = "Use `a<b>` or vector<int>, a*b*c and __init__, see [the guide](https://e.org/x_y)."
    assert lines(page(entry(text=text)))[4] == (
        "Use a<b> or vector<int>, a*b*c and __init__, see the guide (https://e.org/x_y)."
    )
    assert "](javascript" not in page(entry(url="javascript:alert(1)"))


def test_an_entry_has_counts_dates_and_a_link_to_each_other_review():
    other = {"project": "a/b", "review": "#2", "author": "ben", "created_at": "2021-07-01T00:00Z"}
    repeats = [Citation(id=n, url=f"https://example.org/a/b/pull/2#c{n}", **other) for n in "23"]
    assert page(entry(2019, repeats=repeats, other_reviews=1)).endswith(
        f"## 1. UTC\n\n> Use UTC.\n\n- Quoted from ana in [#1]({URL})\n"
        "- Said in 2 reviews by 2 people, Mar 2019 to Jul 2021\n"
        "- Also in [#2](https://example.org/a/b/pull/2#c2)\n"
        "- **Last given 4 years ago.** It may no longer hold.\n"
    )


def test_only_dated_old_advice_that_is_no_marked_rule_is_called_old():
    for current in (entry(2025), entry(created_at=None), entry(2015, standing="rule")):
        assert "Last given" not in page(current)


def test_the_code_is_shown_where_the_words_need_it():
    code = "now = datetime.now()\n```"
    assert "```\nnow = datetime.now()\n```" in page(entry(text="This should be UTC.", code=code))
    alone = "Always store timestamps in UTC, and never in local time."
    assert "datetime" not in page(entry(text=alone, code=code))
