"""An answer's opening line."""

import numpy as np

from bot.answers.filters import described
from bot.answers.topic import Topic
from bot.answers.wording import in_reviews, in_words, projects_in_words, years
from bot.knowledge.catalog import Keys, Mask
from bot.knowledge.view import View
from bot.models import Question


def found_summary(found: Mask | Keys, filters: str, projects: list[str], view: View) -> str:
    reviews = view.cards["review"][found]
    parts = [
        in_reviews(len(reviews), "remark", int(np.count_nonzero(np.bincount(reviews)))),
        filters,
        years(*view.span(found)),
        f"in {projects_in_words(projects)}",
    ]
    return ", ".join(filter(None, parts))


def nothing_summary(question: Question, topic: Topic | None, searched: Mask, view: View) -> str:
    what = "that recurs" if question.intent == "recurring" else ""
    if topic:
        what = 'on "' + topic.text.strip('"') + '"'
    sentences = [" ".join(filter(None, ["I found nothing", what, described(question)])) + "."]
    concepts = topic.concepts if topic else []
    if absent := [f'"{concept.text}"' for concept in concepts if not len(concept.holders)]:
        sentences.append(f"No remark has the word {in_words(absent[:3], 'or')}.")
    if projects := view.project_names(searched):
        how = "by words alone" if concepts and topic and topic.vector is None else ""
        where = [projects_in_words(projects), years(*view.span(searched)), how]
        sentences.append(f"Searched {', '.join(filter(None, where))}.")
        sentences += ["Try other words, or a file's path."] if topic else []
    elif not question.projects:
        sentences.append("There are no reviews to search yet.")
    return " ".join(sentences)
