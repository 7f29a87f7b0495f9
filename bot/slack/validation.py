"""Has Slack itself validate each kind of message that the bot sends. All the words are made up."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from slack_sdk.errors import SlackApiError

from bot.chat import buttons
from bot.chat.chat import Chat
from bot.chat.messages import ChatMessage, ChatPage
from bot.chat.tokens import PersonalTokens
from bot.errors import PrecedentError
from bot.logs import Progress
from bot.models import Comment, Viewer
from bot.precedent import Precedent
from bot.settings import Settings
from bot.slack.connect.client import FAILURES, Installation, cause_of
from bot.slack.manifest import COMMAND
from bot.slack.views import blocks, delivery
from bot.text.formatting import counted

_USER = "U0EXAMPLE"
_REVIEW = "https://example.org/shop/api/pull"
_LINE = "    response = session.get(invoice_url, headers=billing_headers)"
_RULE = "Please always set a **timeout** on outgoing requests, or a worker can hang."
_BODIES = [
    _RULE,
    _RULE,
    "A timeout needs a _unit_ in its `name`:\n\n- [seconds](https://example.org/units)\n- ~~ms~~",
    "> Why so long?\n\nKeep this timeout short:\n\n```python\nget(url, timeout=5)\n```",
    "1. Log each timeout.\n2. Retry only once.",
]
_OLD_RULE = "Please use single quotes."
_GUIDE = """# Timeouts of outgoing requests

Give all outgoing requests a `timeout`, as [the handbook](https://example.org/handbook) says.

# The linter

Run the **linter** before you push:

```sh
make lint
```
"""
_MESSAGES = {
    "an answer": "timeout",
    "a guide beside remarks": "outgoing requests timeout",
    "a guide alone": "linter",
    "old advice": "quotes",
    "no answer": "zeppelins",
    "a review's story": f"{_REVIEW}/1",
    "whom to ask": "who knows about timeouts",
    "recurring advice": "what do reviewers keep saying",
    "a check": f"--- a/pay.py\n+++ b/pay.py\n@@ -7 +7 @@\n-{_LINE}\n+{_LINE}  # again\n",
    "the marks": "what are the rules?",
    "the help": "help",
    "a token": "token",
}
_VERDICTS = ("invalid_blocks", "invalid_message", "invalid_view")


class _Quiet(Progress):
    def warn(self, message: str) -> None:
        """Drops the warning that the made-up comments are stored without a model."""


def check_messages(installation: Installation) -> str:
    """Raises PrecedentError if Slack refuses a kind of message. Nothing is posted."""
    payloads, refused = dict(_payloads()), []
    for kind, payload in payloads.items():
        try:
            installation.client.api_call("blocks.validate", data=payload)
        except FAILURES as error:
            if not isinstance(error, SlackApiError) or cause_of(error) not in _VERDICTS:
                return f"WARNING: Slack did not validate them ({cause_of(error)})."
            faults = error.response.get("errors") or [{}]
            refused.append(f"{kind} ({faults[0].get('pointer')}: {faults[0].get('message')})")
    if refused:
        raise PrecedentError(f"Slack refuses {'; '.join(refused)}. Please report this.")
    return f"Slack accepts {counted(len(payloads), 'kind')}"


def _payloads() -> Iterator[tuple[str, dict[str, str]]]:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(
            precedent_db=Path(folder, "example.db"),
            precedent_model="none",
            precedent_llm_url=None,
            precedent_maintainers=_USER,
            precedent_api_port=1,
        )
        with Precedent(create=True, settings=settings, progress=_Quiet()) as precedent:
            _fill(precedent, Path(folder, "CONTRIBUTING.md"))
            chat = Chat(precedent, command=COMMAND)
            for kind, page in _pages(chat, PersonalTokens(precedent)):
                yield (
                    kind,
                    {"blocks": json.dumps(delivery.body_of(blocks.page_post(page))["blocks"])},
                )
            home = delivery.view_of(blocks.home_post(chat.home(Viewer())))
            yield "App Home", {"view": json.dumps(home)}


def _pages(chat: Chat, tokens: PersonalTokens) -> Iterator[tuple[str, ChatPage]]:
    """Yields the page for each message, and for one click on each kind of button."""
    clicked = {buttons.MARK_OUTDATED, buttons.CLEAR_MARK}  # These would empty the later pages.
    for typed, text in _MESSAGES.items():
        waiting = [(typed, ChatMessage(text, _USER, typed, can_share=True))]
        for kind, message in waiting:
            page = tokens.reply(message) or chat.reply(message, Viewer())
            assert page
            yield kind, page
            for button in [*page.buttons, *page.thread_buttons.values()]:
                if button.action not in clicked:
                    clicked.add(button.action)
                    is_open = button.action in buttons.SHARING
                    click = replace(
                        message, text=button.value, button=button.action, is_open=is_open
                    )
                    waiting.append((f"the reply to the button {button.action}", click))


def _fill(precedent: Precedent, guide: Path) -> None:
    precedent.add(_comments())
    precedent.mark("1", "rule", by=_USER)
    precedent.mark(str(len(_BODIES)), "outdated", by=_USER)
    guide.write_text(_GUIDE)
    precedent.ingest(guide, project="shop/api", url=f"https://example.org/{guide.name}")


def _comments() -> Iterator[Comment]:
    for number, body in enumerate([*_BODIES, _OLD_RULE], 1):
        review = f"{_REVIEW}/{number}"
        remark = Comment(
            id=str(number),
            url=f"{review}#discussion_r{number}",
            body=body,
            author=f"reviewer{number}",
            created_at=datetime.now(UTC) - timedelta(days=2000 if body == _OLD_RULE else number),
            review_title="Fetch invoices",
            review_author="author",
            review_state="merged",
            path="pay.py",
            line=7,
            code=f"@@ -6,0 +7 @@\n+{_LINE}",
        )
        yield remark
        reply = {"id": f"{number}0", "url": f"{remark.url}0", "reply_to": remark.id}
        yield remark.model_copy(update=reply | {"author": "author", "body": "Done, thanks."})
