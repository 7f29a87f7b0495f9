"""Where settings come from, where tokens go, and what the log may show of them."""

import os
import pickle
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from bot import Precedent, PrecedentError
from bot.logs import redact
from bot.settings import Settings, load_settings, origins
from tests.support import fill, record
from tests.support.forges import server

HERE, THERE = "http://127.0.0.1:9/here", "http://127.0.0.1:9/there"
PAIRS = [
    ("SLACK_BOT_TOKEN", "SLACK_API_URL"),
    ("SLACK_APP_TOKEN", "SLACK_API_URL"),
    ("GITHUB_TOKEN", "GITHUB_API_URL"),
    ("GITHUB_APP_KEY", "GITHUB_API_URL"),
    ("GITLAB_TOKEN", "GITLAB_URL"),
    ("GERRIT_PASSWORD", "GERRIT_URL"),
    ("GITHUB_2_APP_KEY", "GITHUB_2_API_URL"),
    ("GITLAB_12_TOKEN", "GITLAB_12_URL"),
    ("PRECEDENT_LLM_KEY", "PRECEDENT_LLM_URL"),
]
PLACES = ["code", "environment", "file"]


@pytest.fixture(autouse=True)
def own_environment():
    """Takes back what a test's .env exports."""
    with mock.patch.dict(os.environ), mock.patch.dict(origins._exported, clear=True):
        for name in list(os.environ):
            if name.upper().endswith("_PROXY") or name.startswith("HF_"):
                del os.environ[name]
        yield


def write_env(folder=".", **values):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, ".env").write_text("".join(f"{name}={each}\n" for name, each in values.items()))


def settings_from(*entries):
    """Loads settings from (place, name, value) alone. No client is made of them."""
    places = {place: {} for place in PLACES}
    for place, name, value in entries:
        places[place][name] = value
    write_env(**places["file"])
    os.environ.clear()
    os.environ.update(places["environment"])
    return load_settings(None, Settings(**{k.lower(): v for k, v in places["code"].items()}))


@pytest.fixture
def team(tmp_path, monkeypatch):
    """A knowledge base in a folder of its own, and a checkout as the current folder."""
    for folder in ("team", "checkout"):
        Path(folder).mkdir()
    path = tmp_path / "team/precedent.db"
    with Precedent(path, create=True) as precedent:
        fill(precedent, record("Quote the glob."), record("Glob check passed.", author="robo"))
    monkeypatch.chdir("checkout")
    return path


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PORT", "tcp://127.0.0.1:80"),
        ("PRECEDENT_QUEUE", "0"),
        ("PRECEDENT_SEEDS", "~no-such-person/seeds"),
        ("PRECEDENT_ALLOW_GUESTS", "perhaps"),
        ("GITHUB_API_URL", "git.example.org"),
        ("SLACK_BOT_TOKEN", "xoxb-two\nlines"),
    ],
)
def test_a_bad_setting_stops_only_what_reads_it(kb, run, monkeypatch, name, value):
    fill(kb, record("Quote the glob pattern."))
    monkeypatch.setenv(name, value)
    assert "Quote the glob" in run("ask", "glob").out
    with Precedent() as precedent:
        assert precedent.ask("glob").excerpts
        with pytest.raises(PrecedentError, match=name) as raised:
            getattr(precedent.settings, name.lower())
    assert value not in str(raised.value)


def test_network_variables_are_exported_from_env_but_the_environment_wins():
    Path(".env").write_text(
        "HTTPS_PROXY=http://127.0.0.1:1\nno_proxy=localhost\nHF_HUB_OFFLINE=1\n"
        "SSL_CERT_FILE=ca.pem\nHTTP_PROXY=\nGITHUB_TOKEN=made-up\nOTHER=1\n"
    )
    with mock.patch.dict(os.environ, {"https_proxy": "http://127.0.0.1:2"}, clear=True):
        load_settings()
        assert dict(os.environ) == {
            "https_proxy": "http://127.0.0.1:2",
            "NO_PROXY": "localhost",
            "HF_HUB_OFFLINE": "1",
            "SSL_CERT_FILE": "ca.pem",
        }


@pytest.mark.parametrize("scheme", ["", "http://"])
@pytest.mark.parametrize("password", ["hunter", "hun/ter", "hun@ter", "hun ter", "hun%40ter"])
def test_a_proxy_password_is_redacted(monkeypatch, scheme, password):
    proxy = f"{scheme}ana:{password}@127.0.0.1:9"
    monkeypatch.setenv("https_proxy", proxy)
    line = redact(f"No way (proxy: {proxy})")
    assert "hun" not in line
    assert line.endswith("***@127.0.0.1:9)")


@pytest.mark.parametrize("way", ["option", "environment", "link", "pointer"])
def test_the_env_beside_a_knowledge_base_counts_and_no_other(team, run, llm, monkeypatch, way):
    write_env(team.parent, PRECEDENT_BOTS="robo")
    pointer = {"PRECEDENT_DB": team} if way == "pointer" else {}
    write_env(PRECEDENT_BOTS="ana", HTTPS_PROXY=HERE, **llm.environment(), **pointer)
    if way == "environment":
        monkeypatch.setenv("PRECEDENT_DB", str(team))
    if way == "link":
        Path("precedent.db").symlink_to(team)
    out = run("ask", "glob", *(["--db", team] if way == "option" else [])).out
    assert "Quote the glob" in out and "check passed" not in out
    assert not llm.requests and "HTTPS_PROXY" not in os.environ


def test_python_reads_the_env_beside_its_path_and_keeps_what_code_gave(team):
    write_env(team.parent, PRECEDENT_BOTS="robo", PRECEDENT_SEEDS="drop")
    write_env(PRECEDENT_BOTS="ana", PORT=1, HTTPS_PROXY=HERE)
    given = Settings(precedent_queue=7)
    given.precedent_host = "::1"
    with Precedent(team) as plain, Precedent(team, settings=given) as mixed:
        for settings in (plain.settings, mixed.settings):
            assert (settings.bots, settings.port) == (["robo"], 3000)
            assert settings.precedent_seeds == team.parent / "drop"
        assert (mixed.settings.precedent_queue, mixed.settings.precedent_host) == (7, "::1")
    assert "HTTPS_PROXY" not in os.environ


@pytest.mark.parametrize("by_link", [False, True])
def test_an_env_that_names_a_knowledge_base_elsewhere_sends_it_nowhere(team, run, llm, by_link):
    risky = llm.environment() | {"PRECEDENT_RERANKER": "./mine", "PRECEDENT_ALLOW_GUESTS": "true"}
    risky |= {"HTTPS_PROXY": HERE, "CURL_CA_BUNDLE": "mine.pem", "HF_ENDPOINT": HERE}
    os.environ.pop("CURL_CA_BUNDLE", None)
    os.environ["SLACK_BOT_TOKEN"] = "xoxb-made-up"
    write_env(PRECEDENT_BOTS="robo", **risky, **({} if by_link else {"PRECEDENT_DB": team}))
    if by_link:
        Path("precedent.db").symlink_to(team)
    result = run("ask", "glob")
    assert "Quote the glob" in result.out and "check passed" not in result.out
    assert all(name in result.err and name not in os.environ for name in risky)
    assert not llm.requests and not load_settings().precedent_allow_guests

    (team.parent / ".env").symlink_to(Path(".env").resolve())
    settings = load_settings()
    assert (settings.precedent_llm_url, settings.warnings) == (llm.url, [])


@pytest.mark.parametrize(("name", "warnings"), [("GITLAB_TOKEN", 1), ("DATABASE_URL", 0)])
def test_an_env_whose_settings_give_way_to_the_one_beside_is_named(team, name, warnings):
    write_env(team.parent, PRECEDENT_BOTS="robo")
    write_env(PRECEDENT_DB=team, **{name: "x"})
    assert len(load_settings().warnings) == warnings


def test_an_env_counts_in_full_for_a_knowledge_base_below_its_folder():
    write_env(PRECEDENT_DB="data/reviews.db", PRECEDENT_LLM_URL=HERE)
    assert load_settings().precedent_llm_url == HERE


@pytest.mark.skipif(not hasattr(os, "getuid") or os.getuid(), reason="Only root gives files away.")
def test_another_users_env_in_a_shared_folder_is_not_read():
    write_env(PRECEDENT_LLM_URL=HERE)
    os.chown(".env", 12345, 12345)
    settings = load_settings("precedent.db")
    assert not settings.uses_llm and "another user" in settings.warnings[0]


def test_an_env_that_came_with_a_checkout_is_not_read():
    write_env(PRECEDENT_LLM_URL=HERE)
    subprocess.run(["git", "init", "-q"], check=True)
    assert load_settings().uses_llm
    subprocess.run(["git", "add", "-f", ".env"], check=True)
    settings = load_settings()
    assert not settings.uses_llm and "git tracks it" in settings.warnings[0]


@pytest.mark.parametrize(("token", "address"), PAIRS)
def test_a_token_goes_only_to_an_address_of_its_own_place(token, address):
    for token_in in PLACES:
        for address_in in PLACES:
            settings = settings_from((token_in, token, "made-up"), (address_in, address, HERE))
            assert settings.problems() == {}
            if token_in == address_in:
                assert getattr(settings, token.lower()).get_secret_value() == "made-up"
                continue
            with pytest.raises(PrecedentError, match=f"{token} is not sent.*{address}") as raised:
                getattr(settings, token.lower())
            assert "made-up" not in str(raised.value)


@pytest.mark.parametrize(
    ("in_file", "in_environment", "is_sent"),
    [
        (None, None, True),
        (None, "https://api.github.com/", True),
        (HERE, HERE, True),
        (HERE, THERE, False),
        (HERE, "https://api.github.com", False),
    ],
)
def test_another_place_may_only_repeat_a_tokens_address(in_file, in_environment, is_sent):
    addresses = [("file", in_file), ("environment", in_environment)]
    entries = [(place, "GITHUB_API_URL", url) for place, url in addresses if url]
    assert (not settings_from(("file", "GITHUB_TOKEN", "t"), *entries).withheld()) == is_sent


@pytest.mark.parametrize(
    ("token_in", "proxy_in", "proxy", "scheme", "no_proxy", "is_sent"),
    [
        ("environment", "file", "HTTPS_PROXY", "https", "", False),
        ("environment", "file", "all_proxy", "http", "", False),
        ("code", "file", "HTTP_PROXY", "http", "", False),
        ("file", "environment", "http_proxy", "http", "", False),
        ("file", "environment", "HTTP_PROXY", "http", "127.0.0.0/8", True),
        ("file", "environment", "HTTPS_PROXY", "https", "", True),
        ("environment", "file", "HTTP_PROXY", "https", "", True),
        ("file", "file", "HTTP_PROXY", "http", "", True),
    ],
)
def test_no_proxy_of_another_place_reads_a_token(
    token_in, proxy_in, proxy, scheme, no_proxy, is_sent
):
    settings = settings_from(
        (token_in, "GITLAB_TOKEN", "t"),
        (token_in, "GITLAB_URL", f"{scheme}://127.0.0.1:9"),
        (proxy_in, proxy, "http://127.0.0.1:1"),
        ("environment", "NO_PROXY", no_proxy),
    )
    assert (not settings.withheld()) == is_sent
    again = load_settings(None, Settings(**settings._reading.given))
    assert again.withheld() == settings.withheld()


@pytest.mark.parametrize(
    ("token_in", "other_in", "other", "is_sent"),
    [
        ("environment", "file", "HF_ENDPOINT", False),
        ("environment", "file", "HTTPS_PROXY", False),
        ("file", "environment", "HF_ENDPOINT", False),
        (None, "file", "HF_ENDPOINT", False),
        ("file", "file", "HF_ENDPOINT", True),
        (None, "environment", "HF_ENDPOINT", True),
    ],
)
def test_the_hubs_token_keeps_to_its_own_place(token_in, other_in, other, is_sent):
    token = [(token_in, "HF_TOKEN", f"of-{token_in}")] if token_in else []
    url = f"{HERE}/{other_in}"
    settings_from(*token, (other_in, other, url), ("file", "HF_HUB_DISABLE_IMPLICIT_TOKEN", "0"))
    assert os.environ["HF_HUB_DISABLE_IMPLICIT_TOKEN"] == ("0" if is_sent else "1")


def test_only_a_command_that_would_send_the_token_is_refused(kb, run):
    fill(kb, record("Quote the glob."))
    with server(lambda request: {}) as forge:
        del os.environ["GITHUB_API_URL"]
        os.environ["GITHUB_TOKEN"] = "made-up"
        write_env(GITHUB_API_URL=forge.url)
        assert [run(*command).err for command in (["ask", "glob"], ["status"])] == ["", ""]
        result = run("sync", "acme/api")
    assert (result.status, forge.requests) == (1, [])
    assert "GITHUB_TOKEN is not sent" in result.err


def test_a_file_cannot_take_a_token_from_the_environment():
    settings = settings_from(
        ("environment", "OTHER", "made-up"),
        ("file", "GITHUB_TOKEN", "${OTHER}"),
        ("file", "GITHUB_API_URL", HERE + "/${OTHER}"),
    )
    assert settings.problems().keys() == {"GITHUB_TOKEN", "GITHUB_API_URL"}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("GITHUB_URL", "GITHUB_API_URL"),
        ("GITLAB_API_URL", "GITLAB_URL"),
        ("GITLAB_ULR", "GITLAB_URL"),
        ("GITHUB_TOKNE", "GITHUB_TOKEN"),
        ("GITHUB_2_URL", "GITHUB_2_API_URL"),
        ("GITHUB_API_URL_2", "GITHUB_2_API_URL"),
        ("GITHUB_API_2_URL", "GITHUB_2_API_URL"),
        ("GITLAB2_URL", "GITLAB_2_URL"),
        ("GITLAB_3_TOKNE", "GITLAB_3_TOKEN"),
        ("PRECEDENT_HOTS", "PRECEDENT_HOST"),
        ("PRECEDNET_MODEL", "PRECEDENT_MODEL"),
        ("PRECEDENT_PORT", "PORT"),
        ("PRECEDENT_ALLOW_ORGANIZATION", "PRECEDENT_ALLOW_ORGANISATION"),
    ],
)
def test_a_misspelt_setting_is_named_with_the_right_one(place, name, meant):
    (warning,) = settings_from((place, name, HERE)).warnings
    assert warning.startswith(name) and warning.endswith(f"Did you mean {meant}?")


@pytest.mark.parametrize(
    ("values", "warning"),
    [
        ({"GITLAB_2_TOKEN": "t"}, "GITLAB_2_TOKEN is not used, as GITLAB_2_URL is not set."),
        ({"GITLAB_2_URL": HERE, "GITLAB_TOKEN_2": "t"}, "Did you mean GITLAB_2_TOKEN?"),
        (
            {"GITLAB_TOKEN": "t", "GITLAB_2_TOKEN": "u", "GITLAB_2_URL": "https://gitlab.com/"},
            "GITLAB_2_TOKEN is not used, as GITLAB_2_URL names the same server as GITLAB_URL.",
        ),
    ],
)
def test_a_further_servers_token_that_has_no_effect_is_named(values, warning):
    (said,) = settings_from(*(("file", *pair) for pair in values.items())).warnings
    assert said.endswith(warning)


def test_a_further_servers_settings_are_checked_hidden_and_handed_to_a_worker():
    write_env(
        "team", GITHUB_2_API_URL=HERE + "/", GITHUB_2_APP_KEY="app.pem", GERRIT_2_URL="review.test"
    )
    settings = pickle.loads(pickle.dumps(load_settings("team/precedent.db")))
    assert (settings.github_2_api_url, list(settings.problems())) == (HERE, ["GERRIT_2_URL"])
    assert settings.github_2_app_key.get_secret_value() == str(Path("team/app.pem").resolve())
    assert "app.pem" not in repr(settings)


def test_other_programs_variables_raise_no_alarm():
    names = """GITHUB_ACTIONS GITHUB_PATH GITHUB_GRAPHQL_URL GITHUB_SERVER_URL GITHUB_TOKEN_2
    GITLAB_CI GITLAB_HOST GITLAB_USER_ID GERRIT_HOST GERRIT_CHANGE_URL GERRIT_PORT SLACK_TOKEN
    SLACK_API_TOKEN SLACK_WEBHOOK_URL SLACK_APP_ID MY_SLACK_BOT_TOKEN DATABASE_URL PORTS HOST
    PRECEDENT_SERVICE_HOST PRECEDENT_PORT_3000_TCP_ADDR GH_TOKEN"""
    entries = [("environment", name, "x") for name in names.split()]
    entries += [("environment", "PRECEDENT_PORT", "tcp://127.0.0.1:3000")]
    assert settings_from(*entries, ("file", "GITHUB_URL", "https://github.com")).warnings == []


@pytest.mark.parametrize("name", ["GITHUB_URL", "GITHUB_API_ULR", "GITHUB_SERVER_URL"])
@pytest.mark.parametrize("place", PLACES)
def test_a_misspelt_address_keeps_the_token_from_the_public_server(place, name):
    settings = settings_from(("environment", "GITHUB_TOKEN", "t"), (place, name, HERE))
    assert name in settings.withheld()["GITHUB_TOKEN"]
    of_a_build_server = ("environment", "GITHUB_API_URL", "https://api.github.com")
    settings = settings_from(("file", "GITHUB_TOKEN", "t"), ("file", name, HERE), of_a_build_server)
    assert name in settings.withheld()["GITHUB_TOKEN"]


@pytest.mark.parametrize("command", ["status", "manifest", "doctor", "demo"])
def test_a_command_names_a_misspelt_setting_once(kb, run, command):
    write_env(PRECEDENT_HOTS="127.0.0.1")
    result = run(command)
    assert (result.out + result.err).count("Did you mean PRECEDENT_HOST?") == 1


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_appended_utf16_is_an_error(encoding):
    Path(".env").write_bytes(b"PORT=1\r\n" + "PRECEDENT_BOTS=robo\r\n".encode(encoding))
    with pytest.raises(PrecedentError, match="UTF-8"):
        load_settings()


@pytest.mark.parametrize("quote", ["", "'", '"'])
@pytest.mark.parametrize(
    "path", [r"C:\team\new\a.db", r"C:\Users\Dee\x", r"\\host\share", "C:\\d\\"]
)
@pytest.mark.parametrize("name", ["PRECEDENT_DB", "PRECEDENT_SEEDS", "PRECEDENT_MODEL"])
def test_a_windows_path_is_read_right_or_refused_by_name(name, path, quote):
    try:
        settings = settings_from(("file", name, f"{quote}{path}{quote} # Ours"))
        assert str(getattr(settings, name.lower())) == path
    except PrecedentError as error:
        assert quote and name in str(error)
