"""Chooses the part of a comment to show. The result is always raw slices of the body."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bot.answers.topic import Topic
from bot.knowledge.encoder import Encoder
from bot.knowledge.remarks import is_courtesy, words_of
from bot.text import english
from bot.text.own_words import Stretch, plain, stretches
from bot.text.terms import TOKEN, terms

LONGEST = 600
_SENTENCE_END = re.compile(
    r"`[^`\n]*`|\[[^\[\]\n]*\]\(|\b(?:e\.g|i\.e|etc|vs|cf)\."  # These hold no end.
    r"|(?P<end>(?<!^\d)[.?!][)\"'*]*(?=\s+[^a-z\s])|\n(?=[ \t]*(?:[-*+]|\d+\.) ))",
    re.MULTILINE,
)
_MOST_SENTENCES_EMBEDDED = 12
_CODE_LINES, _CODE_WIDTH = 3, 200


@dataclass
class _Piece:
    start: int
    end: int
    text: str
    is_prose: bool


def passage(
    body: str, topic: Topic | None = None, encoder: Encoder | None = None, size: int = 360
) -> str:
    """About `size` characters; more only for the sentences that hold the subject."""
    parts = stretches(body)
    pieces = _pieces(parts, topic)
    if not pieces:
        return ""
    longest = min(LONGEST, size * 5 // 3)
    best = _best(pieces, topic, encoder) if sum(len(p.text) for p in pieces) > size else 0
    if len(pieces[best].text) > longest:
        return _cut(pieces[best].text, topic, size)
    chosen = {best}

    def fits(number: int, limit: int) -> bool:
        return sum(len(pieces[n].text) + 3 for n in chosen | {number}) <= limit

    if topic:
        held = pieces[best].text
        for number, piece in enumerate(pieces[:200]):
            adds = topic.coverage(terms(f"{held} . {piece.text}")) - topic.coverage(terms(held))
            if piece.is_prose and adds > 0.2 and fits(number, longest):
                chosen.add(number)
                held += f" . {piece.text}"
    for steps in (range(best + 1, len(pieces)), range(best - 1, -1, -1)):
        for number in steps:
            # "Like this:" needs what follows it, and a bare block of code what leads to it.
            is_needed = pieces[number - 1].text.endswith(":") and number - 1 in chosen
            is_needed = is_needed or not any(pieces[n].is_prose for n in chosen)
            if not fits(number, longest if is_needed else size + 3 * len(chosen) + 3):
                break
            chosen.add(number)
    return _joined(body, [pieces[number] for number in sorted(chosen)])


def _pieces(parts: list[Stretch], topic: Topic | None) -> list[_Piece]:
    pieces = []
    for part in parts:
        if part.kind in ("code", "suggestion"):
            pieces.append(_Piece(part.start, part.end, part.text, is_prose=False))
        elif part.kind == "prose":
            ends = [found.end() for found in _SENTENCE_END.finditer(part.text) if found["end"]]
            for start, end in zip([0, *ends], [*ends, len(part.text)], strict=True):
                text = part.text[start:end]
                if plain(text) or ("http" in text and "<img" not in text and "![" not in text):
                    at = part.start + start + len(text) - len(text.lstrip())
                    pieces.append(_Piece(at, at + len(text.strip()), text.strip(), is_prose=True))
    if topic is None:
        return pieces
    # An opening "ACK 1a2b3c" or "Thanks!" is not what was asked for.
    for number, piece in enumerate(pieces):
        if not is_courtesy(words_of(plain(piece.text))) or topic.coverage(terms(piece.text)):
            return pieces[number:]
    return pieces


def _best(pieces: list[_Piece], topic: Topic | None, encoder: Encoder | None) -> int:
    scores = np.zeros(len(pieces))
    for number, piece in enumerate(pieces):
        piece_terms = terms(plain(piece.text))
        if topic:
            together = sum(pair.weight for pair in topic.pairs if pair.count_in(f" {piece_terms} "))
            scores[number] = (topic.coverage(piece_terms) + together / 2) * (
                1 if piece.is_prose else 0.4
            )
            scores[number] += 0.05 * (not english.ADVICE.isdisjoint(piece_terms.split()))
        scores[number] += 0.02 * piece.is_prose
    if encoder and topic and topic.vector is not None and scores.max() < 0.35:
        opening = pieces[:_MOST_SENTENCES_EMBEDDED]
        scores[: len(opening)] += (
            encoder.encode([plain(p.text)[:300] for p in opening]) @ topic.vector
        )
    return int(scores.argmax())


def _cut(text: str, topic: Topic | None, size: int) -> str:
    """Part of one overlong sentence, around the subject's first word."""
    wanted = {term for mark in (topic.marks() if topic else []) for term in mark.split()[:1]}
    hits = (m.start() for m in TOKEN.finditer(text) if wanted.intersection(terms(m[0]).split()))
    first = next(hits, 0) if wanted and not text.startswith(("```", "~~~")) else 0
    start = text.rfind(" ", max(0, first - size // 2), max(0, first - size // 3)) + 1
    start = start or (first if first > size // 2 else 0)
    end = start + size
    if end < len(text):
        end = max(text.rfind(" ", start + size // 2, end), text.rfind("\n", start + size // 2, end))
        end = end if end > 0 else start + size
    return ("…" if start > 0 else "") + text[start:end] + ("…" if end < len(text) else "")


def _joined(body: str, pieces: list[_Piece]) -> str:
    text = pieces[0].text
    for before, piece in pairwise(pieces):
        gap = body[before.end : piece.start]
        if gap.strip() or len(gap) > 6:
            # The white space at each edge stays, so that a fence still has a line of its own.
            after = re.match(r"\s{0,4}", gap)
            ahead = re.search(r"\s{0,4}\Z", gap[-4:])
            gap = f"{after[0] if after else ''}…{ahead[0] if ahead else ''}"
        text += gap + piece.text
    return text


def commented_code(hunk: str | None, first_line: int | None, most: int = _CODE_LINES) -> str | None:
    """The lines that a comment is on. They end a forge's hunk, and begin a mail's long one."""
    lines = (hunk or "").replace("\r", "").rstrip().split("\n")
    if lines[0].startswith("@@"):
        lines = [line for line in lines[1:] if not line.startswith("\\ No newline")][-most:]
    elif first_line:
        lines = lines[: most + 1]  # Mail puts a line of context first.
    else:
        lines = lines[-most:]
    while lines and not lines[0][1:].strip():
        lines = lines[1:]
    return "\n".join(line[:_CODE_WIDTH] for line in lines) or None
