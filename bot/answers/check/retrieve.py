"""Reads the earlier remarks that may bear on a change, and hands them to each route."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bot.answers.check.candidate import CheckCandidate, DiffPlace, EarlierRemark, Route, places_in
from bot.answers.check.code import language_of
from bot.answers.check.config import CHECK
from bot.answers.check.routes import naming_constructs, on_same_lines, recurring_lessons
from bot.answers.context import Context
from bot.ml.arrays import Mask
from bot.text.diffs import ADDED, FileDiff


class StoredPaths:
    """The paths that comments were made on, by their keys."""

    def __init__(self, context: Context) -> None:
        self._by_name: dict[str, dict[int, str]] = defaultdict(dict)
        self._by_language: dict[str, list[int]] = defaultdict(list)
        for pk, path in context.index.paths().items():
            self._by_name[path.rpartition("/")[2]][pk] = path
            self._by_language[language_of(path)].append(pk)

    def of_file(self, file: FileDiff) -> tuple[int, ...]:
        """Returns a file's keys, also if the diff was made below or above the repository's root."""
        keys: list[int] = []
        for path in {file.old_path, file.path}:
            alike = self._by_name.get(path.rpartition("/")[2], {})
            meant = _meant_by(path, set(alike.values()), may_begin_above=not file.is_from_git)
            keys += [pk for pk, stored in alike.items() if stored == meant]
        return tuple(sorted(keys))

    def in_language(self, language: str) -> list[int]:
        """Returns the keys of all files in a language."""
        if not language:  # Hunks that were pasted without a header may be in any.
            return [pk for keys in self._by_language.values() for pk in keys]
        return self._by_language.get(language, [])


def _meant_by(path: str, stored: set[str], *, may_begin_above: bool) -> str | None:
    if path in stored:
        return path
    longer = [each for each in stored if each.endswith(f"/{path}")]
    if len(longer) == 1:
        return longer[0]
    shorter = [each for each in stored if may_begin_above and path.endswith(f"/{each}")]
    return max(shorter, key=len, default=None)


def find_candidates(
    files: list[FileDiff], allowed: Mask, paths: StoredPaths, context: Context
) -> list[CheckCandidate]:
    """Returns every match between the change's lines and the allowed remarks, unscored."""
    in_file: dict[tuple[int, ...], list[DiffPlace]] = defaultdict(list)
    added_in: dict[str, list[DiffPlace]] = defaultdict(list)
    for file in files:
        places = places_in(file)
        in_file[paths.of_file(file) if file.path else tuple(paths.in_language(""))] += places
        added_in[language_of(file.path)] += [each for each in places if each.line.sign == ADDED]

    remarks = _Remarks(allowed, context)
    candidates = []
    for path_keys, places in in_file.items():
        if places:
            candidates += on_same_lines(places, remarks.on(path_keys))
    for language, added in added_in.items():
        if not added:
            continue
        lessons = remarks.on(paths.in_language(language), CHECK.least_lesson)
        lessons = [lesson for lesson in lessons if not lesson.comment.by_review_author]
        places_using = _by_construct(added)
        candidates += naming_constructs(places_using, lessons)
        candidates += recurring_lessons(places_using, lessons, context)
    own_reviews = {each.remark.comment.review_pk for each in candidates if _is_from_itself(each)}
    return [each for each in candidates if each.remark.comment.review_pk not in own_reviews]


def _by_construct(added: list[DiffPlace]) -> dict[str, list[DiffPlace]]:
    """Returns, for each construct, the added lines that use it."""
    places_using = defaultdict(list)
    for place in added:
        for construct in place.constructs:
            places_using[construct].append(place)
    return dict(places_using)


def _is_from_itself(candidate: CheckCandidate) -> bool:
    """Spots a diff's own review without its link: it is open, and adds the very same line."""
    stored, features = candidate.remark.stored, candidate.features
    if candidate.route != Route.SAME_LINES or stored.review_state != "open":
        return False
    is_same_line = features["likeness"] == 1 and features["certainty"] == 1
    return is_same_line and candidate.place.line.sign == ADDED


class _Remarks:
    """Reads the remarks that open a thread on code, each of them only once."""

    def __init__(self, allowed: Mask, context: Context) -> None:
        self._context = context
        self._columns = columns = context.scope.columns
        pks = np.flatnonzero(allowed & (columns.path > 0) & (columns.is_reply == 0))
        self._best_first = pks[np.lexsort((columns.day[pks], columns.prior(pks)))[::-1]]
        self._paths = columns.path[self._best_first]
        self._read: dict[int, EarlierRemark] = {}

    def on(self, path_keys: Sequence[int], least_prior: float = 0) -> list[EarlierRemark]:
        """Returns the likeliest lessons among the remarks on these files."""
        best = self._best_first[np.isin(self._paths, path_keys)][: CHECK.remarks_read]
        likely = int(np.count_nonzero(self._columns.prior(best) >= least_prior))
        pks = best[: max(likely, CHECK.always_read)].tolist()
        unread = [pk for pk in pks if pk not in self._read]
        if unread:
            stored = self._context.index.stored_comments(unread)
            for comment in self._context.index.comments(unread):
                self._read[comment.pk] = EarlierRemark(comment, stored[comment.pk])
        return [self._read[pk] for pk in pks if pk in self._read]
