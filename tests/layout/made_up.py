"""Builds made-up answers for the tests of the layout and its drawers."""

from datetime import UTC, date, datetime, timedelta

from bot.chat.answering import bare_page
from bot.models import Answer, Change, Citation, Excerpt, Person, Reply
from bot.slack.views.blocks import page_post

SITE = "https://git.example.org/acme/api/pull"
MARCH = datetime(2020, 3, 5, tzinfo=UTC)


def excerpt(number=1, **fields):
    defaults = {
        "id": f"c{number}",
        "project": "acme/api",
        "review": "#7",
        "review_title": "Add refunds",
        "url": f"{SITE}/7#c{number}",
        "author": "ana",
        "text": "Don't retry here.",
    }
    return Excerpt(**defaults | fields)


def reply(author, text, **fields):
    return Reply(id=author, project="acme/api", url=f"{SITE}/7", author=author, text=text, **fields)


def repeat(review, comment=1):
    url = f"{SITE}/{review}#r{comment}"
    return Citation(id=f"r{review}-{comment}", project="acme/api", review=f"#{review}", url=url)


def full_excerpt():
    return excerpt(
        created_at=MARCH,
        newest=True,
        review_state="merged",
        path="src/pay.py",
        line=88,
        code="+    for attempt in range(3):",
        in_reply_to=reply("tobin", "Is a loop fine?"),
        reply=reply("tobin", "Removed.", by_review_author=True),
        last_word=reply("lena", "Good."),
        replies_between=2,
        repeats=[repeat(8), repeat(8, 2), repeat(7), repeat(9)],
        other_reviews=2,
        repeated_by=1,
        signals={"words": 0.5},
    )


def person(author="ana"):
    return Person(author=author, reviews=12, last_seen=date(2021, 6, 1), url=f"{SITE}/3#c9")


def change():
    return Change(
        project="acme/api",
        review="#5",
        title="Move retries",
        url=f"{SITE}/5",
        state="merged",
        closed_at=MARCH,
    )


def answer(*excerpts, **fields):
    defaults = {
        "question": "?",
        "subject": "retry",
        "summary": "9 remarks",
        "highlights": ["retri"],
    }
    return Answer(excerpts=list(excerpts), **defaults | fields)


def full_answer():
    return answer(
        full_excerpt(),
        notice="I read a word anew.",
        changes=[change()],
        synced_at=datetime.now(UTC) - timedelta(days=2),
    )


def thread(texts, focus):
    turns = [excerpt(number, text=text) for number, text in enumerate(texts)]
    turns[0].code = "charge(card)"
    return answer(*turns, kind="thread", focus=f"c{focus}", summary="A thread", highlights=[])


def in_slack(answer):
    return page_post(bare_page(answer, "", is_open=False)).blocks
