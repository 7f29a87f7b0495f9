"""Finds the passwords, tokens and keys in a text.

A secret is known by its own shape, as a service's token is, or by what stands before it, as the
value of `password =` is. Every pattern takes linear time.
"""

import re
import string
from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal

_Range = tuple[int, int]


def find_secrets(text: str) -> list[_Range]:
    """Returns where each secret starts and ends, in order. They may overlap."""
    lower = text.replace("İ", "I").lower()  # Any other letter keeps its length.
    by_shape = [*_tokens(text), *_private_keys(text)]
    return sorted([*by_shape, *_assigned(text, lower), *_in_known_places(text, lower)])


# Telling a secret from what looks like one.

_PLACEHOLDER = re.compile(
    r"""
    ^(?: [\W_]*$ | [<{\[(] | [~.]*/[a-z]+/ | \w+://                   # Brackets, a path, a link.
       | [$%@](?:[a-z_]+|[A-Z_\d]+|[a-z]+[A-Z][A-Za-z]+)%?$ | \$env:  # A variable.
       | \+[A-Za-z_.]+(?:[+()\s;,]|$)                                 # One joined to a string.
       | \$(?:\d\w?|argon2\w+)\$ | pbkdf2_sha | sha\d+[:$] )          # A password's hash.
    | [$#%]\{ | [$%]\( | \{[\w.]*\} | \{\{ | %[sv]\b | <[\w -]+> | \[secret\]
    | \*\*\* | \.\.\. | … | xxxxx | XXXXX | 0{16} | EXAMPLE
    | (?i: change[_-]?(?:me|this|it) | replace[_-]?(?:me|this|with) | placeholder | redacted )
    | (?<![A-Za-z\d]) (?i:xxx+|your|example|dummy|fake|sample|mock) (?![a-z\d]|(?<=[A-Z])[A-Z])
    """,
    re.VERBOSE,
)
_SAMPLE = re.compile(
    r"(?:(?:my|your|some|the|a|new|old|wrong|invalid|valid|bad|super|top|db|api|access|auth|user"
    r"|test(?:ing)?|pass(?:word|wd|phrase)?|pwd?|secret|token|key|value|here|foo|bar|baz|abc|xyz"
    r"|none|null|nil|true|false|yes|no|undefined|empty|string|str|bytes|text|boolean|required"
    r"|optional|hidden|masked|todo|unused|default|x-oauth-basic|hashed|[bs]crypt|argon2(?:id)?|pbkdf2"
    r"|sha\d{1,3}|md5|base64|utf8)[ _-]?){1,5}\d?|0+|12345?6?|0x[\da-f]{1,8}|\d{4}-\d\d-\d\d",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_NAME_PART = r"(?:[a-z]{1,15}+(?:\d{1,3}+[a-z]{0,3}+\d?+)?+|\d{1,2}+)"
_UPPER_NAME_PART = _NAME_PART.replace("a-z", "A-Z")
_NAME = re.compile(
    rf"_*{_NAME_PART}(?:[_.:/-]+{_NAME_PART})+_*|_*{_UPPER_NAME_PART}(?:_+{_UPPER_NAME_PART})+_*"
)
_HEX = re.compile(r"(?:0x)?[\da-fA-F]+")
_TEST_VECTOR = re.compile(r"(..?)\1{5}|01020304|^(?:0x)?0123456789|(?i:deadbeef)")
_JUDGED_CHARACTERS = 120


def _is_placeholder(value: str) -> bool:
    value = value[:_JUDGED_CHARACTERS]
    return bool(_PLACEHOLDER.search(value) or _SAMPLE.fullmatch(value))


def _is_random(value: str) -> bool:
    """Tells generated text, which changes between cases and digits far more often than names."""
    words = _WORD.findall(value)
    return len(value) >= 16 and sum(map(len, words)) < 3 * len(words) and not _NAME.fullmatch(value)


def _is_key(value: str) -> bool:
    """Tells whether a service could have issued the value."""
    if len(value) < 8 or " " in value or _NAME.fullmatch(value) or not value.isascii():
        return False
    if _HEX.fullmatch(value):
        return len(value) >= 16 and not _TEST_VECTOR.search(value)
    return _is_random(value) or bool(re.search(r"\d\D+\d|\d{3}", value))


def _is_no_word(value: str) -> bool:
    return not (_NAME.fullmatch(value) or re.fullmatch(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}", value))


# Secrets with a shape of their own.

_TOKEN_SHAPES = [
    r"prc_[\w-]{20,}",  # Precedent
    r"gh[pousr]_[A-Za-z\d]{20,}|github_pat_\w{22,}",
    r"gl(?:pat|dt|rt|ptt|cbt|ft|imt|oas|soat|ffct|agent)-[\w-]{20,}(?:\.\w\w\.\w{9})?",  # GitLab
    r"GR1348941[\w-]{20,}",  # GitLab's runners
    r"AT(?:ATT|CTT|BB)[\w=-]{28,}|BBDC-[\w+/]{32,}",  # Atlassian
    r"(?:api|cli)-(?=[a-z]{0,27}\d)[a-z2-7]{28}(?![\w-])",  # Phabricator
    r"(?:xoxe\.)?(?:xox[a-z]|xapp)-\d[\w%-]{14,}",  # Slack
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}(?![A-Za-z\d])|ABSK[\w+/=]{100,}",  # AWS
    r"AIza[\w-]{35,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{30,}[\w-]|1//0[\w-]{40,}",  # Google
    r"[\w~.]{3}\dQ~[\w~.-]{31,34}|[A-Za-z\d]{52}JQQJ9[A-Za-z\d]{27,}",  # Azure
    r"LTAI[A-Za-z\d]{16,20}(?![A-Za-z\d])",  # Alibaba
    r"do[opr]_v1_[a-f\d]{64}|HRKU-[\w-]{36,}|fo1_[\w-]{43}",  # DigitalOcean, Heroku, Fly
    r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}|sk-[A-Za-z\d]{20,}",  # Anthropic, OpenAI
    r"(?:hf|gsk|r8|npm)_[A-Za-z\d]{30,}",  # Hugging Face, Groq, Replicate, npm
    r"(?:xai|pplx)-[A-Za-z\d]{40,}|nvapi-[\w-]{40,}|lsv2_(?:pt|sk)_\w{32,}",
    r"[sr]k_(?:live|test|prod)_[A-Za-z\d]{16,}|whsec_[\w+/=]{24,}",  # Stripe
    r"sq0(?:atp|csp)-[\w-]{22,}|shp(?:at|ca|pa|ss)_[a-fA-F\d]{32}",  # Square, Shopify
    r"SG\.[\w-]{20,24}\.[\w-]{39,}|xkeysib-[\w-]{64,}",  # SendGrid, Brevo
    r"SK[a-f\d]{32}\b|key-[a-f\d]{32}\b|[a-f\d]{32}-us\d\d?\b",  # Twilio, Mailgun, Mailchimp
    r"pypi-AgE[\w-]{50,}|rubygems_[a-f\d]{48}|oy2[a-z\d]{43}\b|CLOJARS_[a-z\d]{60}",
    r"dckr_[po]at_[\w-]{27,}|AKCp[A-Za-z\d]{69}|cmVmdGtu[A-Za-z\d]{56}",  # Docker, Artifactory
    r"hv[sbr]\.[\w-]{24,}|[A-Za-z\d]{14}\.atlasv1\.[\w=-]{60,}",  # Vault, Terraform
    r"dp\.(?:pt|st|sa|ct)\.[\w.-]{40,}|ops_eyJ[\w+/=-]{100,}",  # Doppler, 1Password
    r"glsa_\w{41}|glc_[\w+/=]{32,}|sntry[su]_[\w+/=]{60,}|NRAK-[A-Z\d]{27}",  # Monitoring
    r"(?:sq[upa]|bkua|sbp|pul)[_-][a-f\d]{40}|CCIPAT_\w{40,}",  # Sonar, Buildkite, Supabase, Pulumi
    r"dapi[a-f\d]{32}|pscale_(?:tkn|pw|oauth)_[\w-]{32,}|sb_secret_[\w-]{20,}",  # Databases
    r"(?:lin_api|ntn|secret)_[A-Za-z\d]{40,}|figd_[\w-]{40,}",  # Linear, Notion, Figma
    r"PMAK-[a-f\d-]{59}|pat[A-Za-z\d]{14}\.[a-f\d]{64}|tskey-[\w-]{24,}",  # Postman, Airtable
    r"\d{8,10}:AA[\w-]{33}|[MN][A-Za-z\d]{23,25}\.[\w-]{6}\.[\w-]{27,}",  # Telegram, Discord
    r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{2,}+(?:\.[\w-]+){1,3}",  # A JSON Web Token
    r"AGE-SECRET-KEY-1[A-Z\d]{58}",
    r"LS0tLS1CRUdJTiB(?:SU0EgUFJJ|QUklWQVRF|FQyBQUklW|PUEVOU1NI)[\w+/=]+",  # A PEM key in Base64
]
_TOKEN_START = r"(?:(?<![A-Za-z\d])|(?<=\\[nrt])|(?<=%[23][\dA-F]))"
# Trying every shape at every place is slow, so only long runs of tokens' characters are read.
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-.~+/=:%").encode()
_AS_RUNS = bytes(ord("a" if code in _TOKEN_CHARACTERS else " ") for code in range(256))
_LONG_RUN = re.compile(b"a" * 20 + b"+")

_KEY_EDGE = re.compile(
    r"--- ?(?:BEGIN|(?P<end>END)) [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)? ?-+|Private-Lines: \d+"
    r"|(?=MII...IBA(?:AK|DAN)|b3BlbnNzaC1rZXktdj)"  # How RSA's and OpenSSH's keys begin.
)
_KEY_WORDS = ("PRIVATE KEY", "Private-Lines", "MII", "b3BlbnNz")
_KEY_LINE = re.compile(r"\\[nr]|\[secret\]|(/?[A-Za-z\d][A-Za-z\d+/]*+=*)")
_BETWEEN_KEY_LINES = re.compile(r"(?:\\[nr]|[\W_]){0,200}+")


@cache
def _token_pattern() -> re.Pattern[str]:
    """Compiles the shapes on first use, which spares the commands that store nothing."""
    return re.compile(f"{_TOKEN_START}(?:{'|'.join(_TOKEN_SHAPES)})", re.ASCII)


def _tokens(text: str) -> Iterator[_Range]:
    for run in _LONG_RUN.finditer(text.encode("ascii", "replace").translate(_AS_RUNS)):
        if _NAME.fullmatch(text, *run.span()):
            continue
        for token in _token_pattern().finditer(text, *run.span()):
            if not (_is_placeholder(token[0]) or _NAME.fullmatch(token[0])):
                yield token.span()


def _private_keys(text: str) -> Iterator[_Range]:
    """Finds each line of a private key, also where its beginning or its end is cut off."""
    if not any(map(text.__contains__, _KEY_WORDS)):
        return
    edges = list(_KEY_EDGE.finditer(text))
    for before, after in zip([None, *edges], [*edges, None], strict=True):
        is_begun, is_ended = bool(before and not before["end"]), bool(after and after["end"])
        if is_begun or is_ended:
            start, end = before.end() if before else 0, after.start() if after else len(text)
            yield from _key_lines(text, start, end, is_begun, is_ended)


def _key_lines(text: str, start: int, end: int, is_begun: bool, is_ended: bool) -> Iterator[_Range]:
    """Finds the Base64 beside a key's edges. Prose and code that only name an edge have none."""
    last_end, last_length = start, 0
    for found in _KEY_LINE.finditer(text, start, end):
        line = found[1]
        if not line or (len(line) < 40 and _is_placeholder(line)):
            continue
        is_next = _BETWEEN_KEY_LINES.fullmatch(text, last_end, found.start()) is not None
        is_last = is_ended and _BETWEEN_KEY_LINES.fullmatch(text, found.end(), end) is not None
        if is_next and last_length:
            may_be_short = line.endswith("=") or is_last or (is_ended and last_length >= 60)
            is_key = len(line) >= 16 or may_be_short
        else:
            is_key = len(line) >= 16 and ((is_next and is_begun) or is_last)
        if is_key or (len(line) >= 32 and _is_random(line) and not re.search(r"[\da-f]{20}", line)):
            yield found.span()
            last_end, last_length = found.end(), len(line)


# Secrets that are known by the name before them. These patterns read text in lower case.

_ASSIGNMENT = re.compile(
    r"""
    (?P<name> pass(?:word|wd|phrase)? | pwd | secret | token | key(?:_base)? | auth | credentials?
            | sig(?:nature)? | jwt )
    (?: _?\d\d? | _(?:prod|production|live|dev|staging|value) )?
    (?: \\?["'`]\]? | \*\* )?
    (?: (?P<operator> (?::?[ ]&?(?:str|string))? [ \t]{0,40}+ (?:=>|[:?]?=|:-?) (?![=:])
                    | [ ]?[!=]==?(?=[ ]?["']) | %3d | >(?=[^<\n]{1,200}</) | [ ]value=
                    | \r?\n[ +-][ ]{0,40}+value: )
        (?:\*\*[ ])?
      | (?:[ ]is:?[ ] | [ ]\| | [(,](?=[ ]?["']) | [ \t])
        (?= [ ]{0,40}+ (?: ["'] | [^\s\d!@#]{0,40}+ [\d!@#] ) ) )
    [ \t]{0,40}+ (?: [bru@]? \\? (?P<quote>["'`]) )?+
    (?= [^\s"'`,;)\]}<\[{(.\\] )
    """,
    re.VERBOSE,
)
_NAME_AND_LEAD = re.compile(r"(?P<lead>[?&;]|%3F|%26|(?<![\w-])--?)?(?P<name>[\w.-]*+)\Z")
_QUOTED = {quote: re.compile(rf"(?:[^{quote}\\\r\n]|\\[^\"'nr\r\n])*+") for quote in "\"'`"}
_BARE = re.compile(r"(?:[^\s\"'`\\;,&<]|[;,&](?![\s&;\"']|[\w ;]{1,40}[=:])|<(?!/|br))*+")
_PARAMETER = re.compile(r"(?:(?!%2[36])[\w%+/=~!$*@.-])*+", re.ASCII)
_CODE = re.compile(r"[&*!@$:]*[A-Za-z_][\w:-]*(?:[(\[{<]|[?!]?\.[A-Za-z_]|->|::|\?$)")
_LINE_END = re.compile(r"[ \t]*(?:[\r\n#]|\Z)")

# These read a name's words, in lower case and parted by spaces.
_PASSWORD_NAME = re.compile(r"(?:pass(?:word|wd|phrase)|\bpwd|\bpass|secret)$")
_KEY_NAME = re.compile(
    r"(?:token|\bauth|credentials?|jwt|(?:api|secret|access|private|account|app|auth|client|master"
    r"|license|signing|encryption|subscription|service|admin|shared) ?key(?: base)?)$"
)
_HARMLESS_NAME = re.compile(
    r"\b(?:pub|public|publishable|page|next|continuation|sync|cancellation|existing|hashed|cache"
    r"|gpg|idempotency) (?:api )?\w+$"
)

# A "literal" is in quotes, or stands where no code can. A "mention" has no `=` or `:` before it.
_Form = Literal["parameter", "literal", "code", "mention"]


def _assigned(text: str, lower: str) -> Iterator[_Range]:
    """Finds the values of names like `password`, in code, settings, links and command lines."""
    done = 0
    for found in _ASSIGNMENT.finditer(lower):
        start = found.end()
        named = _NAME_AND_LEAD.search(text, max(0, found.start() - 30), found.end("name"))
        if start < done or not named:
            continue
        is_in_query = named["lead"] in ("?", "&", "%3F", "%26")
        is_parameter = is_in_query and found["operator"] in ("=", "%3d")
        if is_parameter and found["quote"]:
            continue
        pattern = _PARAMETER if is_parameter else _QUOTED.get(found["quote"], _BARE)
        value = _value(pattern, text, start, start + _JUDGED_CHARACTERS)
        form = "parameter" if is_parameter else _form(found, named, value)
        if form and _is_secret(named["name"], value, form) and not _is_placeholder(value):
            done = start + len(_value(pattern, text, start, len(text)))
            yield start, done


def _value(pattern: re.Pattern[str], text: str, start: int, end: int) -> str:
    found = pattern.match(text, start, end)
    value = found[0] if found else ""
    return value.rstrip(".,;:)]}>") if pattern in (_BARE, _PARAMETER) else value


def _form(assignment: re.Match[str], named: re.Match[str], value: str) -> _Form | None:
    """Says how a value is written, or None if it is an expression or a label."""
    operator, quote = assignment["operator"], assignment["quote"]
    is_flag = named["lead"] in ("-", "--")
    is_code = _CODE.match(value) and not re.fullmatch(r"[A-Za-z.]+\d\d+!?", value)
    if not quote and is_code and not _is_random(re.split(r"[.(]", value)[0]):
        return None
    if not (operator or is_flag):
        return "mention"
    if quote:
        is_label = operator == ":" and value.istitle() and value.isalpha()
        return None if is_label else "code" if quote == "`" else "literal"
    after = assignment.end() + len(value)
    if operator == "=":
        is_argument = "_" in value or assignment.string.startswith((",", ")"), after)
        is_setting = named["name"].isupper() or not is_argument
    elif operator and operator.endswith(":"):
        is_word = value.isalpha() and value.islower() and not named["name"].istitle()
        is_setting = is_word and _LINE_END.match(assignment.string, after) is not None
    else:
        is_setting = operator == ">"
    return "literal" if is_setting else "code"


def _is_secret(name: str, value: str, form: _Form) -> bool:
    words = " ".join(_WORD.findall(name)).lower()
    is_password, is_key = _PASSWORD_NAME.search(words), _KEY_NAME.search(words)
    if (
        len(value) < 4
        or _HARMLESS_NAME.search(words)
        or (value.isupper() and _NAME.fullmatch(value))
    ):
        return False
    if form == "parameter":
        is_signed = words.rpartition(" ")[2] in ("key", "sig", "signature") and _is_key(value)
        return bool(is_password or is_key or is_signed)
    if not (is_password or is_key):  # Most keys are a dictionary's, but hardly `STRIPE_KEY`.
        is_setting = name.endswith("_KEY") and form != "mention"
        return is_setting and _is_key(value) and _is_random(value)
    if form == "mention":
        if words.endswith("password") and re.fullmatch(r"(?=.*\d)(?=.*[a-z])[\w!@#$%^&*]+", value):
            return not re.search(r"(?i)_|pass|pw|^\d", value)
        return _is_key(value) and _is_random(value) and not _HEX.fullmatch(value)
    if _is_key(value) or (form == "literal" and re.fullmatch(r"[A-Za-z]{20,}", value)):
        return True
    return bool(is_password) and _is_password(name, value, form)


def _is_password(name: str, value: str, form: _Form) -> bool:
    """Tells a password that somebody chose from a variable, a field's name and a message."""
    if " " in value and not (name.lower().endswith("phrase") or re.match(r"[a-z].*\d!?$", value)):
        return False
    if re.search(r"(?i)pass|pwd|secret|token|key", value) and not re.search(r"\d\d|[!@#]", value):
        return False
    if re.search(r"\d|.[!@#$%^&*]", value) and not _NAME.fullmatch(value):
        return True
    # A compiler has passes too, and Kubernetes gives its secrets names.
    is_plain_name = (name.isupper() and "_" in name) or not re.search(r"(?i)(pass|secret)$", name)
    return form == "literal" and is_plain_name and value.isascii()


_WEBHOOK = (
    r"(?:hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers|commands|actions)"
    r"|discord(?:app)?\.com/api/webhooks|\.office(?:365)?\.com/webhook(?:b2)?"
    r"|hooks\.zapier\.com/hooks/catch|/open-apis/bot/v2/hook|/hooks(?=/[a-z\d]{26}\b))/"
)
# A database's password is often pasted without escapes.
_NOT_WEB = r"://(?<!http://)(?<!https://)"
_HEADER = r"authorization\\?[\"']?\]?[ \t]{0,9}[:=,][ \t]{0,9}\\?[\"'`]?"
_CREDENTIAL = r"([\w+/=.~:-]{7,}[\w=])"
_ARGUMENT = r"[\"']?([^\s\"'`\\]{3,})"
_OPTIONS = r"[^\r\n]{0,150}?"
# A word that is quick to look for, the pattern around it, and a test of what the pattern captures.
_KNOWN_PLACES: list[tuple[str, str, Callable[[str], bool]]] = [
    ("://", r"://[^\s/?#:<>\"'`]{0,256}:([^\s/?#\[\]<>\"`]{1,2000})@(?=[\w\[])", bool),
    ("://", r"://([\w%-]{20,}+)(?::[^\s/@]{0,200})?@", _is_key),
    ("://", _NOT_WEB + r"\w*:(?!\d+\W)([^\s@\"'`]{1,99})@\w", bool),
    ("@tcp(", r":([^\s:\"'`]{1,200})@tcp\(", bool),
    ("hook", _WEBHOOK + r"([\w/@-]{12,}+)", bool),
    ("code=", r"/api/[\w-]{1,80}\?code=([\w%/+=-]{40,})", _is_random),
    ("authorization", _HEADER + r"(?:basic|bearer|token|bot|api-?key) " + _CREDENTIAL, _is_no_word),
    ("authorization", _HEADER + r"(?:\w{1,12} )?" + _CREDENTIAL + r"(?![\w(])", _is_key),
    ("bearer ", r"bearer " + _CREDENTIAL, _is_random),
    ("cookie:", rf"cookie: {_OPTIONS}(?:sess|sid)[\w.-]{{0,20}}=([\w%+/=.-]{{16,}})", _is_key),
    ("curl ", r" (?:-u ?|--user[ =])[\"']?[^\s:\"'`]{0,100}:(?!\d+\s|//)" + _ARGUMENT, bool),
    (" -p", rf"(?:mysql|mariadb)\w{{0,9}}(?= ){_OPTIONS} -p(?![\d:]+\s)" + _ARGUMENT, bool),
    (
        " -p",
        rf"(?:sshpass|(?:docker|podman|az|oc|registry) login{_OPTIONS}) -p ?" + _ARGUMENT,
        bool,
    ),
    ("redis-cli", rf"redis-cli{_OPTIONS} -a " + _ARGUMENT, bool),
    (" by '", r"(?:'|user \w{1,40}) identified (?:with \w{1,40} )?by '([^'\r\n]{1,200})'", bool),
    ("password '", r"(?:with|encrypted|login) password '([^'\r\n]{1,200})'", bool),
]
_PLACE_WORDS = {word for word, _, _ in _KNOWN_PLACES}


def _in_known_places(text: str, lower: str) -> Iterator[_Range]:
    """Finds the secrets in links' user parts, webhooks' addresses, headers, commands and SQL."""
    present = {word for word in _PLACE_WORDS if word in lower}
    for word, pattern, is_secret in _KNOWN_PLACES:
        if word in present:
            for found in re.finditer(pattern, lower):
                value = text[found.start(1) : found.end(1)][:_JUDGED_CHARACTERS]
                if is_secret(value) and not _is_placeholder(value):
                    yield found.span(1)
