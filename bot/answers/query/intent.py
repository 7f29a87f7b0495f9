"""The words around a question's subject, which say how it is asked and are not searched for."""

import re

from bot.text.word_lists import STOP_WORDS, word_set

ANYBODY = word_set("""
    anybody anyone devs developers everybody everyone folks i maintainer maintainers others people
    reviewer reviewers reviews somebody someone team they we you
""")
_SPEAKING = word_set("""
    advice advise advised anything ask asked commented complain complained complaints concerns
    consensus convention conventions discuss discussed discussion discussions feedback feel feelings
    felt guidance guideline guidelines know mention mentioned mentions objected objections opinion
    opinions policy practice practices precedent precedents preference raised recommend
    recommendations recommended remarks rule rules said say saying says stance suggest suggested
    talk talked tell think thinks thought thoughts told
""")
# These speak only after a person: "our position on locks", but "position of the cursor".
_SPEAKING_OF_SOMEBODY = word_set("object position take view views want write written wrote")
_FILLER = word_set("""
    best came come comment comments common find general generally give past previous review search
    show up usual usually
""")
_JUDGING = "acceptable allowed avoid bad better discouraged fine good prefer preferred recommended"
# Inside a subject too, these tell how it is asked about: "why do reviewers avoid floats?"
ASKING_WORDS = (ANYBODY - {"reviews", "team"}) | word_set(_JUDGING)
_LEADS_IN = word_set("""
    about against concerning for of on re regarding to with around
""")
ONLY = r"(?:(?:but |and )?(?:only|just) )?"
_WORD = re.compile(r"\S+")

_WHO = re.compile(
    r"\s*whom?(?:'s)? (?:here |else )?(?:knows?(?: the)?(?: most| best| a lot)?|understands|reviews"
    r"|(?:should|can|could|do) (?:i|we) (?:ask|talk to|speak to|contact)|to (?:ask|talk to)"
    r"|(?:is |are )?(?:an |the |our )?experts?|has (?:reviewed|worked)|(?:should|can) review|cares)"
    r"(?: (?:about|on|in|for|regarding|with))?\b",
    re.IGNORECASE,
)
_RECURRING = re.compile(
    r"\s*(?:what (?:do|does|did) (?:the )?\w+ (?:keep|kept|always) (?:on )?"
    r"(?:say|ask|repeat|complain|point|request)\w*(?: (?:for|out))?|what keeps coming up"
    r"|(?:what (?:is|are) (?:the )?)?(?:most )?(?:recurring|common|frequent) (?:review )?"
    r"(?:advice|remarks|feedback)|recurring(?=\W*\Z))(?: (?:about|on))?\b",
    re.IGNORECASE,
)


def intent_of(text: str) -> tuple[str, str]:
    """Returns "who", "recurring" or "search", and the text without the words that said so."""
    for intent, pattern in (("who", _WHO), ("recurring", _RECURRING)):
        if found := pattern.match(text):
            return intent, text[found.end() :]
    return "search", text


def strip_question_words(text: str) -> str:
    """Returns the subject: "long lines" of "Has anyone complained about long lines?"."""
    words = _WORD.findall(text)
    bare = [re.sub(r"^[(]|[?!.,:;)]+\Z|'", "", word.casefold()) for word in words]
    start = _count_question_words(bare)
    tail = _count_question_words(bare[start:][::-1], from_end=True)
    kept = " ".join(words[start : len(words) - tail])
    return re.sub(r"[\s?,:;]+\Z|(?<=\w)[.!]+\Z|^[\s?,:;]+", "", kept)


def _count_question_words(words: list[str], *, from_end: bool = False) -> int:
    length, has_person, has_verb = 0, False, False
    for number, word in enumerate(words):
        if word in _LEADS_IN and (has_verb or number == 0) and not from_end:
            following = words[number + 1 : number + 2]
            if not (word == "to" and following and following[0] in _SPEAKING):
                return number + 1
        speaks = word in _SPEAKING or (has_person and word in _SPEAKING_OF_SOMEBODY)
        if word in ANYBODY or word == "our":
            has_person = True
            # "Should we use tabs" reads better whole; "reviewers on tabs" does not.
            has_verb = has_verb or (word not in STOP_WORDS and not from_end)
        elif speaks or (word == "comments" and number and words[0] in ("any", "review", "show")):
            has_verb = True
        elif word and word not in STOP_WORDS and word not in _FILLER:
            break
        if has_person and has_verb and (word in ANYBODY or speaks or from_end):
            length = number + 1
    return length
