import gzip
import html
import itertools
import re
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot import Precedent
from bot.models import Comment
from bot.sources.files import read_files
from bot.sources.results import Unreadable
from tests.support import exported
from tests.support.mail import (
    LINK,
    PATCH,
    PULL,
    mbox,
    message,
    notification,
    phabricator,
    save,
    section,
)
from tests.support.mail_shapes import APP_FOOTERS, ATTRIBUTIONS, HEADER_BLOCKS, LOOKALIKES


def comments(text):
    found = list(read_files([Path(save(text))]))
    assert not [each for each in found if isinstance(each, Unreadable)]
    return [each for each in found if isinstance(each, Comment)]


def said(text):
    return [(comment.author, comment.body) for comment in comments(text)]


def test_an_inline_comment_has_its_place_and_its_history_goes_to_its_speakers():
    history = "ben wrote:\n> cy wrote:\n> > Why signed?\n> It can go below zero.\nThen say so."
    first, second, own = comments(phabricator(section(history)))
    assert [(c.author, c.body, c.quoted) for c in (first, second, own)] == [
        ("cy", "Why signed?", True),
        ("ben", "It can go below zero.", True),
        ("ana", "Then say so.", False),
    ]
    assert (own.path, own.line, own.code, own.url) == ("lib/a.cpp", 12, "+int total;", LINK)
    assert (own.project, own.review, own.review_title) == (
        "reviews.example.org",
        "D7",
        "Count things",
    )
    assert (own.reply_to, own.author_name, second.created_at) == (
        second.derived_id(),
        "Ana Quell",
        None,
    )


def test_a_new_revision_is_a_description_and_no_comment(kb):
    created = message(
        f"ben created this revision.\n\nCounts them.\n\n{LINK}", "[PATCH] D7: Count things"
    )
    kb.ingest(save(mbox(phabricator(section("Name it.")), created)))
    (comment,) = exported(kb)
    assert (comment["review_author"], comment["review_description"]) == ("ben", "Counts them.")


def test_stock_phabricator_inlines():
    body = (
        "ana added inline comments.\n\nINLINE COMMENTS\n\n> a.py:3\n> +x = 1\n\nName it.\n\n"
        f"> ben wrote in a.py:9\n> Is it locked?\n\nIt is.\n\nREVISION DETAIL\n  {LINK}\n\nTo: ben"
    )
    found = [
        (c.author, c.line, c.body) for c in comments(message(body, "[Differential] D7: Count"))
    ]
    assert found == [("ana", 3, "Name it."), ("ben", 9, "Is it locked?"), ("ana", 9, "It is.")]


def test_relayed_pull_request_mail():
    link = "https://github.example.org/acme/api/pull/5"
    body = f"{'=' * 16}\n@@ -1 +1 @@\n+x = 1\n{'-' * 16}\nana wrote:\n\nName it.\n\n{link}"
    (comment,) = comments(message(body, "[api] Count (PR #5)"))
    assert (comment.project, comment.review, comment.body) == ("acme/api", "#5", "Name it.")
    assert said(message(f"https://github.example.org/ana closed {link}", "Count (PR #5)")) == []


def test_a_github_notification_parts_hunks_from_quotations():
    link = "https://github.example.org/acme/api/pull/5#pullrequestreview-1"
    body = (
        "@ana commented on this pull request.\n\n> @@ -1 +1 @@\n+x = 1\n\n> a rule\n\nName it.\n\n"
        f"-- \nReply to this email directly or view it on GitHub:\n{link}"
    )
    (comment,) = comments(message(body, "Re: [acme/api] Count (PR #5)"))
    assert (comment.code, comment.body) == ("@@ -1 +1 @@\n+x = 1", "> a rule\n\nName it.")


@pytest.mark.parametrize(
    "ending",
    [
        "Thanks,\nAna",
        "Best regards,\nAna Quell\nExample Ltd",
        "-ana",
        "AQ",
        "Reviewed-by: Ana Quell <ana@example.org>",
        "-- \nAna, who has a long signature with many words in it",
        "-----Original Message-----\nFrom: Ben\nSent: Monday\n\nThe description.",
        "This mail is for the intended recipient only.",
        f"{'-' * 78}\nBuy our product today\n{'_' * 40}\nnet-dev mailing list\nnet@example.org",
    ],
)
def test_greeting_and_sign_off_are_no_remark(ending):
    body = f"Hi Ben,\n\nOn Monday 1 April, Ben Ode wrote:\n{PATCH}\nWhy 80?\n\n{ending}"
    (comment,) = comments(message(body))
    assert (comment.body, comment.path, comment.url) == (
        "Why 80?",
        "net/dial.c",
        "mid:1@example.org",
    )


@pytest.mark.parametrize(
    "attribution",
    [
        "On Mon, Apr 1, 2024 at 9:00 AM Cy Dorn <\ncy@example.org> wrote:",
        "On Mon, 01 Apr 2024 09:00:00 +0100, Cy Dorn wrote:",
        "----- On Apr 1, 2024, at 9:00 AM, Cy Dorn cy@example.org wrote:",
        "Am Mo., 1. Apr. 2024 um 09:00 Uhr schrieb Cy Dorn <cy@example.org>:",
        "Le 01/04/2024 à 09:00, Cy Dorn a écrit :",
        "在 2024/4/1 09:00, Cy Dorn 写道:",
        "Cy Dorn <cy@example.org> writes:",
        "Quoting Cy Dorn (2024-04-01 09:00:00)",
        "From: Cy Dorn <cy@example.org>\nDate: Mon, 1 Apr 2024\n",
    ],
)
def test_a_quoted_remark_belongs_to_whoever_is_named(attribution):
    deeper = "".join(f">{line}\n" for line in PATCH.splitlines())
    body = f"{attribution}\n{deeper}>\n> Why 80?\n\nIt is the default."
    assert said(message(body)) == [("Cy Dorn", "Why 80?"), ("Ana Quell", "It is the default.")]


def test_patches_and_other_talk_hold_no_comment(run):
    patch = message(
        "Dial out.\n\n---\ndiff --git a/a b/a\n+x", "[PATCH] net: dial out", In_Reply_To="<0@x>"
    )
    result = run("ingest", save(mbox(patch, message("> Lunch?\n\nYes.", "Re: lunch"))))
    assert result.status == 0
    assert "0 new" in result.out
    assert result.out.count("Held no review comment: 1") == 2


CLEAN = phabricator(section("From here on it’s naïve."))
SAVED = "[PATCH] D7: Count things\n\n[Ana Quell via Phabricator]\n\n" + CLEAN.partition("\n\n")[2]


@pytest.mark.parametrize("text", [CLEAN, mbox(CLEAN), SAVED])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "  \n").replace("\n  \n", "\n\n", 1).encode(),
        lambda text: f"\nReview mail of April\n\n{text}\n\n".encode(),
        lambda text: gzip.compress(text.rstrip().encode()),
    ],
)
def test_mail_as_people_save_it(text, saved):
    assert said(saved(text)) == [("ana", "From here on it’s naïve.")]


def test_a_maildir_is_read_without_its_unfinished_mail(kb):
    for folder in ("cur", "new", "tmp"):
        Path("box", folder).mkdir(parents=True)
        save(phabricator(section(f"In {folder}")), f"box/{folder}/1:2,S")
    save("3 V1", "box/dovecot-uidlist")
    assert kb.ingest("box").unreadable == 0
    assert [comment["body"] for comment in exported(kb)] == ["In cur", "In new"]


def test_a_remark_met_several_times_is_stored_once_in_any_order():
    words = "The port should come from the configuration file.\n\nAnd it needs a default."
    deeper = "".join(f">{line}\n" for line in PATCH.splitlines())
    copies = [
        message(f"{PATCH}\n{words}", List_Id="<net.example.org>"),
        message(
            f"{PATCH}\n{words}", "Re: [arm-dev] [PATCH] net: dial out", List_Id="<arm.example.org>"
        ),
        message(
            f"Quell, Ana wrote:\n{deeper}> The port should come\n> from the\n\nOK then.",
            sender="Ben",
            number=2,
        ),
        message(
            f"ana.quell@example.org wrote:\n{deeper}> And it needs a default.\n\nWhich?",
            sender="Cy",
            number=3,
        ),
    ]
    for number, order in enumerate(itertools.permutations(copies)):
        with Precedent(f"{number}.db", create=True) as kb:
            kb.ingest(save(mbox(*order)))
            stored = {comment["body"]: comment for comment in exported(kb)}
            assert stored.keys() == {words, "OK then.", "Which?"}
            assert not stored[words]["quoted"]
            assert stored["Which?"]["reply_to"] == stored[words]["id"]


def test_one_odd_message_costs_only_itself(kb):
    too_deep = message("> " * 150 + "deep")
    nested = message("<blockquote>" * 3000 + "x", Content_Type="text/html")
    report = kb.ingest(save(mbox(too_deep, nested, CLEAN)))
    assert (report.unreadable, report.outcomes["new"]) == (2, 1)
    assert "message 1: has quotations over 100 deep" in report.first_problem


PIECES = [
    *section("x").split("\n"), *PATCH.split("\n"), LINK, "ana added a comment.", "ben wrote:", ">",
    "> > a", "INLINE COMMENTS", "> a.py:3", "  a.py:3 x", "REVISION DETAIL", "Files:", "-- ", "",
    "From: a", "Sent: b", "@a commented on this pull request.", "https://h/a/b/pull/1",
    "Reply to this email directly or view it on GitHub:", "On a/b:", "https://h/a commented:",
]  # fmt: skip


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=12), max_size=25), st.text(max_size=30))
def test_any_mail_is_read_or_refused_and_no_word_is_invented(lines, subject):
    body = "\n".join(lines)
    for found in read_files(
        [Path(save(message(body, f"Re: [PATCH] {' '.join(subject.split())}")))]
    ):
        if isinstance(found, Comment):
            assert found.body.strip()
            assert all(word in body for word in found.body.split())


SENTENCES = st.builds(
    lambda first, others: " ".join([first, *others]) + ".",
    st.text(string.ascii_lowercase, min_size=4, max_size=8),
    st.lists(st.text(string.ascii_lowercase, min_size=2, max_size=8), min_size=5, max_size=9),
)


@given(st.lists(SENTENCES, min_size=1, max_size=6))
def test_every_depth_of_history_goes_to_its_own_speaker(remarks):
    text = remarks[0]
    for number, remark in enumerate(remarks[1:]):
        text = f"p{number} wrote:\n" + "".join(f"> {line}\n" for line in text.split("\n")) + remark
    speakers = [*(f"p{number}" for number in range(len(remarks) - 1)), "ana"]
    assert said(phabricator(section(text))) == list(zip(speakers, remarks, strict=True))


def test_a_ruler_with_much_text_under_it_is_no_list_footer():
    remark = "\n".join(["Mail them:", "_" * 30, *["someone@example.org " * 4 + "and so on"] * 12])
    assert said(phabricator(section(remark))) == [("ana", remark)]


@pytest.mark.parametrize("introduction", ATTRIBUTIONS + HEADER_BLOCKS)
@pytest.mark.parametrize("history", ["Dial out.\n\nIt is faster.", "> Dial out."])
def test_the_earlier_mail_below_a_reply_is_not_the_senders(introduction, history):
    body = f"Why 80?\n\n{introduction}\n\n{history}"
    assert said(message(body)) == [("Ana Quell", "Why 80?")]
    (comment,) = comments(
        notification(f"ana left a comment (acme/api#5)\n\n{body}", "issuecomment")
    )
    assert comment.body == "Why 80?"


@pytest.mark.parametrize("introduction", ATTRIBUTIONS + HEADER_BLOCKS)
def test_the_speaker_is_found_in_any_language(introduction):
    deeper = "".join(f">{line}\n" for line in PATCH.splitlines())
    body = f"{introduction}\n\n{deeper}>\n> Why 80?\n\nIt is the default."
    assert said(message(body)) == [("Cy Dorn", "Why 80?"), ("Ana Quell", "It is the default.")]


def test_unmarked_history_inside_a_quotation_is_not_the_quoted_persons():
    earlier = f"Why 80?\n\n{HEADER_BLOCKS[3]}\n\nDial out."
    quoted = "".join(f"> {line}\n" for line in earlier.split("\n"))
    deeper = "".join(f">{line}\n" for line in PATCH.splitlines())
    body = f"Ben Ode wrote:\n{deeper}{quoted}\nIt is the default."
    assert said(message(body)) == [("Ben Ode", "Why 80?"), ("Ana Quell", "It is the default.")]


@pytest.mark.parametrize("remark", LOOKALIKES)
def test_a_remark_that_looks_like_small_print_or_history_is_kept(remark):
    assert said(message(f"{PATCH}\nHm.\n\n{remark}")) == [("Ana Quell", f"Hm.\n\n{remark}")]


@pytest.mark.parametrize(
    "ending",
    [
        *APP_FOOTERS,
        "This message and its attachments are confidential. If you are not the intended\n"
        "recipient, please notify the sender.",
        "CAUTION: This email originated from outside. Do not click links.",
        "Diese E-Mail ist vertraulich. Wenn Sie nicht der Adressat sind, informieren Sie den\n"
        "Absender.",
    ],
)
def test_small_print_and_advertisements_are_dropped(ending):
    assert said(message(f"{PATCH}\nWhy 80?\n\n{ending}")) == [("Ana Quell", "Why 80?")]


HUNKS = [
    " import os\n \n-def dial():\n+def dial(port):",
    "+PORTS = {}\n \n def find(name):\n+    return PORTS[name]",
    " \n \n+port = 80\n ",
    "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b",
]
REMARKS = [
    "Name it.",
    "- it is never closed\n- it has no name",
    "+1\n\nAnd name it.",
    "> +port = 80\n\nThat line again.",
    "Two things:\n\n- one\n\n- two",
]


@pytest.mark.parametrize("remark", REMARKS)
@pytest.mark.parametrize("has_html", [True, False])
@pytest.mark.parametrize("is_trimmed", [True, False])
def test_every_hunk_ends_where_its_remark_begins(remark, has_html, is_trimmed):
    text = "@ana commented on this pull request.\n\nIn general, fine.\n\n"
    page = ""
    for number, hunk in enumerate(HUNKS):
        text += f"> {hunk}\n\n{remark}\n\n"
        page += f'<p>In <a href="{PULL}?email_token=T#discussion_r{number}">{number}.py</a>:</p>\n'
        page += f"<pre>&gt; {html.escape(hunk)}\n</pre>\n"
    mail = notification(text, page=page if has_html else "")
    if is_trimmed:
        mail = re.sub(r"(?m) +$", "", mail)
    general, *inlines = comments(mail)
    assert (general.body, general.url) == ("In general, fine.", f"{PULL}#pullrequestreview-1")
    assert [comment.body for comment in inlines] == [remark] * len(HUNKS)
    assert [comment.code.split() for comment in inlines] == [hunk.split() for hunk in HUNKS]
    if has_html:
        assert (inlines[2].path, inlines[2].url) == ("2.py", f"{PULL}#discussion_r2")


@pytest.mark.parametrize("prefix", ["> ", ""])
def test_a_comment_that_quotes_the_opening_mail_is_no_description(prefix):
    opening = [
        "Counts things.",
        "You can view, comment on, or merge this pull request online at:",
        "Reply to this email directly or view it on GitHub:",
        PULL,
    ]
    history = "\n".join(prefix + line for line in opening)
    (comment,) = comments(notification(f"Why?\n\n{ATTRIBUTIONS[0]}\n\n{history}", "issuecomment"))
    assert (comment.body, comment.review_description) == ("Why?", None)
    assert comment.url == f"{PULL}#issuecomment-1"


@pytest.mark.parametrize("body", [f"{PATCH}\nWhy 80?", "<div>Why 80?</div>"])
def test_a_copy_that_says_multipart_and_holds_one_text(body):
    mail = message(body, Content_Type='multipart/alternative; boundary="gone"')
    assert said(mail) == [("Ana Quell", "Why 80?")]


@pytest.mark.parametrize("opening", ["ana wrote:", "https://github.example.org/ana commented:"])
def test_headers_that_a_relay_spilled_into_the_body(opening):
    spilled = (
        "Zo =?utf-8?q?=C3=AB?= <zo@example.org>,\n\nZoë <zo at example.org>\n"
        "Message-ID:\nIn-Reply-To: <5@example.org>\n\n"
    )
    mail = message(f"{spilled}\n{opening}\n\nName it.\n\n{PULL}", "Count (PR #5)")
    assert said(mail) == [("ana", "Name it.")]
