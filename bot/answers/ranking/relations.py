"""Compares remarks with each other, by what the stance model and the other models make of them."""

from collections.abc import Mapping, Sequence

from bot.answers.context import Context
from bot.answers.ranking.config import STANCE
from bot.answers.ranking.retrieve import Candidate
from bot.knowledge.read.comments import IndexedComment
from bot.ml.runtime import on_each_core
from bot.ml.stance import Relation, content_terms, default_model
from bot.text.segments import prose_of, split_segments


def with_vectors(remarks: Sequence[IndexedComment], context: Context) -> list[Candidate]:
    """Returns remarks ready to be compared. Their stored vectors need no loaded model."""
    vectors = context.index.vectors(remark.pk for remark in remarks)
    return [Candidate(remark, vectors.get(remark.pk)) for remark in remarks]


def relation(one: Candidate, other: Candidate, logit: float | None = None) -> Relation:
    """Returns whether two remarks make the same point, or are opposed. It runs no model."""
    first, second = one.comment.terms, other.comment.terms
    cosine = None
    if one.vector is not None and other.vector is not None:
        cosine = float(one.vector @ other.vector)
        if cosine < STANCE.least_cosine:
            return Relation()
    is_near = cosine is not None and cosine >= STANCE.cosine_without_words
    if not is_near and first != second and content_terms(first).isdisjoint(second.distinct):
        return Relation()
    return default_model().relation(first, second, cosine, logit)


def is_surely_same(found: Relation) -> bool:
    """Returns whether one remark can stand for the other."""
    return found.related >= STANCE.related_to_fold and found.opposed < STANCE.opposed_to_fold


def close_relations(
    pairs: Sequence[tuple[Candidate, Candidate]],
    context: Context,
    texts: Mapping[Candidate, str] | None = None,
) -> list[Relation]:
    """Compares each pair. The cross-encoder reads the first few that are in doubt.

    `texts` has what it reads of a remark, where that is not the whole.
    """

    def text_of(remark: Candidate) -> str:
        if texts and remark in texts:
            return texts[remark]
        body = context.index.stored_comment(remark.comment.pk).body
        return prose_of(split_segments(body[: STANCE.body_characters]))

    found = [relation(*pair) for pair in pairs]
    reranker = context.reranker
    # The weights suit the scores of our own cross-encoder only.
    if reranker is None or reranker.profile.adapter is None:
        return found
    doubt = STANCE.in_doubt
    doubtful = [at for at, each in enumerate(found) if doubt < each.related < 1 - doubt]
    del doubtful[STANCE.pairs_read :]
    read = [[text_of(each) for each in pairs[at]] for at in doubtful]
    logits = on_each_core(lambda two: reranker.score(two[0][: STANCE.characters], two[1:]), read)
    for at, logit in zip(doubtful, logits, strict=True):
        found[at] = relation(*pairs[at], logit.item())
    return found
