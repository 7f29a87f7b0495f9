"""The third stage: a cross-encoder reads the question together with each of the best excerpts."""

from bot.answers.context import Context
from bot.answers.passages import select_passage
from bot.answers.query.terms import Query
from bot.answers.ranking.config import RERANKING
from bot.answers.ranking.retrieve import Candidate
from bot.knowledge.index.analyze import AnalyzedFields, kind_of
from bot.ml.reranker import Reranker
from bot.models import Comment
from bot.text.segments import plain, split_segments


def add_reranker_features(
    candidates: list[Candidate], query: Query, reranker: Reranker, context: Context
) -> None:
    """Adds the features that need a candidate's body."""
    stored = context.index.stored_comments(each.comment.pk for each in candidates)
    comments = [stored[each.comment.pk] for each in candidates]
    for comment in comments:
        comment.body = comment.body[: RERANKING.body_characters]
    question = query.text.replace("`", "")[: RERANKING.question_characters]
    logits = reranker.score(question, [_passage(comment, query) for comment in comments])
    for candidate, comment, logit in zip(candidates, comments, logits.tolist(), strict=True):
        candidate.features["cross_encoder"] = logit / RERANKING.logit_scale
        kind = kind_of(AnalyzedFields.of(comment), split_segments(comment.body))
        candidate.features["noise"] = kind.noise


def _passage(comment: Comment, query: Query) -> str:
    passage = " ".join(plain(select_passage(comment.body, query)).split())
    # The code helps to place a described situation. A bare term in it would pass for the subject.
    if query.is_short:
        return passage
    return f"{passage} {comment.last_code_line().lstrip('+- ')[: RERANKING.code_characters]}"
