"""The third stage: a cross-encoder reads the question together with each of the best excerpts."""

from bot.answers.context import Context
from bot.answers.passages import select_passage
from bot.answers.query.terms import Query
from bot.answers.ranking.config import RERANKING
from bot.answers.ranking.retrieve import Candidate
from bot.ml.reranker import OnnxReranker
from bot.models import Comment
from bot.text.segments import plain


def read_best(
    ranked: list[Candidate], query: Query, reranker: OnnxReranker, context: Context
) -> list[Candidate]:
    """Returns as many of the first candidates as there is time for, with two more features."""
    question = question_for_model(query)
    with reranker.turn(question) as count:
        best = ranked[:count]
        stored = context.index.stored_comments(each.comment.pk for each in best)
        passages = [passage_for_model(stored[each.comment.pk], query) for each in best]
        logits = reranker.score(question, passages)
    for candidate, logit in zip(best, logits.tolist(), strict=True):
        candidate.features["first_score"] = candidate.score
        candidate.features["cross_encoder"] = logit
    return best


def question_for_model(query: Query) -> str:
    """Returns the question as the cross-encoder reads it, in training too."""
    # Asked what reviewers said, it would look for remarks about reviewers.
    parts = [each.subject if each.asks_what_was_said else each.typed for each in query.sentences]
    return " ".join(filter(None, parts)).replace("`", "")[: RERANKING.question_characters]


def passage_for_model(comment: Comment, query: Query) -> str:
    """Returns a remark as the cross-encoder reads it, in training too."""
    passage = select_passage(comment.body[: RERANKING.body_characters], query)
    passage = " ".join(plain(passage).split())
    # The code helps to place a described situation. A bare term in it would pass for the subject.
    if query.is_short:
        return passage
    return f"{passage} {comment.last_code_line().lstrip('+- ')[: RERANKING.code_characters]}"
