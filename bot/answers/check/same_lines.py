"""Finds the earlier remarks on the very lines that a change alters or removes."""

from rapidfuzz import fuzz, process

from bot.answers.check.candidate import CheckCandidate, Place
from bot.answers.context import Context
from bot.ml.arrays import Mask
from bot.text.diffs import REMOVED, FileDiff
from bot.text.hunks import commented_lines


def on_same_lines(file: FileDiff, remarks: Mask, context: Context) -> list[CheckCandidate]:
    """Returns a candidate for each of a file's remarks whose line the change takes away."""
    places = []
    for hunk in file.hunks:
        places += [Place(file.path, hunk, i) for i, line in enumerate(hunk) if line.sign == REMOVED]
    texts = ["".join(place.line.text.split()) for place in places]
    candidates = []
    for comment in context.index.comments(remarks.nonzero()[0].tolist() if places else []):
        stored = context.index.stored_comment(comment.pk)
        line = (commented_lines(stored.code, stored.line) or "").rpartition("\n")[2]
        line = "".join(line[1:].split())
        found = process.extractOne(line, texts, scorer=fuzz.ratio, score_cutoff=90)
        if found and len(line) > 12 and not comment.reply_to:
            features = {"likeness": found[1] / 100}
            reason = "these lines were discussed before"
            candidates.append(
                CheckCandidate(comment, places[found[2]], reason, features, score=comment.prior)
            )
    return candidates
