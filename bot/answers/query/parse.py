"""Reads a question: its subject, and its filters, whether typed as such or said in plain words."""

import re
from collections.abc import Callable
from datetime import date

from bot import limits, links
from bot.answers.query.dates import period, read_dates
from bot.answers.query.intent import ANYBODY, ONLY, intent_of, strip_question_words
from bot.errors import UsageError
from bot.knowledge.snapshots import Snapshot
from bot.models import Question
from bot.text.dictionary import is_common_word
from bot.text.terms import bare_terms
from bot.text.word_lists import STOP_WORDS

_LISTS = {"from": "authors", "path": "paths", "project": "projects", "review": "reviews"}
_TYPOGRAPHY = str.maketrans("“”„‘’", '"""\'\'')
_FILTER = r"(?<!\S)(?:in )?(from|path|project|review|since|before):(?:\"([^\"]+)\"|([^\s:\"]\S*))"
_NAME = r"@?[\w.\[\]'-]+"
_SAYS = r"(?:say|said|says|think|thinks|thought|write|wrote|written|feel|recommend\w*|suggest\w*)"
_REMARKS = r"(?:remarks?|comments?|feedback|reviews?|advice|views?|opinions?|thoughts|take)"
# Stands for a quoted phrase or `code` while the words around it are read.
_HELD = "\ue000"


def parse_question(text: str, snapshot: Snapshot, today: date) -> Question:
    if len(text) > limits.QUESTION_CHARACTERS:
        raise UsageError(f"A question can have at most {limits.QUESTION_CHARACTERS:,} characters.")
    return _Reader(text, snapshot, today).read()


def to_query_string(question: Question) -> str:
    """A text that reads back as this question."""
    opening = {"search": "", "who": "who knows about", "recurring": "what do reviewers keep saying"}
    filters = [
        f'{name}:"{value}"' if " " in value else f"{name}:{value}"
        for name, field in _LISTS.items()
        for value in getattr(question, field)
    ]
    dated = [f"{name}:{day}" for name in ("since", "before") if (day := getattr(question, name))]
    return " ".join(filter(None, [opening[question.intent], question.topic, *filters, *dated]))


class _Reader:
    def __init__(self, text: str, snapshot: Snapshot, today: date) -> None:
        printable = "".join(c if c.isprintable() else " " for c in text.translate(_TYPOGRAPHY))
        self._text = " ".join(printable.split())
        self._snapshot = snapshot
        self._names = snapshot.names
        self._today = today
        self._question = Question()

    def read(self) -> Question:
        self._take(_FILTER, self._typed_filter)
        held = re.findall(r'"[^"]+"|`[^`]+`', self._text)
        self._text = re.sub(r'"[^"]+"|`[^`]+`', _HELD, self._text)
        if len(held) == 1 and held[0][0] == "`" and self._is_path(held[0].strip("`")):
            self._text = self._text.replace(_HELD, held.pop().strip("`"))
        intent, self._text = intent_of(self._text)
        self._read_reviews()
        read_dates(self._question, self._today, self._take)
        self._read_people()
        self._read_places()
        topic = strip_question_words(self._text)
        if all(word in STOP_WORDS for word in re.findall(r"[^\s?.,]+", topic.lower())):
            topic = topic if self._question == Question() and intent == "search" else ""
        if topic and self._is_filter_alone(topic):
            topic = ""
        for piece in held:
            topic = topic.replace(_HELD, piece, 1)
        phrases = [piece[1:-1].strip() for piece in held if piece[0] == '"' and piece[1:-1].strip()]
        update = {"intent": intent, "topic": topic, "phrases": phrases}
        return self._question.model_copy(update=update)

    def _take(self, pattern: str, accepts: Callable[[re.Match[str]], bool]) -> None:
        """Cuts out each match that is accepted as a filter."""
        text = re.sub(pattern, lambda m: " " if accepts(m) else m[0], self._text, flags=re.I)
        self._text = " ".join(text.split())

    def _add(self, field: str, value: str) -> bool:
        getattr(self._question, field).append(value)
        return True

    def _typed_filter(self, found: re.Match[str]) -> bool:
        name, value = found[1].lower(), found[2] or found[3].rstrip("?,")
        if name in _LISTS:
            return bool(value.strip("@ ")) and self._add(_LISTS[name], value.strip("@ "))
        days = period(value)
        if not days:
            raise UsageError(
                f"{name}:{value} is not a date. Write it as 2024, 2024-06 or 2024-06-01."
            )
        setattr(self._question, name, days[0])
        return True

    def _read_reviews(self) -> None:
        def by_link(found: re.Match[str]) -> bool:
            link = links.review_in(found[1].rstrip("?.,)>"))
            return link is not None and self._add("reviews", link.url)

        def by_name(found: re.Match[str]) -> bool:
            name = found["name"] or found["number"]
            # "D3" or "#1" may as well be a library or a rank.
            is_clear = found["number"] or len(name) > 3 or self._snapshot.changes.named(name)
            return bool(is_clear) and self._add("reviews", name)

        self._take(r"(?:\b(?:in|on) )?<?(https?://\S+)", by_link)
        self._take(
            rf"(?<!\S){ONLY}(?:(?:in|on) )?(?:(?:(?:pr|mr|review|pull request) )?"
            r"(?P<name>(?-i:D)\d+|d\d{4,}|[\w./-]*[#!]\d+)|(?:pr|mr|pull request) (?P<number>\d+))"
            r"(?=[?.,]*(?:\s|\Z))",
            by_name,
        )

    def _read_people(self) -> None:
        def speaker(found: re.Match[str]) -> bool:
            """Here only a person can stand, so an unknown one is an error, not a subject."""
            words = found["who"].lower().split()
            if ANYBODY.intersection(words) or (
                words[0] in STOP_WORDS and not self._knows(found["who"])
            ):
                return False
            for name in re.split(r" (?:and|or) ", found["who"]):
                self._add("authors", name.lstrip("@"))
            return True

        def known(found: re.Match[str]) -> bool:
            name = found["who"].rstrip(".")
            return self._knows(name) and self._add("authors", name.lstrip("@"))

        def known_and_no_word(found: re.Match[str]) -> bool:
            return self._knows(found["who"]) and not self._is_word(found["who"]) and known(found)

        def named(found: re.Match[str]) -> bool:
            name = found["who"].rstrip(".")
            is_anybody = name.lower() in ANYBODY or name.lower() in STOP_WORDS
            return not is_anybody and self._add("authors", name.lstrip("@"))

        who = rf"(?P<who>{_NAME}(?: {_NAME}){{0,2}}?)"
        self._take(
            rf"^(?:what|how) (?:did|does|has|do|have|would) {who} (?:ever |usually "
            rf"|have to )?{_SAYS}\b",
            speaker,
        )
        for name in self._names.full_names_in(self._text):
            self._take(
                rf"(?<!\w){ONLY}(?:(?:from|by|according to) )?"
                rf"(?P<who>{re.escape(name)})(?:'s)?(?!\w)",
                known,
            )
        one = rf"(?P<who>{_NAME})"
        self._take(rf"^(?:what (?:is|are|was) )?(?P<who>[\w.@-]+)'s {_REMARKS}\b", known)
        self._take(
            rf"^(?:has|did|does) {one} (?:ever )?(?:{_SAYS}|mention\w*|complain\w*)(?: anything)?",
            known,
        )
        self._take(
            rf"(?:^|\b)(?:(?:but |and )?(?:only|just) (?:from|by)|according to) {one}(?=\W*\Z)",
            named,
        )
        self._take(
            rf"(?:^(?:what about |and )?|\b(?:only|just|{_REMARKS}) )(?:from|by) {one}(?: only\b)?",
            known,
        )
        self._take(rf"\b(?:from|by|according to) {one}(?: only\b)?", known_and_no_word)
        self._take(rf"^{one}(?= (?:on|about) )", known_and_no_word)
        self._take(r"(?<!\S)(?:(?:from|by) )?(?P<who>@[\w.-]+)", known)

    def _read_places(self) -> None:
        def place(found: re.Match[str]) -> bool:
            name = found["name"].rstrip(".")
            is_project = bool(self._names.projects(name))
            is_only_filter = self._question.authors or not strip_question_words(
                self._text.replace(found[0], "")
            )
            if is_project and (
                "/" in name or found["kind"] or is_only_filter or not self._is_word(name)
            ):
                return self._add("projects", name)
            if found["preposition"].lower() in ("for", "of"):
                return False
            first = name.removeprefix("./").partition("/")[0]
            starts_as_path = (
                "/" in name and len(first) > 1 and self._names.paths(first, whole_parts=True)
            )
            is_said = found["kind"] and self._names.paths(name, whole_parts=True)
            return bool(self._is_path(name) or starts_as_path or is_said) and self._add(
                "paths", name
            )

        self._take(
            rf"(?<!\S){ONLY}(?P<preposition>in|under|inside|within|for|of) (?:the )?"
            r"(?P<name>[\w./+-]+)"
            r"(?P<kind> (?:folder|directory|dir|project|repo|repository)\b)?(?: only\b)?",
            place,
        )

    def _is_filter_alone(self, topic: str) -> bool:
        """A question that is nothing but a file, a project or a person."""
        if " " in topic:
            return False
        if self._names.projects(topic) and ("/" in topic or not self._is_word(topic)):
            return self._add("projects", topic)
        if self._is_path(topic):
            return self._add("paths", topic)
        return self._knows(topic) and not self._is_word(topic) and self._add("authors", topic)

    def _is_path(self, text: str) -> bool:
        looks_it = re.fullmatch(r"[\w./+-]*(?:/|\.[a-zA-Z])[\w./+-]*", text) and text.strip("./")
        return bool(looks_it and self._names.paths(text, whole_parts=True))

    def _knows(self, name: str) -> bool:
        return bool(name.strip("@. ") and self._names.people(name.rstrip(".")))

    def _is_word(self, name: str) -> bool:
        """Whether a handle or a project's name is also a word that reviewers use."""
        word = name.rstrip(".")
        terms = bare_terms(word)
        if not terms or not word.isalpha():
            return False
        uses = len(self._snapshot.index.matching([terms]))
        if not uses or is_common_word(word):
            return uses > 0
        scope = self._snapshot.scope
        theirs = scope.filter(scope.visible, people=self._names.people_keys([word]))
        return uses > int(theirs.sum())
