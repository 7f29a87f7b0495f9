"""Finds the one passage of a written guide that answers a question, if one surely does."""

import math
from collections.abc import Collection
from functools import cached_property, lru_cache
from urllib.parse import quote

from bot.answers.context import Context
from bot.answers.query.cleaning import clean_message
from bot.answers.query.subject import ASKING_WORDS, split_questions
from bot.answers.query.terms import Query
from bot.answers.ranking.rerank import question_for_model
from bot.answers.request import Request
from bot.ml.arrays import Floats
from bot.ml.embedder import Embedder, unit
from bot.ml.runtime import on_each_core
from bot.models import Guide, GuideSection, Question
from bot.text.guides import Passage, passages_of
from bot.text.terms import bare_terms
from bot.text.word_lists import STOP_TERMS

_GUIDES_READ = 8
_MOST_TERMS = 20
_EMBEDDED, _RERANKED = 100, 3
_EMBEDDED_CHARACTERS = 400
_SHORTEST_ROOT, _LONGEST_ENDING = 4, 3
_COVERAGE_WEIGHT = 0.3
_NO_SUBJECT = STOP_TERMS.union(bare_terms(" ".join(ASKING_WORDS)))

# A passage is quoted if its features, so weighed, add up to over 0. The numbers are rounded from a
# logistic regression. Without the default models only the words count.
_WEIGHTS = {"cross_encoder": 0.7, "meaning": 5, "coverage": 1.5, "heading": 1.5, "bias": -2.15}
_WEIGHTS_BY_WORDS = {"coverage": 4, "heading": 3, "lone_word": -1.5, "bias": -3.25}
# So much is added where the remarks come from the guide's project, but only to choose among guides.
_OWN_PROJECT = 1


def add_guide(request: Request, context: Context) -> None:
    """Adds the passage that answers to the first page of a search."""
    question, answer = request.question, request.answer
    asks_for_remarks = question.authors or question.recipients or question.reviews
    if request.offset or answer.kind != "search" or question.intent == "who" or asks_for_remarks:
        return
    if question.since or question.before:
        return
    preferred = {each.project for each in answer.excerpts[:1] if answer.confident}
    subject = _Subject(question, context.embedder)
    guides = _passages_to_read(subject, question, context, preferred) if subject.weights else {}
    scores = _scores(subject, guides, context)
    sure = [passage for passage, score in scores.items() if score > 0]
    if not sure:
        return
    best = max(sure, key=lambda p: scores[p] + _OWN_PROJECT * (guides[p].project in preferred))
    sentence = max(best.sentences(), key=subject.nearness)
    answer.documents = [_section(guides[best], best, sentence)]
    if request.found_nothing:
        answer.subject, answer.notice = subject.text, None  # Both may hold a needless correction.
        answer.summary = "No reviewer's remark answers this, but it is written down."
        answer.projects = sorted({guides[best].project, *(c.project for c in answer.changes)})


def _section(guide: Guide, passage: Passage, sentence: Passage) -> GuideSection:
    has_anchor = passage.anchor and "#" not in guide.url
    return GuideSection(
        project=guide.project,
        title=": ".join(filter(None, [guide.title, passage.heading])),
        text=passage.text,
        url=f"{guide.url}#{quote(passage.anchor)}" if has_anchor else guide.url,
        updated_at=guide.updated_at,
        start=max(0, passage.text.find(sentence.text)),
    )


class _Subject:
    """What is asked, and how near passages come to it."""

    def __init__(self, question: Question, embedder: Embedder | None) -> None:
        # Not the remarks' query, in which a word that only a guide has is taken for a typo.
        sentences = split_questions(clean_message(question.topic) or question.topic)[0]
        self.text = ". ".join(each.subject for each in sentences)
        self._embedder = embedder
        self.asked = question_for_model(Query(self.text, [], sentences=sentences))
        terms = [each for each in bare_terms(self.text) if each not in _NO_SUBJECT]
        self.weights = dict.fromkeys(list(filter(str.isalnum, terms))[:_MOST_TERMS], 1.0)

    def weigh(self, passages: Collection[Passage]) -> None:
        """Gives more weight to the terms that few of these passages have."""
        for term in self.weights:
            having = sum(_has(passage.terms, term) for passage in passages)
            self.weights[term] = math.log(1 + len(passages) / (1 + having))

    def coverage(self, terms: frozenset[str]) -> float:
        """Returns the share of the subject's weight that these terms have."""
        found = sum(weight for term, weight in self.weights.items() if _has(terms, term))
        return found / sum(self.weights.values())

    def meaning(self, passage: Passage) -> float:
        """Returns the cosine of the question and a passage, or 0 without a sentence model."""
        if not self._embedder:
            return 0
        return float(self._vector @ _vector(self._embedder, passage.with_heading))

    def nearness(self, passage: Passage) -> float:
        """Returns a rough score, which picks what the cross-encoder reads."""
        return self.meaning(passage) + _COVERAGE_WEIGHT * self.coverage(passage.terms)

    @cached_property
    def _vector(self) -> Floats:
        assert self._embedder
        return unit(self._embedder.encode_queries([self.text, self.asked]).sum(axis=0))


def _scores(
    subject: _Subject, passages: Collection[Passage], context: Context
) -> dict[Passage, float]:
    """Scores the few passages that are nearest to the question."""
    subject.weigh(passages)
    by_words = sorted(passages, key=lambda each: -subject.coverage(each.terms))[:_EMBEDDED]
    nearness = dict(zip(by_words, on_each_core(subject.nearness, by_words), strict=True))
    nearest = sorted(by_words, key=lambda each: -nearness[each])[:_RERANKED]
    weights, logits = _WEIGHTS_BY_WORDS, [0.0] * len(nearest)
    if nearest and context.embedder and context.reranker and context.reranker.profile.adapter:
        texts = [each.with_heading for each in nearest]
        weights, logits = _WEIGHTS, context.reranker.score(subject.asked, texts).tolist()
    scores = {}
    for passage, logit in zip(nearest, logits, strict=True):
        features = {
            "cross_encoder": logit,
            "meaning": max(map(subject.meaning, [passage, *passage.sentences()])),
            "coverage": subject.coverage(passage.terms),
            "heading": subject.coverage(frozenset(bare_terms(passage.heading))),
            "lone_word": len(subject.weights) == 1,
            "bias": 1,
        }
        scores[passage] = sum(weight * features[name] for name, weight in weights.items())
    return scores


def _passages_to_read(
    subject: _Subject, question: Question, context: Context, preferred: set[str]
) -> dict[Passage, Guide]:
    """Returns the likeliest guides' passages. One that several have is the preferred project's."""
    projects = context.names.project_keys(question.projects)
    within = projects if question.projects else list(context.scope.projects)
    roots = [term[: max(_SHORTEST_ROOT, len(term) - _LONGEST_ENDING)] for term in subject.weights]
    guides = context.guides.likeliest(roots, _GUIDES_READ, within, preferred)
    found: dict[Passage, Guide] = {}
    for guide, body in sorted(guides, key=lambda each: each[0].project not in preferred):
        for passage in _passages(guide.title, body):
            if all(each.lower() in passage.words.lower() for each in question.phrases):
                found.setdefault(passage, guide)
    return found


def _has(terms: frozenset[str], wanted: str) -> bool:
    """Says whether a term is there, perhaps with another ending: "linter" for "lint"."""
    if wanted in terms or len(wanted) < _SHORTEST_ROOT:
        return wanted in terms
    alike = (each for each in terms if each[:_SHORTEST_ROOT] == wanted[:_SHORTEST_ROOT])
    return any(
        abs(len(each) - len(wanted)) <= _LONGEST_ENDING
        and (each.startswith(wanted) or wanted.startswith(each))
        for each in alike
    )


_passages = lru_cache(maxsize=4 * _GUIDES_READ)(passages_of)


@lru_cache(maxsize=20 * _EMBEDDED)
def _vector(embedder: Embedder, text: str) -> Floats:
    # Alone, since in a batch the texts would sway each other's vectors.
    return embedder.encode([text[:_EMBEDDED_CHARACTERS]]).ravel()
