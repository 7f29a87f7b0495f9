"""Which comments one asker may see, and filters over them. Nothing here reads the file."""

from collections.abc import Iterable
from datetime import date
from functools import cached_property

import numpy as np

from bot.knowledge.index.analyze import Category
from bot.knowledge.index.columns import UNDATED, Columns, day_number, is_any_of
from bot.ml.arrays import Keys, Mask
from bot.models.marks import Mark

RECENT_DAYS = 730


class Scope:
    """Masks over all comments, indexed by their keys.

    `visible` is all that the asker may see, `human` is that without bots and templates, and
    `remarks` is what of that can be an answer. Askers share them, so none may be written to.
    """

    def __init__(
        self,
        columns: Columns,
        projects: dict[int, str],
        bots: list[int],
        as_of: int | None,
        marks: dict[int, Mark],
        today: date,
    ) -> None:
        """`bots` are people's keys. `as_of` hides the comments with a higher key."""
        self.columns = columns
        self.projects = projects
        self._today = today
        self.visible = is_any_of(columns.project, list(projects))
        if as_of:
            self.visible[as_of + 1 :] = False
        self.as_of = columns.size - 1 - int(self.visible[::-1].argmax())
        self.human: Mask = self.visible & (columns.category < Category.TEMPLATE.value)
        if bots:
            self.human &= ~is_any_of(columns.person, bots)
        self.remarks: Mask = self.human & (columns.category == Category.REMARK.value)
        self.remark_count = int(np.count_nonzero(self.remarks))
        self.marks = {pk: mark for pk, mark in marks.items() if self.visible[pk]}
        for mask in (self.visible, self.human, self.remarks):
            _read_only(mask)

    @cached_property
    def recent(self) -> Mask:
        """The visible comments of their own project's last two active years, and the undated.

        Those years end at the project's latest comment by a person.
        """
        project, day = self.columns.project, self.columns.day
        # A wrong clock must not make everything else old.
        counted = self.human & (day <= day_number(self._today) + 1)
        latest = np.zeros(int(project.max()) + 1, day.dtype)
        np.maximum.at(latest, project[counted], day[counted])
        is_recent: Mask = (day + RECENT_DAYS >= latest[project]) | (day == UNDATED)
        return _read_only(self.visible & is_recent)

    @cached_property
    def rules(self) -> Mask:
        """The visible comments that a maintainer has marked as the rule."""
        return self._marked_as("rule")

    @cached_property
    def outdated(self) -> Mask:
        """The visible comments that a maintainer has marked as outdated."""
        return self._marked_as("outdated")

    def _marked_as(self, standing: str) -> Mask:
        mask = np.zeros_like(self.visible)
        mask[[pk for pk, mark in self.marks.items() if mark.standing == standing]] = True
        return _read_only(mask)

    def filter(
        self,
        mask: Mask,
        *,
        projects: list[int] | None = None,
        people: list[int] | None = None,
        paths: list[int] | None = None,
        reviews: list[int] | None = None,
    ) -> Mask:
        """Narrows a mask to the comments that have one of the keys in each list that is given."""
        columns = self.columns
        for column, keys in (
            (columns.project, projects),
            (columns.person, people),
            (columns.path, paths),
            (columns.review, reviews),
        ):
            if keys is not None:
                mask = mask & is_any_of(column, keys)
        return mask

    def filter_dates(self, mask: Mask, since: date | None, before: date | None) -> Mask:
        """Narrows a mask to the comments that have a date within these bounds."""
        mask = mask & (self.columns.day >= max(UNDATED + 1, day_number(since)))
        if before:
            mask &= self.columns.day < day_number(before)
        return mask

    def count_undated(self, mask: Mask) -> int:
        """Returns how many of these comments have no date."""
        return int(np.count_nonzero(mask & (self.columns.day == UNDATED)))

    def count_reviews(self, comments: Mask | Keys) -> int:
        """Returns how many reviews these comments are in."""
        return int(np.count_nonzero(np.bincount(self.columns.review[comments])))

    def date_range(self, comments: Mask | Keys) -> tuple[date | None, date | None]:
        """Returns the first and the last day among these comments."""
        days = self.columns.day[comments]
        days = days[days != UNDATED]
        if not len(days):
            return None, None
        return date.fromordinal(int(days.min())), date.fromordinal(int(days.max()))

    def project_names(self, comments: Mask | Keys) -> list[str]:
        """Returns the names of the projects that these comments are in."""
        present = set(np.flatnonzero(np.bincount(self.columns.project[comments])).tolist())
        return [name for pk, name in self.projects.items() if pk in present]

    def in_projects(self, keys: Iterable[int]) -> Mask:
        """Returns the visible comments of these projects."""
        return self.filter(self.visible, projects=list(keys))

    def latest_remarks(self, project: int, days: int) -> Mask:
        """Returns a project's remarks of its last `days` days, and those with no date."""
        remarks = self.filter(self.remarks, projects=[project])
        day = self.columns.day
        first_day = max(0, int(day[remarks].max(initial=0)) - days)
        remarks &= (day >= first_day) | (day == UNDATED)
        return remarks

    @cached_property
    def reviews_with_dittos(self) -> set[int]:
        """The keys of the reviews in which somebody wrote "ditto" or the like."""
        return set(self.columns.review[self.columns.category == Category.DITTO.value].tolist())


def _read_only(mask: Mask) -> Mask:
    mask.flags.writeable = False
    return mask
