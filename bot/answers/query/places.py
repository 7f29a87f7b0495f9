"""Reads which files, folders and projects a question names."""

import re

from bot import links
from bot.answers.query.draft import ONLY, PLACEHOLDER, Draft, has_no_noun_after, words_in
from bot.answers.query.people import is_word
from bot.answers.query.subject import ASKING_WORDS
from bot.knowledge.read.snapshot import Snapshot
from bot.text.word_lists import STOP_WORDS, is_common_word, word_set

_PATH = re.compile(r"(?=.*(?:/|\.[a-zA-Z]))(?=.*\w)[\w./+-]+")
_NAME = rf"(?:[\w+-]*[./][\w./+-]*(?<!\.)(?::\d+)?|{PLACEHOLDER})"
_AND = r",? (?:and|&) |, "
_LIST = rf"(?<!\S)(?:(?:in|on|under|to) )?(?P<names>{_NAME}(?:(?:{_AND}){_NAME})+)"
# With these, an asker says only that they have a change: "I'm opening a PR that touches…".
_OWN_CHANGE = word_set("""
    change changes changing edit editing file files first modify modifying new open opening patch
    pr remarks review reviews touch touches touching work working
""")


def read_places(draft: Draft, snapshot: Snapshot) -> None:
    """Cuts out the places that are meant as filters, and adds them to the question."""
    question, names = draft.question, snapshot.names

    def file_link(found: re.Match[str]) -> bool:
        link = links.file_in(found[1])
        rest = found.re.sub(" ", draft.text)
        if not link or not (has_no_subject(rest) or draft.may_filter(found)):
            return False
        if names.projects(link.repository):
            draft.add("projects", link.repository)
        path = _without_branch(link.path, snapshot)
        return draft.add("paths", f"{path}:{link.line}" if link.line else path)

    def place(found: re.Match[str]) -> bool:
        name = draft.restore(found["name"]).strip("`")
        is_all = has_no_subject(draft.text.replace(found[0], " "))
        if names.projects(name):
            is_clear = "/" in name or found["kind"] or is_all or question.authors
            is_name = not (is_common_word(name) or is_word(name, snapshot))
            if is_clear or question.reviews or (is_name and has_no_noun_after(found)):
                return draft.add("projects", name)
        if found["preposition"].lower() in ("for", "of", "to"):
            return False
        first = name.removeprefix("./").partition("/")[0]
        starts_as_path = "/" in name and len(first) > 1 and names.paths(first, whole_parts=True)
        is_said = found["kind"] and names.paths(name, whole_parts=True)
        is_place = _is_path(name, snapshot) or starts_as_path or is_said
        return bool(is_place) and (is_all or draft.may_filter(found)) and draft.add("paths", name)

    def listed(found: re.Match[str]) -> bool:
        """One file may be named in passing, but a list of files says where to look."""
        named = [draft.restore(each).strip("`") for each in re.split(_AND, found["names"])]
        are_paths = all(_is_path(name, snapshot) for name in named)
        return are_paths and all(draft.add("paths", name) for name in named)

    draft.cut(r"(?:\b(?:in|on) )?<?(https?://[^\s<>]*[^\s<>?.,)])>?", file_link)
    _read_paths_alone(draft, snapshot)
    draft.cut(_LIST, listed)
    draft.cut(
        rf"(?<!\S){ONLY}(?P<preposition>in|under|inside|within|for|of|to) (?:the )?"
        rf"(?P<name>[\w./+-]*[\w/+](?::\d+)?|{PLACEHOLDER})(?![\w#(]|::)"
        r"(?P<kind> (?:folder|directory|dir|project|repo|repository)\b)?(?: only\b)?",
        place,
    )


def has_no_subject(text: str) -> bool:
    """Returns whether a text only asks, or says that the asker has a change."""
    words = words_in(text.lower())
    return all(word in STOP_WORDS or word in ASKING_WORDS or word in _OWN_CHANGE for word in words)


def _read_paths_alone(draft: Draft, snapshot: Snapshot) -> None:
    """Reads a question that is about nothing but one or more files or folders."""
    paths, others = [], []
    for word in draft.text.replace(",", " ").split():
        name = draft.restore(word.rstrip("?!.:;)").lstrip("(")).strip("`")
        if _PATH.fullmatch(links.split_line(name)[0]) and not snapshot.names.projects(name):
            paths.append(name)
        else:
            others.append(word)
    if has_no_subject(" ".join(others)) and any(_is_path(path, snapshot) for path in paths):
        draft.text = ""
        for path in paths:
            draft.add("paths", path)


def _is_path(text: str, snapshot: Snapshot) -> bool:
    path, _ = links.split_line(text)
    return bool(_PATH.fullmatch(path) and snapshot.names.paths(path, whole_parts=True))


def _without_branch(path: str, snapshot: Snapshot) -> str:
    """Drops what is left of a branch's name, such as "release/2.0", from the front of a path."""
    parts = path.split("/")
    for start in range(min(3, len(parts) - 1)):
        rest = "/".join(parts[start:])
        if snapshot.names.paths(rest, whole_parts=True):
            return rest
    return path
