import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.text.segments import prose_of, split_segments
from tests.support import exported, fill, record, texts
from tests.support.mail_shapes import APP_FOOTERS, ATTRIBUTIONS, HEADER_BLOCKS, LOOKALIKES

REMARK = "The port has been configurable since 2021"
EARLIER = "Dial the gateway first.\n\nIt saves a round trip."
QUOTED = "> Dial the gateway first.\n>\n> It saves a round trip."


def own(body):
    return "\n\n".join(part.text for part in split_segments(body) if part.kind != "quote")


@pytest.mark.parametrize("introduction", ATTRIBUTIONS + HEADER_BLOCKS)
def test_the_earlier_mail_is_a_quotation(introduction):
    for history in (EARLIER, QUOTED):
        for gap in ("\n", "\n\n"):
            body = f"{REMARK}{gap}{introduction}\n\n{history}\n"
            assert own(body) == REMARK
            assert own(body.replace("\n", "\r\n")) == REMARK


@pytest.mark.parametrize("footer", APP_FOOTERS)
def test_a_mail_programs_footer_is_not_the_authors(footer):
    assert own(f"{REMARK}\n\n{footer}") == REMARK
    assert own(f"{REMARK}\n\n{footer}\n\n> {ATTRIBUTIONS[0]}\n>\n{QUOTED}") == REMARK
    assert own(f"{REMARK}\n\n{footer}\n{HEADER_BLOCKS[1]}\n\n{EARLIER}") == REMARK


@pytest.mark.parametrize("remark", LOOKALIKES)
def test_a_remark_that_looks_like_mail_stays_whole(remark):
    assert own(f"{REMARK}\n\n{remark}") == f"{REMARK}\n\n{remark}"


def test_answers_between_quotations_are_kept_and_the_signature_is_not():
    body = f"{ATTRIBUTIONS[0]}\n\n> One?\n\nYes.\n\n> Two?\n\nNo.\n\n-- \nAna Quell\nExample Ltd"
    assert own(body) == "Yes.\n\nNo."


def test_an_answer_right_under_an_attribution_is_kept():
    assert own(f"{ATTRIBUTIONS[0]}\n\n{REMARK}") == REMARK
    assert own(f"Well.\n\n{ATTRIBUTIONS[0]}\n\nFirst.\n\n> Two?\n\nNo.") == "Well.\n\nFirst.\n\nNo."
    assert own(f"{ATTRIBUTIONS[0]}\n> Two?\nNo.") == "No."


@pytest.mark.parametrize("wrapper", ["```\n{}\n```", "<details>\n\n{}\n\n</details>"])
def test_mail_shown_as_an_example_ends_with_its_block(wrapper):
    example = wrapper.format(f"{HEADER_BLOCKS[0]}\n\n{EARLIER}")
    assert (
        prose_of(split_segments(f"Try this.\n\n{example}\n\nIt fails.")) == "Try this.\n\nIt fails."
    )


def test_history_is_stored_but_neither_found_nor_shown(kb):
    body = f"Timeouts belong in the settings file.\n\n{HEADER_BLOCKS[3]}\n\n{EARLIER}"
    fill(kb, record(body))
    assert exported(kb)[0]["body"] == body
    assert texts(kb.ask("gateway")) == []
    assert texts(kb.ask("timeouts")) == ["Timeouts belong in the settings file."]


PIECES = [*ATTRIBUTIONS, *HEADER_BLOCKS, *APP_FOOTERS, QUOTED, "", "--", "```", ">", "-" * 9]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=12), max_size=12))
def test_the_parts_of_any_comment_hold_all_its_words_in_order(pieces):
    body = "\n".join(pieces)
    parts = split_segments(body)
    assert all(body[part.start : part.end] == part.text for part in parts)
    assert " ".join(part.text for part in parts).split() == body.split()
