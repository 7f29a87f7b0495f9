"""Reads whose remarks a question asks for: "what did ana say", "by ana", "@ana"."""

import re

from rapidfuzz import fuzz

from bot.answers.query.draft import ONLY, Draft
from bot.answers.query.subject import ANYBODY
from bot.knowledge.read.snapshot import Snapshot
from bot.text.terms import bare_terms
from bot.text.word_lists import STOP_WORDS, is_common_word

_NAME = r"@?[\w.\[\]'-]{1,80}"
_ONE = rf"(?P<who>{_NAME})"
_SAYS = r"(?:say|said|says|think|thinks|thought|write|wrote|written|feel|recommend\w*|suggest\w*)"
_REMARKS = r"(?:remarks?|comments?|feedback|reviews?|advice|views?|opinions?|thoughts|take)"
_ABOUT = r"(?: (?:about|on|of|regarding)\b)?"
_MISSPELT_RATIO = 85


def read_people(draft: Draft, snapshot: Snapshot) -> None:
    """Cuts out the names that are meant as filters, and adds them to the question."""

    def add(name: str) -> bool:
        return draft.add("authors", name.rstrip(".").lstrip("@"))

    def speaker(found: re.Match[str]) -> bool:
        names = re.split(r" (?:and|or) ", found["who"])
        is_present = found["tense"].lower() in ("do", "does")
        # A standard "says" and "recommends", but only a person "said" or "thinks".
        may_be_text = is_present and found["verb"].lower() not in ("think", "feel")
        if not all(_is_speaker(name, may_be_text, snapshot) for name in names):
            return False
        return all(map(add, names))

    def known(found: re.Match[str]) -> bool:
        return is_person(found["who"], snapshot) and add(found["who"])

    def mentioned(found: re.Match[str]) -> bool:
        return draft.may_filter(found) and known(found)

    def mentioned_and_no_word(found: re.Match[str]) -> bool:
        return draft.may_filter(found) and not is_word(found["who"], snapshot) and known(found)

    def named(found: re.Match[str]) -> bool:
        name = found["who"].rstrip(".")
        if name.lower() in ANYBODY or name.lower() in STOP_WORDS:
            return False
        # "only from ana" may misspell her, but "pass it only by value" names nobody.
        is_meant = found.start() == 0 or is_person(name, snapshot) or not is_word(name, snapshot)
        return is_meant and draft.may_filter(found) and add(name)

    draft.cut(
        r"^(?:what|how) (?P<tense>did|does|has|do|have|would) "
        rf"(?P<who>{_NAME}(?: {_NAME}){{0,2}}?) (?:ever |usually |have to )?(?P<verb>{_SAYS})\b"
        + _ABOUT,
        speaker,
    )
    draft.cut(rf"^(?:what (?:is|are|was) )?(?P<who>[\w.@-]+)'s {_REMARKS}\b{_ABOUT}", known)
    draft.cut(
        rf"^(?:has|did|does) (?P<who>{_NAME}(?: {_NAME})??) (?:ever )?"
        rf"(?:{_SAYS}|mention\w*|complain\w*)\b(?: anything)?{_ABOUT}",
        known,
    )
    for name in snapshot.names.full_names_in(draft.text):
        draft.cut(
            rf"(?<!\w){ONLY}(?:(?:from|by|according to) )?(?P<who>{re.escape(name)})(?:'s)?(?!\w)",
            mentioned,
        )
    draft.cut(rf"\b(?:(?:but |and )?(?:only|just) (?:from|by)|according to) {_ONE}(?=\W*\Z)", named)
    draft.cut(
        rf"(?:^(?:what about |and )?|\b(?:only|just|{_REMARKS}) )(?:from|by) {_ONE}(?: only\b)?",
        mentioned,
    )
    draft.cut(rf"\b(?:from|by|according to) {_ONE}(?: only\b)?", mentioned_and_no_word)
    draft.cut(rf"^{_ONE} (?:on|about)\b", mentioned_and_no_word)
    draft.cut(r"(?<!\S)(?:(?:from|by) )?(?P<who>@[\w.-]+)(?![\w(/])", mentioned)


def is_person(name: str, snapshot: Snapshot) -> bool:
    """Returns whether a reviewer has this name. `@Test` is an annotation, though `test` reviews."""
    bare = name.strip("@. ")
    people = snapshot.names.people(bare) if bare else []
    if people and re.match(r"@[A-Z]", name) and is_word(bare, snapshot):
        return any(person.handle == bare for person in people)
    return bool(people)


def is_word(name: str, snapshot: Snapshot) -> bool:
    """Returns whether a handle or a project's name is also a word that reviewers use."""
    word = name.rstrip(".")
    terms = bare_terms(word)
    if not terms or not word.isalpha():
        return False
    uses = len(snapshot.index.matching([terms]))
    if not uses or is_common_word(word):
        return uses > 0
    scope = snapshot.scope
    theirs = scope.filter(scope.visible, people=snapshot.names.people_keys([word]))
    return uses > int(theirs.sum())


def _is_speaker(name: str, may_be_text: bool, snapshot: Snapshot) -> bool:
    """Returns whether "what does NAME say" asks about a person, known or not."""
    words = name.lower().split()
    if not ANYBODY.isdisjoint(words):
        return False
    if name.startswith("@") or is_person(name, snapshot):
        return True
    if words[0] in STOP_WORDS or name.isupper():
        return False
    for person in snapshot.names.all_people:
        for part in f"{person.handle} {person.name}".lower().split():
            if fuzz.ratio(name.lower(), part) >= _MISSPELT_RATIO:
                return True
    if may_be_text or re.search(r"[\d.]", name):
        return False
    return name.istitle() or not is_word(name, snapshot)
