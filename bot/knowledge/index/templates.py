"""Recognises form letters: comments that are posted in review after review with few changes."""

import re
from typing import NamedTuple

from bot.identity import digest
from bot.knowledge.index.fields import AnalyzedFields
from bot.text import word_lists
from bot.text.segments import plain
from bot.text.terms import bare_terms

_HIDDEN_MARKER = re.compile(r"\s*<!--[^>]{1,200}>")
_SHORTEST_WORDS, _LONG_WORDS = 6, 20
_REVIEWS_IF_MARKED, _REVIEWS_IF_LONG, _REVIEWS_IF_SHORT = 3, 5, 10


class Template(NamedTuple):
    """A possible template. It counts as one once its hash is found in enough reviews."""

    hash: int
    reviews_needed: int


def template_of(comment: AnalyzedFields, words: list[str], prose_terms: str) -> Template | None:
    """Returns the template that a comment would belong to, or None if it cannot be one."""
    marker = _HIDDEN_MARKER.match(comment.body)
    if marker:
        return _template(comment, bare_terms(plain(marker[0])), _REVIEWS_IF_MARKED)
    if comment.path:
        return None
    fixed = list(filter(str.isalpha, words))
    if len(fixed) < _SHORTEST_WORDS:
        return None
    if len(fixed) >= _LONG_WORDS:
        return _template(comment, fixed[:10] + fixed[-3:], _REVIEWS_IF_LONG)
    # People repeat a short request word for word, and that is a team's rule, not a template.
    if word_lists.is_request(prose_terms.split()):
        return None
    return _template(comment, [comment.author or "", *fixed], _REVIEWS_IF_SHORT)


def _template(comment: AnalyzedFields, shape: list[str], reviews_needed: int) -> Template:
    project = (comment.project or "").casefold()
    return Template(int(digest(project, *shape)[:15], 16), reviews_needed)
