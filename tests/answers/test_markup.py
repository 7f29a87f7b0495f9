import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.answers import passages
from bot.answers.passages import select_passage
from bot.layout.markdown import markdown_quotation
from bot.text.segments import prose_of, split_segments
from bot.text.spans import blocks_of, one_line
from tests.support import fill, record, texts

OWN = "Close the cursor, or the pool runs dry."
QUOTED = "Why is it left open?"
LINK = "https://tool.example/r/7"


@pytest.mark.parametrize(
    "body",
    [
        f"> [!WARNING]\n> {OWN}",
        f"> {QUOTED}\n\n> [!tip]\r\n> {OWN}\r\n",
        f"> **Note**\n> {OWN}",
        f"> [!NOTE]\n> > {QUOTED}\n>\n> {OWN}",
        f"> > [!NOTE]\n> > {QUOTED}\n\n{OWN}",
        f">>> [!note]\n{OWN}\n>>>",
        f">>>\n{QUOTED}\n\n{QUOTED}\n>>>\n{OWN}",
        f">>> {QUOTED}\n>>>\n>>> {QUOTED}\n\n{OWN}",
        f"<details>{OWN}</details>",
        f"<DETAILS open>\n\n{OWN}\n\n```\n{QUOTED}\n```\n</DETAILS>",
        f"{OWN}\n<details><summary>Log</summary>\n\nERR! code=7 at /srv/app.js:12\n</details>",
        f"<details><summary>Bo:</summary><blockquote>{QUOTED}</blockquote></details>\n{OWN}",
        f"<!-- {QUOTED} -->{OWN}",
        f"*[`a.py` line 4]({LINK}) ([whole file]({LINK})):*\n\n{OWN}",
        f'{OWN}\n\n<sub>Sent with <a href="{LINK}">Lantern</a></sub>',
        f"{OWN}\n\n--\nWritten with Lantern, the editor for cursors",
        f"{OWN}\n\n_Posted on behalf of @bo. Lantern can be wrong._\n",
        f"Viewed 2 of 3 files.\n\n_2 open threads_\n\n{OWN}\n\n<!-- lantern -->",
    ],
)
def test_only_the_authors_own_words_are_indexed_and_shown(body):
    assert (prose_of(split_segments(body)), select_passage(body)) == (OWN, OWN)


@pytest.mark.parametrize(
    "body",
    [
        "Use a <table> here, and no <pre> at all.",
        "Wrap it in `<details>` and `</details>`.",
        f"_Please read [the guide]({LINK}) first._\n\nIt helps.",
        "Write:\n```\n> [!NOTE]\n<details>x</details>\n```",
    ],
)
def test_markup_that_is_spoken_of_stays(body):
    assert select_passage(body) == body


@pytest.mark.parametrize(
    "table",
    [
        "| Call | Limit |\n|:--|--:|\n| `ledger` | |\n| payout | 5 s |",
        "<table><tr><th>Call</th><th>Limit</th></tr>\n<tr><td>`ledger`</td><td></td></tr>\n\n"
        "    <tr><td>payout</td><td>5 s</td></tr></table>",
    ],
)
def test_a_table_is_found_and_shown_row_by_row(kb, table):
    fill(kb, record(table))
    excerpt = kb.ask("payout").excerpts[0]
    [block] = blocks_of(excerpt.text)
    assert "".join(span.text for span in block.spans) == "Call | Limit\nledger\npayout | 5 s"
    assert "> payout \\| 5 s" in markdown_quotation(excerpt)


def test_a_long_table_keeps_its_head_and_the_row_asked_for(kb):
    rows = [f"| service number {n} | {n} ms |" for n in range(99)]
    fill(kb, record("\n".join(["| Call | Limit |", "|-|-|", *rows, "| payout | 5 s |"])))
    [text] = texts(kb.ask("payout"))
    assert text.startswith("| Call | Limit |\n|-|-|\n")
    assert text.endswith("\n…\n| payout | 5 s |")


@pytest.mark.parametrize(
    ("link", "key"),
    [
        ("https://t.example/browse/{}?focus=1", "PAY-4821"),
        ("[this hole](https://t.example/cve/{})", "cve-2031-1234"),
        ('<a href="https://t.example/advisories/{}">that</a>', "GHSA-ab12-cd34-ef56"),
        ("<https://t.example/show_bug.cgi?id={}>", "580317"),
    ],
)
def test_a_key_in_a_link_is_found_and_its_neighbour_is_not(model, kb, link, key):
    wanted = f"Never retry a charge, as we saw in {link.format(key)}"
    fill(kb, record(wanted), record(wanted.replace(key, key[:-1] + "9")))
    assert texts(kb.ask(key))[0] == wanted
    assert key.isdigit() or texts(kb.ask(key)) == [wanted]


def test_a_link_is_highlighted_for_its_key():
    spans = one_line(
        "See [this](https://t.example/PAY-48) and [pay](https://t.example)", ["pay 48"]
    )
    assert [span.text for span in spans if span.is_highlighted] == ["this"]


NOTICES = [
    '* **#{n}** Work on part {word}\n\nThis stack is kept by <a href="https://s.example">Rung</a>.',
    "🚦 Added to the stack by @{word} at position {n}. It goes in once the checks pass.",
    "This pull request is number {n} in the stack of `{word}`, and lands after the others.",
    "<!-- rung -->\n### Stack report\n\nAll of {word} is up to date, thanks!",
    "### Activity\n\n* @{word} merged the stack at this pull request with [Rung](https://s.example)",
    "[Stack Review Agent] The stack of {word} may overflow, so consider a loop.",
    "The stack of {word} may overflow.\n\n_This comment was written by an AI._",
]
ADVICE = [
    "[nit] Never send a stack trace to the client.",
    "[Style Guide] We log the stack once, at the top.",
    "> [!WARNING]\n> Please keep the stack out of the reply. See [the guide](https://g.example).",
    "Reminder that a stack trace tells an attacker which libraries are in use, and so it always "
    "goes to the log and is left out of whatever the client gets back.",
    "Unwind the stack first, a lock may still be held.\n\nFeel free to disagree!",
    "Der stack gehört ins Protokoll und nie in die Antwort an den Client.",
]
PEOPLE = ["ana", "bo", "cy", "dee", "eli", "flo"]


@pytest.mark.parametrize("notice", NOTICES)
def test_a_tools_notice_is_no_remark_under_anybodys_name(kb, notice):
    fill(kb, *(record(notice.format(n=n, word=p), author=p) for n, p in enumerate(PEOPLE)))
    fill(kb, record(ADVICE[0]))
    assert texts(kb.ask("stack")) == [ADVICE[0]]


@pytest.mark.parametrize("advice", ADVICE)
def test_advice_stays_however_often_it_is_given(kb, advice):
    fill(kb, *(record(advice) for _ in range(12)))
    assert [excerpt.other_reviews for excerpt in kb.ask("stack").excerpts] == [11]


def test_words_in_a_tools_frame_stay(kb):
    frame = "<!-- lantern -->\n### Lantern review\n\n{}"
    fill(kb, *(record(frame.format(f"The cursor leaks, so close it in {p}.")) for p in PEOPLE))
    assert kb.ask("cursor").summary.startswith("6 remarks")


def test_another_projects_repeats_hide_nothing(kb):
    notice = NOTICES[2].format(n=1, word="main")
    fill(kb, record(notice), *(record(notice, project="acme/vault") for _ in range(9)))
    assert [excerpt.project for excerpt in kb.ask("stack").excerpts] == ["acme/api"]


PIECES = [
    *[
        "<details>",
        "</details>",
        "<summary>",
        "</summary>",
        "<table>",
        "</table>",
        "</td>",
        "</tr>",
    ],
    *[
        "<pre>",
        "<!--",
        "-->",
        "> ",
        ">>>",
        "[!NOTE]",
        "```",
        "| a |",
        "|-|",
        "\n",
        "\r",
        "    ",
        OWN,
    ],
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_segments_follow_each_other_within_the_body(body):
    places = [place for part in split_segments(body) for place in (part.start, part.end)]
    assert places == sorted(places)
    assert all(0 <= place <= len(body) for place in places)
    blocks_of(select_passage(body))


@pytest.mark.parametrize("wrapper", ["```\n{}\n```", ">>>\n{}\n>>>", "{}"])
def test_a_huge_comment_is_read_in_part_and_never_misquoted(kb, monkeypatch, wrapper):
    filler = "The value looks wrong to me.\n\n" * 1000
    other = wrapper.format(f"{filler}Leave the cursor open.\n\n{filler}")
    fill(kb, record(f"{other}\n\n{OWN}"))
    read = []
    monkeypatch.setattr(
        passages, "split_segments", lambda text: read.append(len(text)) or split_segments(text)
    )
    [text] = texts(kb.ask("pool"))
    assert OWN in text and "Leave" not in text
    assert wrapper != "{}" or max(read) <= 20_000
    assert wrapper == "{}" or "Leave" not in texts(kb.ask("cursor"))[0]
