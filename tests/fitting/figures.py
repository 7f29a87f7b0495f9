"""Scores answers against graded questions. Ungraded excerpts are passed over, and counted."""

import math
from collections import defaultdict
from statistics import fmean


def figures(grades_by_question, answers):
    """Returns each figure's mean. A question without grades should get no excerpts."""
    values = defaultdict(list)
    for grades, answer in zip(grades_by_question, answers, strict=True):
        if not grades:
            values["no answer, declined"].append(not answer.excerpts)
            continue
        got = [grade_of(excerpt, grades) for excerpt in answer.excerpts]
        known = [grade for grade in got if grade is not None]
        is_confident = bool(got) and answer.confident
        values["nDCG@5"].append(gain(known) / gain(sorted(grades.values(), reverse=True)))
        values["useful first"].append(known[:1] == [2])
        values["answered"].append(bool(got))
        values["confident"].append(is_confident)
        values["confident, none useful"].append(is_confident and 2 not in known[:3])
        values["off topic in top 5"] += [grade == 0 for grade in got[:5] if grade is not None]
        values["ungraded in top 5"] += [grade is None for grade in got[:5]]
    return {name: fmean(each or [0]) for name, each in sorted(values.items())}


def grade_of(excerpt, grades):
    """Returns the grade of an excerpt, or else of the first graded remark that repeats it."""
    for cited in [excerpt, *excerpt.repeats]:
        if cited.id in grades:
            return grades[cited.id]
    return None


def gain(grades):
    return sum((2**grade - 1) / math.log2(rank + 2) for rank, grade in enumerate(grades[:5]))


def print_table(columns):
    """Prints figures, given by column and then by name."""
    print(" " * 24 + "".join(f"{name:>18}" for name in columns))
    for figure in next(iter(columns.values())):
        print(f"{figure:24}" + "".join(f"{each[figure]:18.3f}" for each in columns.values()))
