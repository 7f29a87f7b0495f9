"""Bitbucket Data Center, which was called Bitbucket Server."""

from bot.forges.kind import SEGMENT, Connector, Kind, ReviewShape, Setting


def _shape(spelled: str, usual: str, repository: str) -> ReviewShape:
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
        _shape("(?:users/|projects/(?:~|%7E))", "users", "~{owner}/{slug}"),
        _shape("projects/", "projects", "{owner}/{slug}"),
    ],
    connector=Connector(
        forge=f"{__name__}.forge:BitbucketServer",
        group=f"{__name__}.forge:BitbucketProject",
        products=("Bitbucket Data Center",),
        url_setting="BITBUCKET_SERVER_URL",
        credentials={"token": Setting("BITBUCKET_SERVER_TOKEN")},
        site_path=rf"/{SEGMENT}(?=/(?:projects|users|scm)/)",
        ssh_port="7999",
    ),
    own_anchor=r"(\?commentId=\d+)",
)
