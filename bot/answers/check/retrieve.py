"""Reads the earlier remarks that may bear on a change, and hands them to each route."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bot.answers.check.candidate import CheckCandidate
from bot.answers.check.code import language_of
from bot.answers.check.config import CHECK
from bot.answers.check.places import DiffPlace, places_in
from bot.answers.check.remarks import EarlierRemark
from bot.answers.check.rules import Rules
from bot.answers.check.same_lines import on_same_lines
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
        """Returns the keys of all files in a language, or in any if it is not known."""
        if not language:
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


class Retriever:
    """Matches changes with the allowed remarks that open a thread on code. It reads each once."""

    def __init__(self, allowed: Mask, paths: StoredPaths, context: Context) -> None:
        self._context, self._paths = context, paths
        columns = context.scope.columns
        pks = np.flatnonzero(allowed & (columns.path > 0) & (columns.is_reply == 0))
        order = np.lexsort((columns.day[pks], columns.prior(pks), context.scope.rules[pks]))
        self._best_first = pks[order[::-1]]
        self._read: dict[int, EarlierRemark] = {}
        self._rules: dict[str, Rules] = {}

    def candidates(self, files: list[FileDiff]) -> list[CheckCandidate]:
        """Returns every match between a change's lines and the remarks, the best first."""
        in_file: dict[tuple[int, ...], list[DiffPlace]] = defaultdict(list)
        in_language: dict[str, list[DiffPlace]] = defaultdict(list)
        for file, places in zip(files, places_in(files), strict=True):
            # Hunks that were pasted without a header may be of any file.
            keys = self._paths.of_file(file) if file.path else self._paths.in_language("")
            in_file[tuple(keys)] += places
            in_language[language_of(file.path)] += places
        found = []
        for keys, places in in_file.items():
            if places:
                found += on_same_lines(places, self._remarks_on(keys))
        for language, places in in_language.items():
            if any(each.sign == ADDED for each in places):
                found += self._rules_in(language).applied_to(places)
        own_reviews = {each.remark.comment.review_pk for each in found if _is_from_itself(each)}
        found = [each for each in found if each.remark.comment.review_pk not in own_reviews]
        return sorted(found, key=lambda each: (each.is_marked, each.score), reverse=True)

    def _rules_in(self, language: str) -> Rules:
        if language not in self._rules:
            remarks = self._remarks_on(self._paths.in_language(language))
            remarks = [each for each in remarks if not each.comment.by_review_author]
            self._rules[language] = Rules(remarks, self._context)
        return self._rules[language]

    def _remarks_on(self, path_keys: Sequence[int]) -> list[EarlierRemark]:
        """Returns the likeliest lessons among the remarks on these files."""
        paths = self._context.scope.columns.path[self._best_first]
        pks = self._best_first[np.isin(paths, path_keys)][: CHECK.remarks_read].tolist()
        unread = [pk for pk in pks if pk not in self._read]
        if unread:
            stored = self._context.index.stored_comments(unread)
            for comment in self._context.index.comments(unread):
                self._read[comment.pk] = EarlierRemark(comment, stored[comment.pk])
        return [self._read[pk] for pk in pks if pk in self._read]


def _is_from_itself(candidate: CheckCandidate) -> bool:
    """Spots a diff's own review without its link: it is open, and adds the very same line."""
    if candidate.rule or candidate.remark.stored.review_state != "open":
        return False
    return candidate.features["certainty"] == 1 and candidate.place.sign == ADDED
