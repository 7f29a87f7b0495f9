"""Mail that has passed through a company's gateway. All of it is made up."""

import base64
import html
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.models import Comment
from bot.sources.files import read_files
from bot.sources.mail.wrapped_links import unwrap
from bot.sources.results import Unreadable
from tests.support.exports import CHANGE, REQUEST, apache_mail, gerrit_mail, gitlab_mail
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
from tests.support.mail_shapes import ATTRIBUTIONS

OPAQUE = "https://url.uk.m.mimecastprotect.com/s/AbCd?domain=example.org"
NOTE = f"{REQUEST}#note_1"
REPLY = f"{ATTRIBUTIONS[0]}\n{PATCH}\nWhy 80?"
# In no language, so that only its place can give it away.
BANNER = (
    "Vrel tosk imbarra dun quellow, ast nim parrow ekt lunda sevrin ot kalla mirn dovesk ul tam."
)


def results(mail):
    return list(read_files([Path(save(mail))]))


def read(mail, *names):
    found = results(mail)
    assert not [each for each in found if isinstance(each, Unreadable)]
    comments = [each for each in found if isinstance(each, Comment)]
    return [tuple(getattr(comment, name) for name in names) for comment in comments]


def bodies(mail):
    return [body for (body,) in read(mail, "body")]


def encoded(text):
    return base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")


def safe_link(url):
    return f"https://eur01.safelinks.protection.outlook.com/?url={quote(url, '')}&data=a%40b&x=0"


def proofpoint_2(url):
    inner = quote(url).replace("-", "%2D").replace("_", "%5F").replace("%", "-").replace("/", "_")
    return f"https://urldefense.proofpoint.com/v2/url?u={inner}&d=Dw&e="


def proofpoint_3(url):
    taken = "".join(sign for sign in url if sign in "#*%")
    inner = url.translate(dict.fromkeys(b"#%", "*"))
    return f"https://urldefense.com/v3/__{inner}__;{encoded(taken)}!!Ab!cd$"


GATEWAYS = [
    safe_link,
    proofpoint_2,
    proofpoint_3,
    lambda url: f"https://linkprotect.cudasvc.com/url?a={quote(url, '')}&c=E,1,x&typo=1",
    lambda url: f"https://secure-web.cisco.com/1AbC-d/{quote(url, '')}",
    lambda url: f"https://a.trendmicro.com:443/wis/clicktime/v1/query?url={quote(url, '')}&umid=1",
    lambda url: f"https://eu-west-1.protection.sophos.com?d=example.org&u={encoded(url)}&i=1",
    lambda url: f"https://protect.checkpoint.com/v2/___{url}___.YzJ1",
]


@given(st.lists(st.sampled_from(GATEWAYS), min_size=1, max_size=3, unique=True))
def test_a_link_comes_back_from_any_gateways(gateways):
    link = original = f"{PULL}?a=b%20c&d=e-f#discussion_r1"
    for wrap in gateways:
        link = wrap(link)
    assert unwrap(f"See ({link}), or {link}.") == f"See ({original}), or {original}."


def test_a_run_of_replaced_signs():
    link = f"https://urldefense.com/v3/__https://example.org/**Aa__;{encoded('é')}!!x$"
    assert unwrap(link) == "https://example.org/éa"


@pytest.mark.parametrize(
    "link", [f"https://example.org/login?url={quote(PULL, '')}", safe_link("javascript:x"), OPAQUE]
)
def test_other_links_stay_as_written(link):
    assert unwrap(link) == link


def test_links_are_restored_in_both_parts():
    place = html.escape(safe_link(f"{PULL}#discussion_r2"))
    page = f'<p>In <a title="x" href="{place}">a.py</a>:</p><pre>&gt; +x = 1\n</pre>'
    text = f"@ana commented on this pull request.\n\n> +x = 1\n\nSee {safe_link(LINK)}."
    assert read(notification(text, page=page), "body", "url", "path") == [
        (f"See {LINK}.", f"{PULL}#discussion_r2", "a.py")
    ]


def test_a_link_that_is_gone_comes_from_the_headers():
    mail = notification("Why?").partition(PULL)[0] + OPAQUE
    named = mail.replace("<1@example.org>", "<acme/api/pull/5/c7@github.example.org>")
    assert read(named, "url") == [(f"{PULL}#issuecomment-7",)]
    headers = (
        "<note_1@lab.example.org>\nX-GitLab-Project-Path: org/app\nX-GitLab-MergeRequest-IID: 4"
    )
    assert read(gitlab_mail("Why?", OPAQUE).replace("<1@example.org>", headers), "url") == [(NOTE,)]
    for lost in (mail, phabricator(section("Why?")).replace(LINK, OPAQUE)):
        assert "lost its review's link" in results(lost)[0].reason


@pytest.mark.parametrize(
    "mail",
    [
        notification("ana left a comment (acme/api#5)\n\nWhy 80?", "issuecomment"),
        notification("@ana approved this pull request.\n\nWhy 80?"),
        message(f"ana wrote:\n\nWhy 80?\n\n{PULL}", "[api] Count (PR #5)"),
        gitlab_mail(f"Ana Quell commented: {NOTE}\n\nWhy 80?", NOTE),
        gerrit_mail("Patch Set 2:\n\nWhy 80?"),
        apache_mail("commented on PR", f"{PULL}#issuecomment-1", "   Why 80?"),
        phabricator(section("Why 80?")),
    ],
    ids=range(7),
)
def test_a_forges_mail_is_the_same_between_any_banners(mail):
    stamped = mail.replace("\n\n", f"\n\n{BANNER}\n\n{BANNER}\n\n", 1) + f"\n{BANNER}\n"
    assert results(stamped) == results(mail)
    assert bodies(stamped) == ["Why 80?"]


def test_words_above_an_earlier_notification_are_no_banner():
    earlier = f"{ATTRIBUTIONS[0]}\n\n@ben approved this pull request.\n\nGood."
    assert bodies(notification(f"Why 80?\n\n{earlier}", "issuecomment")) == ["Why 80?"]
    text = "Rebase.\n\nMerge request !3 was merged today."
    assert bodies(gitlab_mail(text, NOTE)) == [text]


def test_an_internal_note_stays_out_below_a_banner():
    text = f"{BANNER}\n\n[Internal note]\n\nAna Quell commented: {NOTE}\n\nSecret"
    assert bodies(gitlab_mail(text, NOTE)) == []


@pytest.mark.parametrize(
    "banner",
    [
        f"On Mon Cy wrote: > diff\nZjQcmQRYFpfptBannerStart\n{BANNER}\n\nZjQcmQRYFpfptBannerEnd",
        f"[{BANNER}\nhttps://aka.ms/LearnAboutSenderIdentification ]",
        f"!{'-' * 30}|\n  This Message Is From a New Sender\n|{'-' * 30}!",
        "VORSICHT: Diese Mail kommt von außerhalb der Firma.",
        "[Courriel externe] Soyez prudent.",
        "【注意】社外からのメールです。",
        "[EXTERNAL] Think before you click.",
        "*** EXTERNAL SENDER ***",
        "WARNING: Unverified sender. Do not open attachments unless you expected them.",
        "This message came from outside Acme. Be careful with links and attachments.",
    ],
)
@pytest.mark.parametrize("reply", [REPLY, f"Why 80?\n\n{ATTRIBUTIONS[0]}\n{PATCH}"])
def test_a_banner_above_a_reply_is_known_by_its_form(banner, reply):
    assert bodies(message(f"{banner}\n\n{reply}")) == ["Why 80?"]


def test_a_banner_is_known_by_its_box():
    assert bodies(message(f"{'*' * 40}\n* {BANNER}\n{'*' * 40}\n\n{REPLY}")) == ["Why 80?"]
    page = f'<div id="pfptBannerab1">{BANNER}</div><p>Why?</p>'
    assert bodies(message(page, Content_Type="text/html")) == ["Why?"]
    page = f'<table><tr><td style="background:#ffeb9c"><b>{BANNER}</b></td></tr></table><p>Why?</p>'
    assert bodies(message(page, Content_Type="text/html")) == ["Why?"]
    parts = f"--b\n\n{BANNER}\n\n{REPLY}\n--b\nContent-Type: text/html\n\n{page}\n--b--"
    assert bodies(message(parts, Content_Type="multipart/alternative; boundary=b")) == ["Why 80?"]


def test_banners_are_known_from_other_peoples_mail_in_other_files():
    text = f"{BANNER}\n\n{REPLY}\n\n{BANNER[::-1]}"
    paths = [Path(save(message(text, sender=name), name)) for name in ("Ana", "Ben")]
    assert [comment.body for comment in read_files(paths)] == ["Why 80?"] * 2


@pytest.mark.parametrize(
    ("remark", "senders"),
    [(BANNER, ["Ana"] * 3), ("Please rebase this first.", ["Ana", "Ben", "Cy"])],
)
def test_what_reviewers_repeat_is_kept(remark, senders):
    mails = [message(f"{remark}\n\n{REPLY}", sender=name) for name in senders]
    assert bodies(mbox(*mails)) == [remark, "Why 80?"] * 3


@pytest.mark.parametrize(
    "text", [f"{BANNER}\n\n{ATTRIBUTIONS[0]}\n{PATCH}", f"Hi Cy,\n\n{PATCH}\n{BANNER}"]
)
def test_a_mails_only_words_are_kept_whoever_else_wrote_them(text):
    mails = [message(text, sender=name) for name in "AB"]
    assert bodies(mbox(*mails)) == [BANNER] * 2


@pytest.mark.parametrize(
    "remark",
    [
        "NOTE: I have only compiled this.",
        "NOTE: do not open the message queue twice.",
        "WARNING: send_mail() trusts an external address.",
        "CAUTION: This email originated from outside, so never click links in it.",
    ],
)
def test_a_remark_like_a_banner_is_kept(remark):
    assert bodies(message(f"{PATCH}\n{remark}")) == [remark]
    assert bodies(notification(remark, "issuecomment")) == [remark]
    twice = f"{remark}\n\n{remark}"
    assert bodies(notification(f"@ana approved this pull request.\n\n{twice}")) == [twice]
    if "email" not in remark:
        assert bodies(message(f"{remark}\n\n{REPLY}")) == [remark, "Why 80?"]


def test_a_notice_right_below_a_remark():
    notice = "NOTICE: This email is confidential, and for the intended recipient alone."
    assert bodies(message(f"{REPLY}\n{notice}")) == ["Why 80?"]


def as_html(page, subject, **headers):
    page = f"<table><tr><td>{BANNER}</td></tr></table>{page}<p>{BANNER}</p>"
    return message(page, subject, Content_Type="text/html", **headers)


def test_githubs_html_alone():
    page = (
        '<p><img src="https://example.org/ana.png"><b>@ana</b> commented on this pull request.</p>'
        "<p>Close.</p><hr>"
        f'<p>In <a href="{PULL}#discussion_r2">a.py</a>:</p><pre>&gt; +x = 1\n \n+  y = 2\n</pre>'
        "<ul><li>Use <code>n</code></li></ul><pre><code>if n:\n    go()\n</code></pre><hr>"
        f'<p>On <a href="{PULL}#discussion_r3">b.py</a>:</p><p>Move it.</p>'
        f'<p>&mdash;<br>Reply to this email directly, <a href="{PULL}#pullrequestreview-1">view it'
        ' on GitHub</a>, or <a href="https://example.org/off">unsubscribe</a>.</p>'
    )
    remark = "- Use `n`\n\n```\nif n:\n    go()\n```"
    assert read(as_html(page, "Re: [acme/api] Count (PR #5)"), "body", "path", "code", "url") == [
        ("Close.", None, None, f"{PULL}#pullrequestreview-1"),
        (remark, "a.py", "+x = 1\n\n+  y = 2", f"{PULL}#discussion_r2"),
        ("Move it.", "b.py", None, f"{PULL}#discussion_r3"),
    ]


def test_gitlabs_html_alone():
    page = (
        '<p><a href="https://lab.example.org/ana">Ana Quell</a>\ncommented on a discussion\non '
        f'<a href="{NOTE}">a.py</a>:</p><table><tr><td>3</td><td class="line_content">+x = 1</td>'
        "</tr></table><div><p>Name it.</p></div><p>&mdash;\n<br>\nReply to this email directly or "
        f'<a href="{NOTE}">view it on GitLab</a>.<br>You\'re receiving this email because</p>'
    )
    assert read(as_html(page, "Re: app | Tidy (!4)"), "body", "path", "code", "url") == [
        ("Name it.", "a.py", "+x = 1", NOTE)
    ]
    assert bodies(as_html(f"<p><b>Internal note</b></p>{page}", "Re: app | Tidy (!4)")) == []


def test_phabricators_html_alone():
    page = (
        f'<table><tr><td>ana added a comment.</td><td><a href="{LINK}">View Revision</a></td></tr>'
        "</table><p>Close.</p><div><strong>INLINE COMMENTS</strong><div><div><div>"
        f'<a href="{LINK}#inline-2">View Inline</a><span>a.py:3</span></div><div>+x = 1</div></div>'
        "<p>Name it.</p></div></div><div><strong>REVISION DETAIL</strong>"
        f'<div><a href="{LINK}">{LINK}</a></div></div>'
    )
    mail = as_html(page, "[Differential] D7: Count", X_Phabricator_Sent_This_Message="Yes")
    assert read(mail, "body", "path", "code", "url") == [
        ("Close.", None, None, LINK),
        ("Name it.", "a.py", "+x = 1", f"{LINK}#inline-2"),
    ]


def test_gerrits_html_alone_is_refused():
    headers = {"X_Gerrit_MessageType": "comment", "X_Gerrit_ChangeURL": CHANGE}
    (problem,) = results(as_html("<p>Why?</p>", "Change in tools/build", **headers))
    assert "without its text part" in problem.reason
