"""Reads which reviews a question names: a link, "api#12", "gui PR 119", "D912"."""

import re

from bot import links
from bot.answers.query.draft import ONLY, Draft, words_in
from bot.answers.query.subject import ASKING_WORDS
from bot.errors import AmbiguousNameError, NotFoundError
from bot.knowledge.read.snapshot import Snapshot
from bot.text.terms import bare_terms
from bot.text.word_lists import STOP_WORDS, word_set

_KIND = r"(?:pr|mr|cl|pull request|merge request)"
_MOST_STORY_WORDS = 30
_STORY = re.compile(
    r"(?:summar|conclu|deci[ds]|reject|abandon|clos|merg|happen|objection|discuss|comment)\w*"
)
_STORY_WORDS = word_set("""
    change end ended explain give land landed link main outcome pr quick recap result review short
    show status story sum thread tl;dr tldr up
""")


def read_reviews(draft: Draft, snapshot: Snapshot) -> None:
    """Cuts out the reviews that are meant as filters, and adds them to the question."""

    def is_all(found: re.Match[str]) -> bool:
        is_short = len(draft.text.split()) <= _MOST_STORY_WORDS
        return is_short and asks_for_story(found.re.sub(" ", draft.text), snapshot)

    def by_link(found: re.Match[str]) -> bool:
        url, review = found[1], links.review_in(found[1])
        if links.file_in(url) or not (is_all(found) or draft.may_filter(found)):
            return False
        if linked_comment(url, snapshot):
            return draft.add("reviews", url)
        if review:
            return draft.add("reviews", review.url)
        return bool(snapshot.changes.named(url)) and draft.add("reviews", url)

    def project(found: re.Match[str]) -> bool:
        is_project = found[1].lower() not in STOP_WORDS and snapshot.names.projects(found[1])
        return bool(is_project) and draft.add("projects", found[1])

    def by_name(found: re.Match[str]) -> bool:
        name = found["name"]
        if not (is_all(found) or draft.may_filter(found)):
            return False
        is_review = bool(found["kind"]) or _is_review(found, is_all(found), snapshot)
        return is_review and draft.add("reviews", name)

    draft.cut(r"(?:\b(?:in|on) )?<?(https?://[^\s<>|]*[^\s<>|?.,:!)])(?:\|[^<>]*)?>?", by_link)
    draft.cut(rf"(?<!\S)(?:in )?([\w./-]+)(?= (?:{_KIND} [#!]?|[#!])\d+\b)", project)
    draft.cut(
        rf"(?<!\S){ONLY}(?P<preposition>(?:in|on) )?(?:(?P<kind>{_KIND} ?)|review )?"
        r"(?P<name>(?:(?-i:D)|d(?=\d{4})|[\w./-]{0,200}[#!])?\d+)(?=[?.,:!]*(?:\s|\Z))",
        by_name,
    )


def asks_for_story(text: str, snapshot: Snapshot) -> bool:
    """Returns whether the words around a review's name ask only how that review went."""
    for word in words_in(text.lower()):
        is_asking = word in STOP_WORDS or word in ASKING_WORDS or word in _STORY_WORDS
        if not (is_asking or _STORY.fullmatch(word) or snapshot.names.projects(word)):
            return False
    return True


def linked_comment(url: str, snapshot: Snapshot) -> int | None:
    """Returns the key of the visible comment that a link leads to. A review's link has none."""
    reviews, anchor = snapshot.changes.named(url), links.comment_anchor(url)
    for review in reviews if anchor else []:
        for comment in snapshot.index.comments_of_review(review.pk):
            if links.comment_anchor(comment.url) == anchor:
                return comment.pk
    if any((review.change.url or "").rstrip("/") == url.rstrip("/") for review in reviews):
        return None
    try:
        return snapshot.index.find(url)
    except (NotFoundError, AmbiguousNameError):
        return None


def _is_review(found: re.Match[str], is_all: bool, snapshot: Snapshot) -> bool:
    """Tells a review's name from a number, a colour (#333), a version (C#10) or a library (D3)."""
    name = found["name"]
    if name.isdigit():
        return is_all and bool(snapshot.changes.named(name))
    project, _ = links.review_names(name)
    if project:
        is_project = "/" in project or bool(snapshot.names.projects(project))
        return is_project or (is_all and len(project) > 1)
    known = [each.pk for each in snapshot.changes.named(name)]
    if is_all or found["preposition"]:
        return bool(known) or not re.fullmatch(r"D\d\d?", name)
    preceding = words_in(found.string[: found.start()].lower())[-1:]
    if not known or not preceding or asks_for_story(preceding[0], snapshot):
        return bool(known)
    # After a noun, it is a review only if that review speaks of the noun.
    terms, scope = bare_terms(preceding[0]), snapshot.scope
    in_review = scope.filter(scope.remarks, reviews=known)
    return bool(terms) and bool(in_review[snapshot.index.matching([terms])].any())
