"""Selects the part of a comment to show. The result is always slices of the author's Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice, pairwise

import numpy as np

from bot.answers.query.terms import Query, QueryTerm
from bot.ml.embedder import Embedder
from bot.ml.remark_kind import SURE_NOISE, classify_text
from bot.text import word_lists
from bot.text.markup import LineKind
from bot.text.scripts import is_unspaced
from bot.text.segments import Segment, plain, prose_of, split_segments, split_sentences
from bot.text.terms import TOKEN, Terms, terms

USUAL_SIZE, LONGEST = 360, 600
_MOST_PIECES_READ, _MOST_PIECES_COMPARED = 400, 200
_EMBEDDED_CHARACTERS = 300
_JOINT_SIZE = 3
_LONGEST_RUN = 60
_WINDOW, _MOST_WINDOWS = 20_000, 5
_BIGRAM_WEIGHT = 0.5
_CODE_WEIGHT = 0.4
_ADVICE_BONUS = 0.05
_PROSE_BONUS = 0.02
_ENOUGH_BY_WORDS = 0.15  # Below this score, the sentences are embedded too.
_MOST_EMBEDDED = 12
_WORTH_ADDING = 0.2  # The coverage that a further sentence must add.


@dataclass
class _Piece:
    """A sentence, a table or a block of code, and where it stands in the comment."""

    start: int
    end: int
    text: str
    kind: LineKind

    @property
    def is_prose(self) -> bool:
        return self.kind in ("prose", "table")


def select_passage(
    body: str,
    query: Query | None = None,
    embedder: Embedder | None = None,
    size: int = USUAL_SIZE,
    own: Terms | None = None,
) -> str:
    """Returns about `size` characters of a body; more only for sentences on the subject.

    `own` is the terms of its prose, with which only a part of a huge body has to be read.
    """
    segments = _segments_to_read(body, query, own)
    pieces = list(filter(_has_words, _near_subject(_split(segments), query)))
    if query:
        pieces = _without_opening_thanks(pieces, query)
    if not pieces:
        return ""
    longest = min(LONGEST, size * 5 // 3)
    best = 0
    if sum(len(piece.text) for piece in pieces) > size:
        best = _best_piece(pieces, query, embedder)
    if len(pieces[best].text) > longest:
        if pieces[best].kind == "table":
            return _best_rows(pieces[best].text, query, size)
        return _shorten(pieces[best].text, query, size)
    chosen = {best}
    if query:
        _add_for_coverage(chosen, pieces, query, longest)
    for outwards in (range(best + 1, len(pieces)), range(best - 1, -1, -1)):
        _add_neighbours(chosen, pieces, outwards, size, longest)
    whole = "".join(segment.gap + segment.text for segment in segments)
    return _join(body, whole, [pieces[number] for number in sorted(chosen)])


def _segments_to_read(body: str, query: Query | None, own: Terms | None) -> list[Segment]:
    """Returns a comment's segments: of a huge one, those around the query's heaviest term."""
    if len(body) > _WINDOW and own is not None:
        present = [term for term in query.terms if term.count_in(own)] if query else []
        term = max(present, key=lambda term: term.weight, default=None)
        for start in islice(_window_starts(body, term), _MOST_WINDOWS):
            segments = split_segments(body[start : start + _WINDOW])
            said = terms(prose_of(segments))
            # A window may open within a quotation or code. The index knows whose words these are.
            is_own = own.occurrences(" ".join(said.split()[1:-2]))
            if is_own and (term is None or term.count_in(said)):
                return segments
    return split_segments(body)


def _window_starts(body: str, term: QueryTerm | None) -> Iterator[int]:
    """Yields where a line or a sentence starts a little before each place that has the term."""
    if term is None:
        yield 0
        return
    read_to = 0
    for found in _sieve(term).finditer(body):
        at = found.start()
        if at >= read_to and term.count_in(terms(body[at : at + _LONGEST_RUN])):
            earliest = max(0, at - _WINDOW // 4)
            breaks = [body.find(each, earliest, at) for each in ("\n\n", ". ", " ")]
            start = next((each + 1 for each in breaks if each >= 0), at) if earliest else 0
            read_to = start + _WINDOW
            yield start


def _sieve(term: QueryTerm) -> re.Pattern[str]:
    """Finds quickly where a term may be. A stem's last letter may not be the word's: "retri"."""
    stems = [each[0][:-1] or each[0] for each in term.variants]
    return re.compile("|".join(map(re.escape, stems)), re.IGNORECASE)


def _split(segments: list[Segment]) -> list[_Piece]:
    pieces, end = [], 0
    for segment in segments:
        start = end + len(segment.gap)
        end = start + len(segment.text)
        if segment.kind in ("code", "suggestion", "table"):
            pieces.append(_Piece(start, end, segment.text, segment.kind))
        elif segment.kind == "prose":
            pieces += _sentences(segment, start)
    return pieces


def _sentences(segment: Segment, start: int) -> list[_Piece]:
    sentences = []
    for text in split_sentences(segment.text, only_if_sure=True):
        at = start + len(text) - len(text.lstrip())
        sentences.append(_Piece(at, at + len(text.strip()), text.strip(), "prose"))
        start += len(text)
    return sentences


def _near_subject(pieces: list[_Piece], query: Query | None) -> list[_Piece]:
    """Returns, of a huge comment, the part where the query's heaviest term first stands."""
    if query and len(pieces) > _MOST_PIECES_READ:
        for term in sorted(query.terms, key=lambda term: -term.weight):
            sieve = _sieve(term)
            for number, piece in enumerate(pieces):
                if sieve.search(piece.text) and term.count_in(terms(piece.text)):
                    return pieces[max(0, number - _MOST_PIECES_READ // 4) :][:_MOST_PIECES_READ]
    return pieces[:_MOST_PIECES_READ]


def _has_words(piece: _Piece) -> bool:
    is_link = "http" in piece.text and "<img" not in piece.text and "![" not in piece.text
    return not piece.is_prose or is_link or bool(plain(piece.text))


def _without_opening_thanks(pieces: list[_Piece], query: Query) -> list[_Piece]:
    for number, piece in enumerate(pieces):
        is_thanks = piece.is_prose and classify_text(piece.text).noise >= SURE_NOISE
        if not is_thanks or query.coverage(terms(piece.text)):
            return pieces[number:]
    return pieces


def _best_piece(pieces: list[_Piece], query: Query | None, embedder: Embedder | None) -> int:
    scores = np.array([_PROSE_BONUS * piece.is_prose for piece in pieces])
    if query is None:
        return int(scores.argmax())
    scores += [_score_by_words(piece, query) for piece in pieces]
    if embedder and query.vector is not None and scores.max() < _ENOUGH_BY_WORDS:
        texts = [plain(p.text)[:_EMBEDDED_CHARACTERS] for p in pieces[:_MOST_EMBEDDED]]
        scores[: len(texts)] += embedder.encode(texts) @ query.vector
    return int(scores.argmax())


def _score_by_words(piece: _Piece, query: Query) -> float:
    piece_terms = terms(plain(piece.text))
    side_by_side = sum(bigram.weight for bigram in query.bigrams if bigram.count_in(piece_terms))
    score = query.coverage(piece_terms) + _BIGRAM_WEIGHT * side_by_side
    if not piece.is_prose:
        score *= _CODE_WEIGHT
    if not word_lists.ADVICE.isdisjoint(piece_terms.split()):
        score += _ADVICE_BONUS
    return score


def _add_for_coverage(chosen: set[int], pieces: list[_Piece], query: Query, limit: int) -> None:
    """Adds the sentences that have terms of the query which the chosen ones lack."""
    text = " . ".join(pieces[number].text for number in chosen)
    coverage = query.coverage(terms(text))
    for number, piece in enumerate(pieces[:_MOST_PIECES_COMPARED]):
        if not piece.is_prose or _size(pieces, chosen | {number}) > limit:
            continue
        wider = query.coverage(terms(f"{text} . {piece.text}"))
        if wider - coverage > _WORTH_ADDING:
            chosen.add(number)
            text, coverage = f"{text} . {piece.text}", wider


def _add_neighbours(
    chosen: set[int], pieces: list[_Piece], numbers: range, size: int, longest: int
) -> None:
    """Adds these pieces in turn, for as long as they fit."""
    for number in numbers:
        # "Like this:" needs what follows it, and a bare block of code what leads to it.
        is_announced = number - 1 in chosen and pieces[number - 1].text.endswith(":")
        is_needed = is_announced or not any(pieces[each].is_prose for each in chosen)
        limit = longest if is_needed else size + _JOINT_SIZE * (len(chosen) + 1)
        if _size(pieces, chosen | {number}) > limit:
            return
        chosen.add(number)


def _size(pieces: list[_Piece], numbers: set[int]) -> int:
    return sum(len(pieces[number].text) + _JOINT_SIZE for number in numbers)


def _shorten(text: str, query: Query | None, size: int) -> str:
    """Returns a part of one overlong sentence, around the first of the query's terms."""
    first = _first_match(text, query) if query else 0
    start = text.rfind(" ", max(0, first - size // 2), max(0, first - size // 3)) + 1
    if not start and first > size // 2:
        start = first
    end = start + size
    if end < len(text):
        space = max(text.rfind(blank, start + size // 2, end) for blank in " \n")
        if space > 0:
            end = space
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _best_rows(table: str, query: Query | None, size: int) -> str:
    """Returns a table's head, and the rows that have most of the query. "…" marks each cut."""
    lines = table.split("\n")
    head, rows = "\n".join(lines[:2]), list(filter(None, lines[2:]))
    numbers = list(range(len(rows)))
    if query:
        numbers.sort(key=lambda number: -query.coverage(terms(plain(rows[number]))))
    if not rows or len(head) + len(rows[numbers[0]]) > LONGEST:
        return _shorten(table, query, size)
    kept, room = {numbers[0]}, size - len(head) - len(rows[numbers[0]])
    for number in numbers[1:]:
        room -= len(rows[number])
        if room < 0:
            break
        kept.add(number)
    shown = [row if number in kept else "…" for number, row in enumerate(rows)]
    return "\n".join([head, *(row for row, _ in groupby(shown))])


def _first_match(text: str, query: Query) -> int:
    if text.startswith(("```", "~~~")):
        return 0  # Without its fence, code would be read as prose.
    runs = query.highlights()
    wanted = {run.split()[0] for run in runs}
    for token in TOKEN.finditer(text):
        if wanted.intersection(terms(token[0]).split()):
            # One character of an unspaced script is only the start of a word.
            onwards = terms(text[token.start() : token.start() + _LONGEST_RUN])
            if not is_unspaced(token[0]) or onwards.startswith(tuple(runs)):
                return token.start()
    return 0


def _join(body: str, whole: str, pieces: list[_Piece]) -> str:
    """Joins pieces of `whole`, which is the body without its tags. "…" stands for each cut."""
    text = pieces[0].text
    for before, piece in pairwise(pieces):
        gap = whole[before.end : piece.start]
        may_hide_tag = gap.count("\n") > 1 and "<" in body
        had_tag = may_hide_tag and before.text + gap + piece.text not in body
        if gap.strip() or len(gap) > 6 or had_tag:
            # The white space at each edge stays, so that a fence still has a line of its own.
            head, tail = gap[:4], gap[-4:]
            head, tail = head.removesuffix(head.lstrip()), tail.removeprefix(tail.rstrip())
            while head and before.text in body and before.text + head not in body:
                head = head[:-1]
            while tail and piece.text in body and tail + piece.text not in body:
                tail = tail[1:]
            gap = f"{head}…{tail}"
        text += gap + piece.text
    return text
