"""A remark can be pasted into a review, where it stays text."""

import random
import re

from markdown_it import MarkdownIt

from bot.layout.markdown import markdown_quotation
from tests.layout import made_up
from tests.layout.made_up import SITE

PIECES = [
    *("@ana", "@", "*ana*", "#12", "<img src=x>", "![a](https://e.org/a.png)", "!", "&#64;ana"),
    *("`", "`@ana`", "```suggestion\n", "```", "~~", "[a](https://e.org/(b))", "[", "](", "\\"),
    *("\n", "\n\n", " ", "    ", "\\# ", "\\- ", "1\\. ", "\\===", "<b>", "_", "word"),
]


def test_a_quotation_has_the_words_the_author_and_the_link():
    text = "Use `a<b>` and max_size, @lena, not vector<int>.\n```suggestion\nx = 1\n```"
    assert markdown_quotation(made_up.excerpt(text=text, created_at=made_up.MARCH)).split("\n") == [
        "> Use `a<b>` and max_size, @&#8203;lena, not vector\\<int\\>.  ",
        "> Suggested change:",
        ">",
        "> ```",
        "> x = 1",
        "> ```",
        ">",
        f"> — ana, Mar 2020, in [#7 Add refunds]({SITE}/7#c1)",
    ]


def test_an_outdated_remark_says_so():
    assert markdown_quotation(made_up.excerpt(standing="outdated")).endswith("marked outdated")


def test_no_text_leaves_the_quotation_or_mentions_anybody():
    chance = random.Random(1)
    allowed = {"text", "code_inline", "hardbreak", "softbreak", "link_open", "link_close"}
    for _ in range(300):
        text, author, title = ("".join(chance.choices(PIECES, k=k)) for k in (10, 2, 2))
        excerpt = made_up.excerpt(text=text, author=author, review_title=title)
        tokens = MarkdownIt().parse(markdown_quotation(excerpt))
        inside = tokens[1:-1]
        assert tokens[0].type == "blockquote_open"
        assert {t.type for t in inside} <= {"paragraph_open", "paragraph_close", "inline", "fence"}
        assert not any(token.info for token in inside)
        children = [child for token in inside for child in token.children or []]
        for child in children:
            assert child.type in allowed or child.content in ("<del>", "</del>"), text
            assert child.type != "text" or not re.search(r"@\w", child.content), text
        assert [c.attrs["href"] for c in children if c.type == "link_open"][-1] == excerpt.url
