"""Names what a query is about, in the asker's own words."""

import textwrap

from bot.answers.query.subject import strip_question_words
from bot.answers.query.terms import Query

_LONGEST = 90
_TERMS_OF_A_PASTE = 5


def heading_of(query: Query) -> str:
    """Returns the subject of the sentence that weighs most, or a paste's most telling words."""
    if not query.terms:
        return query.text[:_LONGEST]
    weights = [0.0] * len(query.sentences)
    for term in query.terms:
        weights[term.word.sentence] += term.weight
    subject = query.sentences[weights.index(max(weights))].subject
    if query.corrections:
        subject = strip_question_words(subject) or subject  # The typo may have been in "should".
    subject = " ".join(subject.replace("`", "").split())
    if len(subject) <= _LONGEST:
        return subject
    if not any(term.word.is_pasted for term in query.terms):
        return textwrap.shorten(subject, _LONGEST, placeholder="…")
    heaviest = sorted(query.terms, key=lambda term: -term.weight)[:_TERMS_OF_A_PASTE]
    return ", ".join(term.text for term in query.terms if term in heaviest)[:_LONGEST]
