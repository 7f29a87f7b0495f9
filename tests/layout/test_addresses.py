"""A link never shows one address and leads to another, in any view."""

import itertools
import re

import pytest
from markdown_it import MarkdownIt

from bot.cli import terminal
from bot.layout.markdown import markdown_quotation
from bot.layout.style_guide import style_guide
from tests.layout import made_up
from tests.layout.made_up import MARCH, SITE
from tests.support.slack import links, words

TARGET = "https://other.example/login"
LABELS = [
    *("https://wiki.example/a", "wiki.example", "WWW.wiki.example", "ana@wiki.example"),
    *("wiki\u2024example", "wiki。example", "wiki.\u200bexample", "wiki\ua4f8example", "go/wiki"),
    *("`wiki.example`", "wiki*.*example", "wiki&#46;example", "see wiki.example now", "10.0.0.1"),
    *("https://other.example/login/../a", "https://other.ex"),
]
AUTOLINK = re.compile(r"://|www\.|\w@\w", re.IGNORECASE)


def inline_tokens(markdown):
    return [child for token in MarkdownIt().parse(markdown) for child in token.children or []]


def markdown_links(markdown):
    tokens = inline_tokens(markdown)
    pairs = itertools.pairwise(tokens)
    return {label.content: link.attrs["href"] for link, label in pairs if link.type == "link_open"}


def live_links(**fields):
    """The links that Slack and Copy as Markdown show of a remark, by their labels."""
    excerpt = made_up.excerpt(**fields)
    in_slack = links(made_up.in_slack(made_up.answer(excerpt)))
    return [in_slack, markdown_links(markdown_quotation(excerpt))]


def reviewers_links(text):
    return [
        {label: url for label, url in found.items() if url != f"{SITE}/7#c1"}
        for found in live_links(text=text)
    ]


@pytest.mark.parametrize(
    "text", [*(f"[{label}]({TARGET})" for label in LABELS), f"[wiki]({TARGET}).example"]
)
def test_a_label_that_passes_for_an_address_is_no_link(text, capsys):
    assert reviewers_links(f"See {text} first.") == [{TARGET: TARGET}] * 2
    terminal.show_answer(made_up.answer(made_up.excerpt(text=text)))
    assert TARGET in capsys.readouterr().out


@pytest.mark.parametrize(
    "label",
    ["the guide", "std::span", "version 6.2", "PEP 8: names", "résumé", "other.example/login"],
)
def test_plain_words_and_the_address_itself_stay_a_link(label):
    assert reviewers_links(f"See ([{label}]({TARGET})).") == [{label: TARGET}] * 2


def test_a_long_address_is_never_cut_within_its_host():
    url = f"https://wiki.example.{'a' * 50}.other.example/b"
    assert reviewers_links(url) == [{url: url}] * 2
    long_path = f"{TARGET}/{'a' * 50}"
    assert reviewers_links(long_path) == [{long_path[:59] + "…": long_path}] * 2


def test_an_address_with_a_name_before_its_host_is_text():
    url = "https://wiki.example@other.example/a"
    for text in (url, f"[the guide]({url})"):
        assert reviewers_links(text) == [{}, {}]
        answer = made_up.answer(made_up.excerpt(text=text))
        assert url in words(made_up.in_slack(answer))


@pytest.mark.parametrize("title", ["https://wiki.example/a", "See wiki。example/a", "a@b.example"])
def test_a_title_that_shows_an_address_is_no_link(title):
    assert live_links(review_title=title) == [{"link": f"{SITE}/7#c1"}] * 2


def test_a_title_may_name_a_file_or_a_version():
    title = "Pin 1.2 in src/setup.py"
    assert live_links(review_title=title) == [{f"#7 {title}": f"{SITE}/7#c1"}] * 2


@pytest.mark.parametrize(
    "address",
    ["www.other.example/a_b", "ana@other.example", "ftp://other.example", "(WWW.a.example/`b)"],
)
def test_markdown_leaves_a_forge_no_address_to_make_a_link_of(address):
    fields = dict.fromkeys(("theme", "author", "review"), address)
    excerpt = made_up.excerpt(text=f"See {address}, and [{address}]({TARGET}).", **fields)
    page = style_guide(
        made_up.answer(excerpt).model_copy(update={"subject": address}), MARCH.date()
    )
    assert markdown_links(page) == {"link": excerpt.url}
    for markdown in (page, markdown_quotation(excerpt)):
        tokens = inline_tokens(markdown)
        texts = [token.content for token in tokens if token.type == "text"]
        assert not [text for text in texts if AUTOLINK.search(text) and text != TARGET]
        assert address in "".join(token.content for token in tokens)
