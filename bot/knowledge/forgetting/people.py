"""Works out which handles and names are one person's, without taking in a namesake."""

from collections import defaultdict
from dataclasses import dataclass

from bot.errors import AmbiguousNameError, NotFoundError
from bot.identity import person_key
from bot.knowledge.file.database import Database
from bot.text.formatting import in_words


@dataclass
class Identity:
    """How one person is known."""

    signatures: list[str]  # What stands as the author of their comments: handles, or a full name.
    names: list[str]  # Those, and their full names that nobody else has.
    namesakes: list[str]  # Other people's handles, who share a full name with them.


def identify(db: Database, name: str) -> Identity:
    """Returns the person who has this handle or full name.

    Mail may know somebody by their full name alone. That is theirs if no other handle goes with it.
    """
    spellings: defaultdict[str, set[str]] = defaultdict(set)
    names_of: defaultdict[str, set[str]] = defaultdict(set)
    handles_of: defaultdict[str, set[str]] = defaultdict(set)
    for signature, full_name in db.execute(
        """SELECT coalesce(nullif(author, ''), author_name, ''), coalesce(author_name, '')
           FROM comments UNION SELECT review_author, '' FROM reviews WHERE review_author > ''"""
    ):
        spellings[person_key(signature)].add(signature)
        if person_key(full_name) not in ("", person_key(signature)):
            names_of[person_key(signature)].add(full_name)
            handles_of[person_key(full_name)].add(person_key(signature))
    spellings.pop("", None)

    def spelled(keys: set[str]) -> set[str]:
        return {each for key in keys for each in spellings.get(key, ())}

    key = person_key(name)
    keys = {key} & spellings.keys()
    if not keys or _is_full_name(key):
        if len(handles_of[key]) == 1:
            keys |= handles_of[key]
        elif not keys and handles_of[key]:
            handles = in_words(sorted(spelled(handles_of[key])), "or")
            raise AmbiguousNameError(f"{name} could be {handles}. Name each by its handle.")
    if not keys:
        raise NotFoundError(f"Nothing here is by {name}.")
    full_names = {each for handle in keys for each in names_of[handle]}
    sharing = {each for full in [name, *full_names] for each in handles_of[person_key(full)]}
    own = {each for each in full_names if handles_of[person_key(each)] <= keys}
    signatures = spelled(keys) | {each for each in own if _is_full_name(person_key(each))}
    signatures |= spelled(set(map(person_key, signatures)))
    return Identity(sorted(signatures), sorted(signatures | own), sorted(spelled(sharing - keys)))


def _is_full_name(key: str) -> bool:
    """Says whether a name cannot be somebody's handle, as a lone "Ana" can."""
    return " " in key or not key.isascii()
