"""Whatever text an answer holds, Slack gets valid blocks and the terminal gets no escapes."""

import contextlib
import io
import json
import random
import re

import pytest

from bot.chat import buttons
from bot.chat.answering import bare_page
from bot.chat.messages import ChatPage, plain_page
from bot.cli import terminal
from bot.layout.answer import brief_layout, remark_layout, thread_layout
from bot.models import Answer, Change, Citation, Excerpt, Person, Reply
from bot.slack.views import blocks
from tests.layout.made_up import MARCH
from tests.support.slack import links, nodes, words

pytestmark = pytest.mark.slow

KINDS = ["search", "author", "path", "review", "who", "recurring", "thread", "check"]
ESCAPES = ["\x1b[2J", "\x1b]8;;https://e.org\x07", "\x9b", "\x00", "\r", "\u202e", "&#27;[0m"]
MARKUP = ["<!channel>", "<@U1>", "[red]", "*", "`", "```", "~~", "> ", "- ", "<b>", "&#8238;"]
LINKS = ["[a](https://e.org/\x9b)", "[](https://e.org)", "[a](javascript:x)", "https://e.org/&#27;"]
PIECES = [*ESCAPES, *MARKUP, *LINKS, " ", "\n", "\n\n", "\t", "retry", "語", "😀", "long " * 700]
ADDRESSES = ["https://e.org/", "https://", "mailto:", "javascript:", ""]
UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
CHILDREN = {
    "rich_text": {"rich_text_section", "rich_text_quote", "rich_text_preformatted"},
    "rich_text_section": {"text", "link", "user"},
    "rich_text_quote": {"text", "link"},
    "rich_text_preformatted": {"text"},
    "context": {"plain_text"},
    "actions": {"button"},
}
LONGEST_EXCERPT, LONGEST_REPLY = 600, 120


class HostileAnswers:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def text(self, most_pieces=3):
        return "".join(self.random.choices(PIECES, k=self.random.randint(0, most_pieces)))

    def texts(self, *names):
        return {name: self.text() for name in names}

    def url(self):
        return self.random.choice(ADDRESSES) + self.text(1)

    def several(self, make, most):
        return [make() for _ in range(self.random.randint(0, most))]

    def cited(self):
        return self.texts("id", "project", "review", "author") | {"url": self.url()}

    def reply(self):
        return self.random.choice([None, Reply(**self.cited(), text=self.text(6)[:LONGEST_REPLY])])

    def excerpt(self):
        return Excerpt(
            **self.cited(),
            **self.texts("review_title", "path", "theme", "marked_by"),
            text=self.text(12)[:LONGEST_EXCERPT],
            code=self.text(12),
            created_at=MARCH,
            standing=self.random.choice([None, "rule", "outdated"]),
            in_reply_to=self.reply(),
            reply=self.reply(),
            last_word=self.reply(),
            repeats=self.several(lambda: Citation(**self.cited()), 6),
            other_reviews=self.random.randint(0, 2),
            signals={self.text(): 1.0},
        )

    def change(self):
        named = self.texts("project", "review", "title")
        return Change(**named, url=self.url(), state=None, closed_at=MARCH)

    def answer(self, kind):
        excerpts = self.several(self.excerpt, self.random.choice([3, 3, 3, 50]))
        people = []
        for excerpt in excerpts[:3]:
            people.append(Person(author=excerpt.author, reviews=1, last_seen=None, url=self.url()))
        return Answer(
            **self.texts("question", "subject", "summary", "notice"),
            kind=kind,
            excerpts=excerpts,
            changes=self.several(self.change, 3),
            people=people,
            projects=["a", "b"],
            highlights=["retri"],
        )


def hostile_answers(kind):
    hostile = HostileAnswers(seed=kind)
    return [hostile.answer(kind) for _ in range(12)]


def assert_valid_block_kit(shown, most_blocks=50):
    assert len(shown) <= most_blocks
    json.dumps(shown, ensure_ascii=False).encode()
    characters = 0
    for node in nodes(shown):
        kind = node.get("type")
        if "elements" in node:
            assert node["elements"]
            assert {child["type"] for child in node["elements"]} <= CHILDREN[kind]
        if kind in ("text", "link", "plain_text"):
            assert 0 < len(node["text"]) <= 3000
            assert not UNPRINTABLE.search(node["text"])
            characters += len(node["text"])
        if kind == "link":
            assert re.fullmatch(r"(https?://|mailto:)\S{1,2990}", node["url"])
            assert not UNPRINTABLE.search(node["url"])
        if kind == "mrkdwn":
            assert node["verbatim"]
            assert len(node["text"]) <= 3000
            assert not UNPRINTABLE.search(node["text"])
            assert not re.search(r"[*~`<>]", words(node))
            assert all(re.match("https?://|mailto:", url) for url in links(node).values())
            characters += len(words(node))
        if kind == "button":
            assert 0 < len(node["value"]) <= 2000
        if kind == "user":
            assert node["user_id"] == "USHARER"
    assert characters < 13_000


@pytest.mark.parametrize("kind", KINDS)
def test_slack_gets_valid_blocks(kind):
    for answer in hostile_answers(kind):
        pages = [bare_page(answer, "", is_open=True)]
        pages[0].buttons, pages[0].shared_by = buttons.vote_buttons(answer.question), "USHARER"
        for focus in answer.excerpts[-1:]:
            row = [
                buttons.comment_button(action, focus)
                for action in (buttons.SHARE_REMARK, buttons.COPY)
            ]
            pages.append(ChatPage(thread_layout(answer, focus), "", row))
            pages.append(ChatPage(remark_layout(answer, focus), "", shared_by="USHARER"))
        for post in map(blocks.page_post, pages):
            assert re.fullmatch(r"[\w ]+", post.notification)
            assert_valid_block_kit(post.blocks)
        home = {
            "Projects": plain_page(answer.summary, ""),
            "Advice": ChatPage(brief_layout(answer), ""),
        }
        assert_valid_block_kit(blocks.home_post(home).blocks, most_blocks=100)


@pytest.mark.parametrize("kind", KINDS)
def test_the_terminal_gets_no_escapes(kind):
    for answer in hostile_answers(kind):
        answer.excerpts = answer.excerpts[:3]
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            terminal.show_answer(answer)
        assert printed.getvalue().count("  (id ") == len(answer.excerpts)
        assert not UNPRINTABLE.search(printed.getvalue())
