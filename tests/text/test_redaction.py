"""Every secret here is made up, and is put together from parts so that no scanner reports it."""

import random
import string

import pytest

from bot import limits
from bot.identity import normalized_body
from bot.models import Comment
from bot.redaction import MASK, redact, redact_link, strip_links

PULL = "https://a.org/acme/api/pull/1"
LETTERS_AND_DIGITS = string.ascii_letters + string.digits
BASE64 = LETTERS_AND_DIGITS + "+/"
HEX = "0123456789abcdef"


def noise(length, alphabet=LETTERS_AND_DIGITS, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


KEY = noise(32)
TOKENS = [
    *(prefix + noise(36) for prefix in ("ghp_", "ghs_", "prc_", "glpat-", "hf_", "npm_", "hvs.")),
    *(prefix + noise(48) for prefix in ("sk-", "sk-ant-api03-", "sk_live_", "ATATT3", "lin_api_")),
    "github_pat_" + noise(22) + "_" + noise(59),
    "xoxb" + "-1234567890-9876543210-" + noise(24),
    "xapp" + "-1-A012345-9876543210-" + noise(64, HEX),
    "AKIA" + noise(16, string.ascii_uppercase + "234567"),
    "AIza" + noise(35),
    "SG." + noise(22) + "." + noise(43),
    "pypi-" + "AgE" + noise(70),
    "dop_v1_" + noise(64, HEX),
    "api-" + noise(28, string.ascii_lowercase + "234567"),
    "123456789:" + "AA" + noise(33),
    ".".join(["eyJ" + noise(17), "eyJ" + noise(40), noise(43)]),
]


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:6])
def test_a_token_is_masked_wherever_it_stands(token):
    for place in ["§", "It is §.", "`§`", '+x = "§"', "a\\n§", "https://§@a.org", "?u=a%3D§", "é§"]:
        assert redact(place.replace("§", token)) == place.replace("§", MASK)


PASSWORD_PLACES = [
    "git clone https://ana:§@a.org/x.git",
    "redis://:§@db:6379/0",
    "app:§@tcp(db:3306)/app",
    "jdbc:postgresql://db/app?user=app&password=§&ssl=true",
    "Server=db;User Id=app;Password=§;Encrypt=true",
    "DRIVER=x;UID=app;PWD=§;DATABASE=app",
    "export DB_PASSWORD=§ && make",
    "+PGPASSWORD=§\n+PGUSER=app",
    "  password: §\n  user: app",
    "  - name: DB_PASSWORD\n    value: §",
    "password = '§'",
    'dbPassword := "§"',
    'password: str = "§"',
    'config["password"] = "§"',
    ":password => '§',",
    '{"user": "app", "password": "§"}',
    '"{\\"password\\":\\"§\\"}"',
    "<password>§</password>",
    "deploy --password=§ --force",
    "deploy --password '§' --force",
    "host=db password=§ user=app",
    "spring.datasource.password=§",
    'if password == "§":',
    "curl -u ana:§ https://a.org",
    "mysql -u root -p§ app",
    "sshpass -p '§' ssh a.org",
    "docker login -u ana -p § a.org",
    "CREATE USER app WITH PASSWORD '§';",
    "CREATE USER app IDENTIFIED BY '§';",
]
KEY_PLACES = [
    "https://a.org/v1?api_key=§&page=2",
    "(https://a.org/v1?a=1&amp;token=§).",
    "https://a.org/v1?access_token=§#top",
    "https://a.org/maps?key=§",
    "https://a.org/blob?sv=2024&sig=§",
    "https://a.org/x?X-Amz-Signature=§",
    "https://b.org/?u=a%3Fapi_key%3D§%26b",
    "https://§:xxx@a.org/tickets",
    "https://hooks.slack.com/services/§",
    "https://discord.com/api/webhooks/§",
    "https://acme.webhook.office.com/webhookb2/§",
    "curl -H 'Authorization: Bearer §' a.org",
    '{"Authorization": "Basic §"}',
    "Authorization: §",
    "X-Api-Key: §",
    "| api_key | § |",
    "https://a.org/api/run?code=§",
    "Cookie: theme=dark; sessionid=§",
    "aws_secret_access_key = §",
    "STRIPE_KEY=§",
    "AccountName=app;AccountKey=§;Suffix=a.org",
    'client_secret: "§"',
    'os.getenv("API_TOKEN", "§")',
    '#define API_KEY "§"',
    "deploy --token § --force",
    "The token is §.",
]


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_a_password_is_masked_by_its_place(place):
    for password in ["hunter2", "swordfish", "Tr0ub4dor!3", "MySecret2024", KEY]:
        assert redact(place.replace("§", password)) == place.replace("§", MASK)


@pytest.mark.parametrize("place", KEY_PLACES)
def test_a_key_is_masked_by_its_place(place):
    for seed in range(20):
        assert redact(place.replace("§", noise(40, seed=seed))) == place.replace("§", MASK)


@pytest.mark.parametrize("place", PASSWORD_PLACES + KEY_PLACES)
def test_a_placeholder_stays(place):
    for value in ["<token>", "${X}", "$DB_PASS", "{{ pw }}", "xxxx", "changeme", "your-key-here"]:
        assert redact(place.replace("§", value)) == place.replace("§", value)


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("redis://:§@db", "hun@ter2"),
        ("postgres://app:§@db/app", "a/b#c?d"),
        ("PASSWORD=§", "Summer.Time2024"),
        ('password = "§"', "open sesame 42"),
        ("PASSWORD=§\nUSER=app", "a1;b&c,d"),
        ('passphrase = "§"', "correct horse battery staple"),
        ('api_key = "§"', noise(32, HEX)),
        ('api_key = "§"', "+" + noise(39, BASE64)),
        ('token = "§"', noise(3000)),
        ("Authorization: Basic §", "YW5hOmh1bnRlcg=="),
        ("The password is §, by the way.", "hunter2"),
        ('İ = 1; password = "§"', "hunter2"),
    ],
    ids=lambda value: value[:20],
)
def test_an_odd_secret_is_masked_whole(place, secret):
    assert redact(place.replace("§", secret)) == place.replace("§", MASK)


@pytest.mark.parametrize(
    "text",
    [
        "ssh://git@a.org:22/x and https://a.org:8080/@ana and ana+tag@a.org",
        "postgres://app:${PASSWORD}@db and https://%s:%s@host and https://u:<password>@host",
        "Rename email_token=x, see https://a.org/src/unsubscribe/handler.py?access_token={token}",
        '["https://a.org:80","ana@a.org"] and "https://"+user+":"+word+"@"+host',
        "[https://a.org:80](mailto:ana@a.org)",
        f"Fixed in {noise(40, HEX)}, see https://a.org/commit/{noise(40, HEX)}?key=name",
        f'sha256 = "{noise(64, HEX)}"\nintegrity: sha512-{noise(86, BASE64)}==',
        f'key = "{noise(64, HEX)}", sig = "{noise(128, HEX)}", PUBLIC_KEY={KEY}',
        'secret_key = "000102030405060708090a0b0c0d0e0f"',
        f'password = "$2b$12${noise(53)}"',
        "AKIA" + "IOSFODNN7EXAMPLE and ghp_" + "x" * 36 + " and xoxb-your-bot-token-here",
        "password = get_password(user2); token = self.tokens[0]; secret = os.environ['S3']",
        "connect(password=password, token=token2, api_key=settings.API_KEY)",
        "password: string\npassword: Optional[str] = None\npassword: hashed,",
        'log("password=" + password + ", token="+token+"!")',
        '"password": "Enter your password", "password": "Kennwort", PASSWORD_FIELD = "password"',
        "Never log the password: it ends up in tickets. The password is base64 encoded.",
        "Use `password=` or `?token=`, and the --password option. Bearer authentication is fine.",
        "Authorization: Bearer token, or Authorization: Basic authentication",
        "login(user=name, password=hashed), password: argon2id, auth: 2024-01-02, secret = 0x12ab",
        "PASS: tests\nPWD=/home/ana\nsecret: tls-cert\nmax_tokens = 100000",
        "prc_read_the_whole_table() and the class sk-folding-cube-spinner",
        f"https://a.org/list?page_token={KEY}",
        "docker run -p 3306:3306 mysql -p 3306:3306 and mysql -u root -p app",
    ],
    ids=lambda text: text[:20],
)
def test_other_text_stays(text):
    assert redact(text) == text


BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
KEY_LINES = ["A" + noise(63, BASE64, seed) for seed in range(4)] + [noise(8)]


@pytest.mark.parametrize("line", ["§\n", "+§\n", "-  §\r\n", "> §\n", "§\\n", "§ ", '+ "§\\n" +\n'])
@pytest.mark.parametrize("kept", [slice(None), slice(4), slice(2, None)])
def test_each_line_of_a_private_key_is_masked_and_stays_a_line(line, kept):
    def written(lines):
        return "See:\n" + "".join(line.replace("§", each) for each in lines[kept]) + "\nThanks"

    assert redact(written([BEGIN, *KEY_LINES, END])) == written([BEGIN, *[MASK] * 5, END])


def test_a_key_is_found_behind_headers_and_without_its_edges():
    headers = f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n"
    assert redact(headers + "\n".join(KEY_LINES[:2])) == f"{headers}{MASK}\n{MASK}"
    assert redact("MIIEow" + f"IBAAKC{noise(52)}\n{KEY_LINES[0]}") == f"{MASK}\n{MASK}"


def test_a_certificate_stays_and_so_does_talk_of_keys():
    certificate = "\n".join([BEGIN, *KEY_LINES, END]).replace("RSA PRIVATE KEY", "CERTIFICATE")
    code = f'pem.replace("{BEGIN}", "").replaceAll(System.lineSeparator(), "").replace("{END}", "")'
    for text in (certificate, code, f"It opens with {BEGIN}, as in a.org/blob/{noise(40, HEX)}"):
        assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (f"{PULL}?email_source=notifications&email_token=AB12#c1", f"{PULL}#c1"),
        (f"({PULL}?w=1&amp;email_token=AB12).", f"({PULL}?w=1)."),
        (f"{PULL}?EMAIL_TOKEN=AB12&w=1", f"{PULL}?w=1"),
        ("https://b.org/?u=a%3Femail_token%3DAB12%23c", "https://b.org/?u=a%3Femail_token%3D%23c"),
        (
            "<https://a.org/notifications/unsubscribe-auth/AB12>",
            "<https://a.org/notifications/unsubscribe-auth>",
        ),
        ("https://a.org/-/sent_notifications/ab12", "https://a.org/-/sent_notifications"),
        ("https://a.org/unsubscribe?u=12&id=ab.", "https://a.org/unsubscribe."),
        (f"reply+{'AB12' * 8}@reply.a.org", "reply@reply.a.org"),
    ],
)
def test_a_recipients_token_is_dropped(text, clean):
    assert redact(text) == redact_link(text) == clean


@pytest.mark.parametrize(
    ("link", "clean"),
    [
        ("https://ana:hunter2@a.org/x.git", "https://a.org/x.git"),
        ("redis://:hun@ter2@db:6379/0", "redis://db:6379/0"),
        (f"{PULL}/sent_notifications/ab12/unsubscribe", f"{PULL}/sent_notifications/unsubscribe"),
        (f"{PULL}?private_token={KEY}#c1", f"{PULL}#c1"),
        (f"{PULL}?key={KEY}", f"{PULL}?key={KEY}"),
    ],
)
def test_a_comments_own_link_gets_no_mask(link, clean):
    assert redact_link(link) == clean


SIGNS = ["https://", "a.org", "/", ":", "@", "?", "&", "=", " ", "#", "\n", "\n+", '"', "'", "-"]
PARTS = [
    *SIGNS,
    "password",
    "token",
    "Bearer ",
    "hunter2",
    "x=1",
    MASK,
    BEGIN,
    END,
    KEY,
    *TOKENS[:2],
]


def jumbles(parts, count=1500):
    rng = random.Random(1)
    return ["".join(rng.choices(parts, k=rng.randrange(14))) for _ in range(count)]


def test_masking_twice_changes_nothing_and_lines_keep_their_signs():
    for text in jumbles(PARTS):
        masked = redact(text)
        assert redact(masked) == masked
        assert (masked.count("\n"), masked.count("\n+")) == (text.count("\n"), text.count("\n+"))


def test_no_token_is_left_whatever_stands_around_it():
    for around in jumbles(SIGNS):
        assert "SECRET" not in redact(f"{PULL}?{around} {PULL}?email_token=SECRET&{around}")
        assert TOKENS[0][4:] not in redact(f"{around} {TOKENS[0]} {around}")


def test_a_comment_is_the_same_whether_its_links_were_masked_or_stripped():
    links = [
        *(f"https://ana:{word}@a.org/x" for word in ("hunter2", "changeme", "${X}", TOKENS[0])),
        *(f"{PULL}?{name}_token={KEY}" for name in ("access", "email", "api")),
        f"https://{TOKENS[0]}:x-oauth-basic@a.org",
        f"{PULL}?private_token=xxxx&token={KEY}&feed_token={KEY}",
    ]
    for text in jumbles([f" {part} " for part in [*links, *TOKENS[:2], "See", "\n> "]], 300):
        fresh = Comment(body=f"See {text}", code=text, url=PULL)
        stored = Comment(body=redact(strip_links(fresh.body)), code=strip_links(text), url=PULL)
        assert normalized_body(redact(fresh.body)) == normalized_body(stored.body)
        assert fresh.derived_id() == stored.derived_id()


def test_masks_do_not_make_a_body_too_long():
    body = "PWD=ab12 ".ljust(limits.BODY_CHARACTERS, "é")
    assert redact(body) == f"PWD={MASK} ".ljust(limits.BODY_CHARACTERS, "é")
