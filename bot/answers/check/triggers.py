"""Learns what a lesson is about: its trigger, the constructs that a line must have to draw it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from statistics import fmean

from bot.answers.check import code
from bot.answers.check.candidate import Rule
from bot.answers.check.code import Construct
from bot.answers.check.config import CHECK
from bot.answers.check.remarks import EarlierRemark, count_reviews

Remarks = set[EarlierRemark]


class Background:
    """The remarks on one language's files, by the constructs on their lines and by their terms."""

    def __init__(self, remarks: Collection[EarlierRemark]) -> None:
        self._size = len(remarks) + CHECK.small_history
        self.on: dict[Construct, Remarks] = defaultdict(set)
        self.saying: dict[str, Remarks] = defaultdict(set)
        for remark in remarks:
            for construct in remark.constructs:
                self.on[construct].add(remark)
            for term in remark.terms:
                self.saying[term].add(remark)

    def on_all(self, constructs: Iterable[Construct]) -> Remarks:
        """Returns the remarks on lines that have each of the constructs."""
        return set.intersection(*(self.on[each] for each in constructs))

    def rarity(self, remarks: Remarks) -> float:
        """Returns the negative logarithm of these remarks' share."""
        return math.log(self._size / len(remarks))

    def surprise(self, some: Remarks, among: Remarks) -> float:
        """Says how far from chance it is that so many reviews are in both sets."""
        both = some & among
        return (count_reviews(both) - 1) * (self.rarity(some) + math.log(len(both) / len(among)))


def named_rule(lead: EarlierRemark, alike: Remarks, background: Background) -> Rule | None:
    """Takes for the trigger what the remark names on its line."""
    named = _named_tokens(lead)
    if not all(map(code.is_bare_word, named)):
        named = {token for token in named if not _is_variable(token, background)}
    if not named:
        return None
    trigger: set[Construct] = set(zip(named))
    # The `Stat` of `os.Stat` is no other's, and the `%` after a string is no remainder.
    for left, right in (each for each in lead.constructs if len(each) == 2):
        is_qualified = right.startswith(".") and left in lead.wording.words
        if right in named and (is_qualified or left == code.STRING):
            trigger.add((left, right))
    on_trigger, names = background.on_all(trigger), set(map(code.name_of, named))
    members = on_trigger & alike
    # To be against one construct is to agree, in whatever words.
    if lead.rejection_of(names) >= CHECK.rejected:
        members |= {each for each in on_trigger if each.rejection_of(names) >= CHECK.rejected}
    return _narrowed(lead, trigger, members, background)


def _named_tokens(remark: EarlierRemark) -> set[str]:
    wording = remark.wording
    tokens = {each[0] for each in remark.constructs if len(each) == 1}
    proposed = " ".join(wording.code_names - set(map(code.name_of, tokens))).lower()
    named = set()
    for token in tokens:
        name = code.name_of(token)
        # "Use splitlines" is about `split(`.
        is_replaced = len(name) >= CHECK.shortest_replaced and name.lower() in proposed
        is_spoken_of = token.endswith("(") and (name in wording.words or is_replaced)
        if name in wording.code_names or is_spoken_of:
            named.add(token)
    return named


def _is_variable(token: str, background: Background) -> bool:
    """Tells a variable from a keyword or a module, which stand in many files."""
    files = {remark.stored.path for remark in background.on[token,]}
    return code.is_bare_word(token) and len(files) < CHECK.files_of_a_keyword


def shared_rule(lead: EarlierRemark, alike: Remarks, background: Background) -> Rule | None:
    """Takes for the trigger what the lines that drew the same remark have in common."""
    anchors = [each for each in lead.constructs if code.can_draw_a_remark(each, lead.wording.words)]
    if count_reviews(alike) < CHECK.fewest_reviews or not (anchors and lead.terms):
        return None
    # Of equals, the line's first word leads.
    anchor = max(anchors, key=lambda each: background.surprise(background.on[each], alike))
    members = background.on[anchor] & alike
    # Remarks on alike lines sound alike. Those that make one point also share a word.
    saying = [background.saying[term] for term in sorted(lead.terms)]
    members &= max(saying, key=lambda each: background.surprise(each, members))
    if count_reviews(members) < CHECK.fewest_reviews:
        return None
    return _narrowed(lead, {anchor}, members, background)


def habitual_rule(lead: EarlierRemark, background: Background) -> Rule | None:
    """Takes for the trigger a token that nearly always draws the same, in whatever wording."""
    for token, *others in lead.constructs:
        on_token = background.on[token,]
        if others or len(on_token) < CHECK.reviews_of_a_habit:
            continue
        for saying in _signs_of_agreement(lead, token, background):
            members = on_token & saying
            is_usual = len(members) >= CHECK.habitual_share * max(len(on_token), len(saying))
            if is_usual and count_reviews(members) >= CHECK.reviews_of_a_habit:
                return replace(_narrowed(lead, {(token,)}, members, background), is_habit=True)
    return None


def _signs_of_agreement(
    lead: EarlierRemark, token: str, background: Background
) -> Iterator[Remarks]:
    """Yields the remarks that share a word which is not the line's, and lessons on the token."""
    if code.is_telling((token,)):
        line = lead.line.lower()
        yield from (background.saying[term] for term in sorted(lead.terms) if term not in line)
    name = code.name_of(token)
    if name in lead.wording.code_names:
        naming = {each for each in background.on[token,] if each.wording.has(name)}
        if fmean([each.comment.prior for each in naming] or [0]) >= CHECK.habitual_lesson:
            yield naming


def _narrowed(
    lead: EarlierRemark, trigger: set[Construct], members: Remarks, background: Background
) -> Rule:
    """Adds to a trigger what else the lines of several reviews share, if that says something."""
    if count_reviews(members) >= CHECK.fewest_reviews:
        for construct in lead.constructs:
            on_construct = background.on[construct]
            is_common = len(members & on_construct) >= CHECK.common_share * len(members)
            if not is_common or code.is_punctuation(construct):
                continue
            others = background.on_all(trigger) - members
            # A few lines may share it by chance, as often as other lines have it.
            chance = ((len(others & on_construct) + 1) / (len(others) + 1)) ** (len(members) - 1)
            leads_in = construct[1:] in trigger and code.is_phrase(construct)
            is_quoted = code.is_phrase(construct) and any(
                each.wording.has(" ".join(construct)) for each in members
            )
            if chance < CHECK.by_chance or leads_in or is_quoted or code.is_telling(construct):
                trigger.add(construct)
    return Rule(lead, frozenset(trigger), members & background.on_all(trigger))
