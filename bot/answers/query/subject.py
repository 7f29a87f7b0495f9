"""Finds what a message is about: its questions, without the words that only say how it asks."""

import re
from dataclasses import dataclass

from bot.text.segments import split_sentences
from bot.text.word_lists import STOP_WORDS, word_set

ANYBODY = word_set("""
    anybody anyone devs developers everybody everyone folks i maintainer maintainers others people
    reviewer reviewers somebody someone team they we you
""")
SPEAKING = word_set("""
    advice ask asked complain complained convention conventions discuss discussed feedback feel
    guidance guideline guidelines know mention mentioned opinion opinions policy position precedent
    recommend recommended remember rule rules said say saying says stance suggest suggested tell
    think thoughts wonder wondering
""")
_JUDGING = word_set("acceptable accepted allowed bad best better fine good need prefer preferred")
# These say how a subject is asked about, wherever in a question they stand.
ASKING_WORDS = ANYBODY | SPEAKING | _JUDGING

_QUESTION_OPENERS = word_set("""
    am any are can could did didn't do does has have how is isn't must shall should was what
    what's where which why will would
""")
_OPENERS = _QUESTION_OPENERS | word_set("also and but i i'd i'm i've ok okay so we when")
_ARTICLES = word_set("a an the")
_PREPOSITIONS = word_set("about against around concerning for of on re regarding to with")
_PRONOUNS = word_set("it it's so that that's them these they this those one")
_DUMMY_IT = re.compile(r"\bit (?=\w+ (?:to|if|that|for)\b)", re.IGNORECASE)  # "Is it ok to".
_SECOND_QUESTION = re.compile(
    r",? and(?: also)? (?=(?:how|what|why|when|where|which) \w+ \w|(?:should|do|can) (?:i|we) )",
    re.IGNORECASE,
)
_SPOKEN_OF = re.compile(r"\b(?:say|says|said|saying|think|feel) (?:about|on|of) ", re.IGNORECASE)
# "??" is an operator, unless a word runs into it.
_CLOSING_PUNCTUATION = re.compile(
    r"""(?<=[^\s?])[\s,:;–—-]*\?\Z|(?<=\w)\?+\Z|[\s,;]+\Z|(?<=[\w`")])[.!:]+\Z"""
)
_WORD = re.compile(r"(?:`[^`\n]+`|\S)+")
_MOST_QUESTIONS = 3


@dataclass
class Sentence:
    """One sentence of a message."""

    typed: str
    subject: str  # Without the words that only ask.
    is_question: bool

    @property
    def is_bare_words(self) -> bool:
        """Whether it has no grammar at all."""
        return STOP_WORDS.isdisjoint(map(_bare, self.typed.split()))

    @property
    def asks_what_was_said(self) -> bool:
        """Whether its subject stands in a frame such as "what did reviewers say about"."""
        frame = set(map(_bare, self.typed.split())) - set(map(_bare, self.subject.split()))
        return not SPEAKING.isdisjoint(frame)


def split_questions(text: str) -> list[list[Sentence]]:
    """Returns the sentences of each independent question in a message. Most have one."""
    questions: list[list[Sentence]] = [[]]
    for sentence in _sentences(text):
        is_complete = any(each.is_question and each.subject for each in questions[-1])
        if is_complete and _stands_alone(sentence) and len(questions) < _MOST_QUESTIONS:
            questions.append([])
        questions[-1].append(sentence)
    return questions


def strip_question_words(text: str) -> str:
    """Returns the subject: "long lines" of "Has anyone complained about long lines?"."""
    if spoken_of := _SPOKEN_OF.search(text):
        opening = _bare(text.split()[0])
        speaker = text[: spoken_of.start()].split()[1:]
        # What "PEP8" or "the style guide" says is part of the subject.
        is_anybody = all(_bare(w) in STOP_WORDS or _bare(w) in ASKING_WORDS for w in speaker)
        if opening in _OPENERS and is_anybody:
            text = text[spoken_of.end() :]
    words = _WORD.findall(text)
    words = words[_count_leading(words) :]
    words = words[: len(words) - _count_trailing(words)]
    return _CLOSING_PUNCTUATION.sub("", " ".join(words))


def is_stop_word(word: str) -> bool:
    """Returns whether a word is mere grammar. "Go" is not, unless it opens a sentence."""
    return _bare(word) in STOP_WORDS and (word.islower() or word[0] == "I" or word == "OK")


def _sentences(text: str) -> list[Sentence]:
    sentences = []
    for found in split_sentences(text):
        typed = found.strip()
        if not typed:
            continue
        is_question = typed.endswith("?") or _bare(typed.split()[0]) in _QUESTION_OPENERS
        parts = _SECOND_QUESTION.split(typed) if is_question and "`" not in typed else [typed]
        sentences += [Sentence(part, strip_question_words(part), is_question) for part in parts]
    return sentences


def _stands_alone(sentence: Sentence) -> bool:
    """Returns whether a sentence is a question that needs nothing said before it."""
    words = [_bare(word) for word in sentence.subject.split()]
    has_content = any(word not in STOP_WORDS and word not in ASKING_WORDS for word in words)
    goes_on = _bare(sentence.typed.split()[0]) in ("or", "if")
    typed = _DUMMY_IT.sub("", sentence.typed).split()
    refers_back = not _PRONOUNS.isdisjoint(map(_bare, typed))
    return sentence.is_question and has_content and not (goes_on or refers_back)


def _count_leading(words: list[str]) -> int:
    bare = [_bare(word) for word in words]
    if bare[1:2] == ["me"]:  # "Show me", "find me", "remind me".
        bare[0], words = "what", ["what", *words[1:]]
    if len(bare) > 1 and bare[0] in ("about", "on", "re", "regarding", "concerning"):
        return 1
    if len(bare) < 2 or not (bare[0] in _OPENERS or bare[0] in ANYBODY or bare[1] in _PREPOSITIONS):
        return 0
    count, has_spoken = 0, False
    for word, following in zip(words, [*bare[1:], ""], strict=True):
        plain = _bare(word)
        is_grammar = plain in STOP_WORDS and (count == 0 or is_stop_word(word))
        if not (is_grammar or plain in ASKING_WORDS):
            break
        count += 1
        has_spoken = has_spoken or plain in SPEAKING
        # What follows is the subject, even if it is a keyword such as "with".
        if plain in _ARTICLES and following not in ASKING_WORDS:
            break
        if has_spoken and plain in _PREPOSITIONS - {"to"}:
            break
    # "any type" is a subject, and so is "position of the cursor".
    if (count == 1 and bare[0] == "any") or (bare[0] in SPEAKING and bare[1] == "of"):
        return 0
    return count


def _count_trailing(words: list[str]) -> int:
    """Counts a closing such as ", is that ok?" or ": what do reviewers think?"."""
    count = 0
    for position in range(len(words) - 1, 0, -1):
        bare = _bare(words[position])
        if bare and not (is_stop_word(words[position]) or bare in ASKING_WORDS):
            break
        starts_clause = words[position - 1][-1] in ",:;–—-`" and bare in _OPENERS
        following = _bare("".join(words[position + 1 : position + 2]))
        is_inverted = bare in _QUESTION_OPENERS and following in ANYBODY  # "… do I need".
        if starts_clause or is_inverted or bare in _JUDGING or bare in ("ok", "okay"):
            count = len(words) - position
    return count


def _bare(word: str) -> str:
    return re.sub(r"^[(]|[?!.,:;)]+\Z|'", "", word.casefold())
