"""Bitbucket Cloud and Bitbucket Data Center. Their links are understood."""

from bot.forges.kind import SEGMENT, Kind, ReviewShape

_CLOUD = ReviewShape(
    rf"/(?P<repository>{SEGMENT}/{SEGMENT})/pull-requests?/(?P<number>\d+)",
    host=r"(?:www\.)?bitbucket\.org",
    url="{site}/{repository}/pull-requests/{number}",
)


def _data_center(spelled: str, usual: str, repository: str) -> ReviewShape:
    address = f"{{site}}{{root}}/{usual}/{{owner}}/repos/{{slug}}"
    return ReviewShape(
        rf"(?P<root>/{SEGMENT})?/{spelled}(?P<owner>{SEGMENT})/repos/(?P<slug>{SEGMENT})"
        r"/pull-requests/(?P<number>\d+)",
        url=address + "/pull-requests/{number}",
        repository=repository,
        repository_url=address,
    )


KIND = Kind(
    reviews=[
        _CLOUD,
        _data_center("(?:users/|projects/(?:~|%7E))", "users", "~{owner}/{slug}"),
        _data_center("projects/", "projects", "{owner}/{slug}"),
    ],
    public_host="bitbucket.org",
)
