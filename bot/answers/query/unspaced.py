"""Finds the words in Chinese, Japanese, Korean and Thai text. The remarks are the dictionary."""

import re
from collections.abc import Callable, Iterator

from bot.text.scripts import HAN, HANGUL, HIRAGANA, KATAKANA, MARKS, THAI

# Grammar, and the words that only say how a question is asked.
_ASKING = """
    レビュアー レビュワー レビューア レビュー コメント 指摘 意見 過去 以前 方法 場合 必要
    为什么 為什麼 怎么样 怎麼樣 有没有 有沒有 是不是 什么 什麼 怎么 怎麼 如何 怎样 怎樣 哪些 是否
    审查者 審查者 评审者 评审员 审阅者 评审 評審 审查 審查 意见 建议 建議 看法 说过 說過 请问 請問
    关于 關於 对于 對於 应该 應該 可以 能否 需要 不要 使用 还是 還是 或者 如果 因为 因為 但是
    我们 我們 他们 他們 大家 有人 之前 曾经 曾經 时候 時候 这个 這個 那个 那個 这里 這裡 一个 一個
    ผู้รีวิว รีวิว เกี่ยวกับ อย่างไร ยังไง อะไร ทำไม หรือไม่ หรือเปล่า ไหม ครับ ค่ะ ควร ต้อง พูด ว่า บ้าง เรื่อง การ ความ
    ของ และ หรือ เมื่อ ด้วย สำหรับ มีใคร ใคร เคย บอก แนะนำ ได้ไหม จาก กับ แล้ว
"""
_ASKING_WORD = re.compile("|".join(sorted(_ASKING.split(), key=len, reverse=True)))
_KOREAN_ASKING = re.compile(
    "(?:리뷰|어떻|어떤|어떡|무엇|무슨|뭐|대해|대한|관해|관련|말했|했|하나요|해야|하면|되나|있|없|의견).*"
    "|왜|때|수|것|할|안|에서는?|으로|[은는이가을를에의와과도로]"
)
_KOREAN_ENDING = re.compile(
    "(?<=.)(?:들?(?:에서는?|에게|으로|부터|까지|[은는이가을를에의와과도로])|[하해할했되된될].*)\\Z"
)
_CHINESE_GRAMMAR = frozenset(
    "的了吗嗎呢吧啊是在和与與或把被对對有要用我你他它这這那都也就还還不没沒该該能会會时時里裡中上说說人过過"
)
# One character before kana that are no particle is a verb's stem, such as the 使 of 使う.
_VERB_STEM = re.compile(f"(?<![{HAN}])(?:何|[{HAN}](?=[{HIRAGANA}])(?![をがはのにでともやへ]))")
_RUN = re.compile(
    f"(?P<han>[{HAN}]+)|(?P<katakana>[{KATAKANA}]+)|(?P<hangul>[{HANGUL}]+)|(?P<thai>[{THAI}]+)"
)
_CHARACTER = re.compile(f".[{MARKS}]*")
# So many characters that a remark shares with a longer word are no accident.
_SHORTEST_PART = {"han": 2, "hangul": 2, "katakana": 3, "thai": 4}
_LONGEST_HAN_WORD = 3
_CHARACTERS_READ = 100

IsKnown = Callable[[str], bool]


def split_unspaced(text: str, is_known: IsKnown) -> list[str]:
    """Returns a text's words without its grammar. What no remark has stays in one piece."""
    text = _VERB_STEM.sub(" ", _ASKING_WORD.sub(" ", text[:_CHARACTERS_READ]))
    words = []
    for run in _RUN.finditer(text):
        script, written = run.lastgroup or "", run[0]
        if script == "hangul":
            written = _without_ending(written, is_known)
        elif script == "katakana" and len(written) > _SHORTEST_PART[script]:
            written = written.removesuffix("ー")  # サーバー is also written サーバ.
        for part, is_found in _parts(_CHARACTER.findall(written), script, is_known):
            if script == "han":
                words += _han_words(part, is_found)
            elif is_found or part == written or len(part) > _SHORTEST_PART[script]:
                words.append(part)
    return words


def _without_ending(word: str, is_known: IsKnown) -> str:
    """Returns a Korean word without its particle or its verb's ending. Grammar gives nothing."""
    if _KOREAN_ASKING.fullmatch(word):
        return ""
    stem = _KOREAN_ENDING.sub("", word)
    # The last of two syllables may be the noun's own, as in 경로.
    return word if len(stem) == 1 and word[1:] not in "은는을를" and is_known(word) else stem


def _parts(characters: list[str], script: str, is_known: IsKnown) -> Iterator[tuple[str, bool]]:
    """Yields from the left the longest parts that remarks have, and what lies between them."""
    shortest = min(_SHORTEST_PART[script], len(characters))
    start = unknown = 0
    while start < len(characters):
        end = start + shortest - 1
        while end < len(characters) and is_known("".join(characters[start : end + 1])):
            end += 1
        # キャッシュ and クラッシュ end alike, so what is left on either side must be a word too.
        leftovers = (start - unknown, len(characters) - end)
        is_fragment = script == "katakana" and any(0 < each < shortest for each in leftovers)
        if end - start < shortest or is_fragment:
            start += 1
            continue
        if start > unknown:
            yield "".join(characters[unknown:start]), False
        yield "".join(characters[start:end]), True
        start = unknown = end
    if start > unknown:
        yield "".join(characters[unknown:]), False


def _han_words(part: str, is_found: bool) -> list[str]:
    """Cuts a long part into pairs, to be found in any order, and an unknown one at its grammar."""
    if len(part) == 1 or not is_found:
        spaced = "".join(" " if each in _CHINESE_GRAMMAR else each for each in part)
        return spaced.split()
    if len(part) > 2:
        part = part.strip("的了在是和") or part
    if _CHINESE_GRAMMAR.issuperset(part):
        return []
    if len(part) <= _LONGEST_HAN_WORD:
        return [part]
    return list(dict.fromkeys(part[min(at, len(part) - 2) :][:2] for at in range(0, len(part), 2)))
