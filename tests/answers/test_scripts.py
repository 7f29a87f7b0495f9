import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import Viewer
from bot.answers.query.unspaced import split_unspaced
from bot.text.segments import split_sentences
from bot.text.spans import one_line
from bot.text.terms import TOKEN, terms
from tests.support import fill, record, texts

JAPANESE = [
    "バッチの途中で失敗したら、トランザクションを巻き戻してください。",
    "このパッチは大きすぎるので、二つに分けましょう。",
    "retryPolicyの待ち時間は設定ファイルから読むべきです。",
    "サーバがクラッシュするので、鍵はログに出さないでください。",
]
OTHERS = [
    "金额不要用浮点数保存，会丢失精度。",
    "处理错误时请保留原始异常。",
    "비밀번호를 로그에 남기지 마세요.",
    "커넥션을 사용한 뒤에는 꼭 닫아 주세요.",
    "ควรปิดไฟล์ทุกครั้งหลังอ่านข้อมูลเสร็จ",
    "อย่าเก็บโทเค็นไว้ในคุกกี้",
    "Закрывайте соединение, иначе счётчик переполнится.",
    "Η σύνδεση πρέπει να κλείνει πάντα.",
    "Die Größe des Puffers muss vor dem Kopieren geprüft werden.",
    "Zawsze zamykaj połączenie z bazą.",
    "फ़ाइल को हमेशा बंद करें।",
]
ENGLISH = [
    "Close the socket when the handshake fails.",
    "The DER encoding of this signature is not checked.",
    "Please keep the retryPolicy out of the constructor.",
]
FOUND = [
    ("バッチ", JAPANESE[0]),
    ("ﾊﾟｯﾁ", JAPANESE[1]),
    ("トランザクションの扱いについてレビュアーは何と言っていましたか？", JAPANESE[0]),
    ("ｒｅｔｒｙＰｏｌｉｃｙの待ち時間", JAPANESE[2]),
    ("retry policy", JAPANESE[2]),
    ("サーバー", JAPANESE[3]),
    ("鍵について", JAPANESE[3]),
    ("评审对用浮点数表示金额有什么看法？", OTHERS[0]),
    ("错误处理", OTHERS[1]),
    ("비밀번호는 어떻게 다뤄야 하나요?", OTHERS[2]),
    (unicodedata.normalize("NFD", "커넥션"), OTHERS[3]),
    ("ผู้รีวิวพูดอะไรเกี่ยวกับการปิดไฟล์", OTHERS[4]),
    ("คุกกี้", OTHERS[5]),
    ("СЧЕТЧИК", OTHERS[6]),
    ("что говорили о закрытии соединений?", OTHERS[6]),
    ("ΣΥΝΔΕΣΗ", OTHERS[7]),
    ("GROSSE", OTHERS[8]),
    ("Groesse", OTHERS[8]),
    (unicodedata.normalize("NFD", "Was wurde über den Puffer gesagt?"), OTHERS[8]),
    ("polaczenie", OTHERS[9]),
    ('"zamykaj polaczenie"', OTHERS[9]),
    ("फ़ाइल", OTHERS[10]),
]


def wrongly_answered(kb):
    fill(kb, *map(record, JAPANESE + OTHERS))
    answers = {question: texts(kb.ask(question)) for question, _ in FOUND}
    return {
        question: answers[question] for question, text in FOUND if answers[question][:1] != [text]
    }


def test_words_of_any_script_are_found(kb):
    assert wrongly_answered(kb) == {}
    assert texts(kb.ask("バッチ")) == [JAPANESE[0]]
    assert texts(kb.ask("キャッシュ")) == []


def test_the_english_models_keep_a_match_in_another_language(model, kb):
    assert wrongly_answered(kb) == {}
    assert texts(kb.ask("คุกกี้")) == [OTHERS[5]]


def test_a_long_remark_is_cut_at_sentences_and_the_word_alone_is_highlighted(kb):
    filler = "ここは前の変更と同じ書き方になっています。" * 30
    fill(kb, record(f"{filler}設定は**必ず**https://example.org/docを見て決めます。{filler}"))
    answer = kb.ask("設定")
    text = answer.excerpts[0].text
    assert (text[:3], text[-1], len(text) < 400) == ("設定は", "。", True)
    spans = one_line(text, answer.highlights)
    assert [span.text for span in spans if span.is_highlighted] == ["設定"]
    assert [span.text for span in spans if span.is_italic] == ["必ず"]
    assert [span.url for span in spans if span.url] == ["https://example.org/doc"]


def test_a_sentence_ends_after_its_closing_bracket():
    assert split_sentences("「なぜ？」と聞いた。直した！") == ["「なぜ？」と聞いた。", "直した！"]


@pytest.mark.parametrize(
    ("history", "question", "language"),
    [
        (ENGLISH, "Wie sollen wir mit Zeitzonen umgehen?", "English"),
        (ENGLISH, "¿Qué dijeron sobre las zonas horarias?", "English"),
        (ENGLISH, "タイムゾーンの扱いは？", "English"),
        (ENGLISH, "retryPolicyの初期値は？", "English"),
        (JAPANESE, "time zones", "Japanese"),
        (JAPANESE, "时区应该怎么处理呢？", "Japanese"),
        (JAPANESE, "時差", None),
        (JAPANESE, "kubectl", None),
        (ENGLISH, "what did reviewers say about time zones?", None),
        (ENGLISH, "os path realpath", None),
        (ENGLISH, "die on error", None),
        (ENGLISH, "Schönhage multiplication in 5 μs", None),
    ],
)
def test_a_question_in_another_language_is_told_so(kb, history, question, language):
    fill(kb, *map(record, history))
    notice = kb.ask(question).notice or ""
    assert f"mostly in {language}" in notice if language else "language" not in notice


def test_a_hidden_project_is_no_dictionary_and_has_no_language(kb):
    questions = ["トランザクションログ", "соединений", "time zones"]

    def answers():
        fields = {"summary", "notice", "highlights"}
        return [kb.ask(each, viewer=Viewer()).model_dump(include=fields) for each in questions]

    fill(kb, *map(record, ENGLISH))
    before = answers()
    fill(kb, *(record(text, project="acme/vault") for text in JAPANESE * 9 + OTHERS))
    kb.restrict("acme/vault", ["C0SECRET1"])
    assert answers() == before


@given(st.text("あをカッーｶﾞ的库連한을กี้ a"), st.sets(st.integers(1, 4)))
def test_the_words_of_unspaced_text_are_parts_of_it(text, known_lengths):
    words = split_unspaced(text, lambda part: len(part) in known_lengths)
    assert all(word and word in text for word in words)


@given(st.text(st.sampled_from([*"aB1_'.?!#@*&+-=<>:/ \n"])))
def test_ascii_is_cut_alike_beside_other_scripts(text):
    assert f"{terms(text + ' ')} e".strip() == terms(f"{text} é")
    assert all(TOKEN.fullmatch(word) for word in ["Größe", "फ़ाइल", "กี้"])
