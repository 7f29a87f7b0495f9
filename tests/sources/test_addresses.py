"""Parses addresses. No request is sent."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.errors import PrecedentError
from bot.forges.addresses import forge_for
from bot.settings import Settings

HUB, LAB, GERRIT = "https://acme.ghe.test", "https://lab.test:8443/git", "https://review.test/r"


def settings(github="https://api.acme.ghe.test"):
    return Settings(github_api_url=github, gitlab_url=LAB, gerrit_url=GERRIT)


@pytest.mark.parametrize(
    ("given_as", "address"),
    [
        ("team/app", f"{HUB}/team/app"),
        ("org-123@acme.ghe.test:team/app.git", f"{HUB}/team/app"),
        ("ssh://git@ssh.acme.ghe.test:443/team/app.git", f"{HUB}/team/app"),
        ("https://ana:s3cret@acme.ghe.test/team/app.git", f"{HUB}/team/app"),
        ("ssh://git@lab.test:2222/team/app.git", f"{LAB}/team/app"),
        ("git@ssh.lab.test:team/app.git", f"{LAB}/team/app"),
        ("git@lab.test:org/team/app.git", f"{LAB}/org/team/app"),
        (f"{LAB}/team/app?private_token=s3cret", f"{LAB}/team/app"),
        ("ssh://ana@review.test:29418/tools", f"{GERRIT}/tools"),
        ("ssh://ana@example.test@review.test:29418/tools/build.git", f"{GERRIT}/tools/build"),
        (f"{GERRIT}/plugins/gitiles/tools/+/refs/heads/main", f"{GERRIT}/tools"),
        (f"{GERRIT}/plugins/replication", f"{GERRIT}/plugins/replication"),
        (f"{GERRIT}/c/2048/game/+/7/1/@types/a.ts", f"{GERRIT}/2048/game"),
    ],
)
def test_clone_addresses_and_links_name_their_repository(given_as, address):
    assert forge_for(given_as, settings()).address == address


def test_the_server_under_a_path_of_anothers_host_is_found():
    both = Settings(gitlab_url="https://git.test", gerrit_url="https://git.test/r")
    assert forge_for("https://git.test/r/tools/build", both).name == "tools/build"
    assert forge_for("git@git.test:team/app.git", both).address == "https://git.test/team/app"


def test_each_server_of_a_kind_has_its_own_token():
    servers = Settings(
        github_api_url="https://api.github.com",
        github_2_api_url="https://ghe.test/api/v3",
        github_2_token="made-up",
        github_3_api_url="https://api.github.com",
        github_3_token="made-up",
        github_4_api_url="mistyped",
    )
    addresses = ["team/app", "git@ghe.test:team/app.git"]
    assert [
        (forge.api.root, forge.api.account) for forge in map(forge_for, addresses, [servers] * 2)
    ] == [
        ("https://api.github.com", "GITHUB_3_TOKEN"),
        ("https://ghe.test/api/v3", "GITHUB_2_TOKEN"),
    ]


@pytest.mark.parametrize(
    ("api", "version"),
    [("https://api.github.com", "2026-03-10"), ("https://api.corp.test/api/v3", "2022-11-28")],
)
def test_github_is_asked_for_a_version_that_it_has(api, version):
    assert forge_for("team/app", settings(api)).api.headers["X-GitHub-Api-Version"] == version


def test_an_invalid_address_stops_only_its_own_forge():
    mistyped = Settings(gerrit_url="review.test")
    assert forge_for("team/app", mistyped).name == "team/app"
    with pytest.raises(PrecedentError, match="Check the setting GERRIT_URL"):
        forge_for("https://review.test/tools", mistyped)


def test_an_enterprise_server_without_its_api_path_is_told_so():
    with pytest.raises(PrecedentError, match="must end in /api/v3"):
        forge_for("https://ghe.test/team/app", settings("https://ghe.test"))


@given(
    st.sampled_from(["https://", "ssh://", ""]),
    st.text("/:@#?%[ ", max_size=2),
    st.sampled_from(["acme.ghe.test", "lab.test", "review.test", "other.test"]),
    st.sampled_from(["/team/app", ":team/app", "/r/tools", ""]),
)
def test_a_password_is_never_repeated(scheme, odd, host, path):
    try:
        said = forge_for(f"{scheme}ana:s3cret{odd}s3cret@{host}{path}", settings()).address
    except PrecedentError as error:
        said = str(error)
    assert "s3cret" not in said
