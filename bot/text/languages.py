"""Tells a text's language by its script and its grammar words, which are not worth looking up."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache

from bot.text.scripts import HIRAGANA, KATAKANA
from bot.text.terms import bare_terms
from bot.text.word_lists import STOP_TERMS

ENGLISH = "English"
# Each list ends with the words that only say how a question is asked.
_LATIN_GRAMMAR = {
    "Czech": """a aby ale by co do jak jako je jsou k kdy kde má máme na ne nebo není o od po pro
        proč s se si to u v ve z za že říkají říkali recenzenti""",
    "Dutch": """aan als bij dan dat de deze die dit een en er het hoe ik in is je kan maar met moet
        moeten naar niet of om ook op over te uit van voor waarom wanneer wat we wij wordt zijn
        gezegd zeggen zeiden""",
    "French": """à au aux avec ce ces cette comment d dans de des doit du elle en est et faut ici il
        je l la le les mais ne nous on ont ou par pas peut pour pourquoi qu quand que quel quelle
        qui quoi sans se si sont sur un une vous disent dit propos relecteurs sujet""",
    "German": """aber als am an auch auf aus bei beim bitte da darf das dass dem den der des die
        diese dieser ein eine einem einen einer es für gibt haben hat hier ich im in ist kann kein
        keine man mit muss nach nicht nie noch nur oder sich sie sind soll sollen sollte sollten
        sonst über um und vom von vor wann warum was welche wenn werden wie wir wird wurde zu zum
        zur gesagt meinen sagen sagt sagten thema""",
    "Indonesian": """ada adalah akan apa atau bagaimana dalam dan dari dengan di harus ini itu
        jangan karena ke kita pada tentang tidak untuk yang kata""",
    "Italian": """a al alla che come con cosa da dei del della delle deve di e è gli hanno i il in
        la le lo ma nel nella non per perché quando questo se si sono su sui sul sulla un una detto
        dicono revisori""",
    "Polish": """a aby ale bo co czy dla dlaczego do i jak jest kiedy na należy nie o od po przez
        przy są się tak te to tu w z za że mówią mówili recenzenci temat""",
    "Portuguese": """a ao aqui as com como da das de deve devemos do dos e é em essa esse isso mas
        na não no nos o os ou para pelo por porque qual quando que se sem sobre um uma disseram
        dizem revisores""",
    "Spanish": """a al aquí como con cuál cuando de debe debemos debo del el en es esta este esto
        hay la las lo los no o para pero por porque que se si sin sobre son su un una y dicen
        dijeron revisores""",
    "Swedish": """är att av de den det du en ett för från har här hur i inte jag kan man med men när
        och om på ska som till vad varför vi säger granskarna""",
    "Turkish": """ama bir bu burada çok da daha de değil gibi hakkında için ile mi mı mu nasıl ne
        neden şu ve veya yok dedi diyor""",
    "Vietnamese": """bị các cần cho có của đã để được gì khi không là một nào này nên những ở phải
        sao sẽ thế thì trong và vào về vì với nói""",
}
_OTHER_GRAMMAR = """
    а без бы в вы где да для до если же за зачем здесь и из или к как какие когда ли мы на надо не
    нет но нужно о об от по почему при про с так то у что чтобы это я можно стоит говорили говорят
    ревьюеры до є з і й коли чи чому що як кажуть
    αν από για γιατί δεν είναι ένα η θα και με μια μην να ο οι πρέπει που πώς σε στα στη στην στο τα
    τη την της τι τις το του τους των είπαν λένε σχετικά
"""
LATIN_LANGUAGES = frozenset(_LATIN_GRAMMAR)
_SCRIPTS = {"HANGUL": "Korean", "THAI": "Thai", "GREEK": "Greek", "HEBREW": "Hebrew"}
_KANA = re.compile(f"[{HIRAGANA}{KATAKANA}]")
_ONLY_CHINESE = frozenset("了吗嗎呢们們么麼这這说")


@cache
def grammar_terms(language: str) -> frozenset[str]:
    """Returns the terms of a language's grammar words."""
    return frozenset(bare_terms(_LATIN_GRAMMAR.get(language, _OTHER_GRAMMAR)))


def languages_of(terms: Iterable[str], fewest_signs: int = 2) -> frozenset[str]:
    """Returns the languages that a text with these terms may be in: none, if nothing shows."""
    distinct = set(terms)
    others = [term for term in distinct if not term.isascii() and _is_in_other_script(term)]
    scripts = Counter(map(_script_of, sorted(others)))
    english = len(distinct & STOP_TERMS)
    if scripts.total() > english:
        if "Japanese" in scripts:
            return frozenset(["Japanese"])
        script = scripts.most_common(1)[0][0]
        may_be_japanese = script == "Chinese" and _ONLY_CHINESE.isdisjoint(distinct)
        return frozenset([script, "Japanese"] if may_be_japanese else [script])
    signs = {name: len(distinct & grammar_terms(name)) for name in LATIN_LANGUAGES}
    most = max(signs.values())
    if most > english and most >= fewest_signs:
        return frozenset(name for name, count in signs.items() if count == most)
    return frozenset([ENGLISH] if english else [])


def is_foreign(languages: frozenset[str]) -> bool:
    """Returns whether a text that may be in these languages is known not to be English."""
    return bool(languages) and ENGLISH not in languages


def _is_in_other_script(term: str) -> bool:
    """Tells a word of another script from the μ of "μs", or a lone π."""
    is_symbol = term[0] < "\u0400" and (len(term) == 1 or term[1].isascii())
    return term[0] > "\u036f" and term[0].isalpha() and not is_symbol


def _script_of(term: str) -> str:
    if _KANA.match(term):
        return "Japanese"
    script = unicodedata.name(term[0], "CJK").split()[0]
    if script in ("CJK", "IDEOGRAPHIC"):
        return "Chinese"
    return _SCRIPTS.get(script, f"{script.title()} script")
