"""Bitbucket Cloud."""

from bot.forges.kind import SEGMENT, Connector, Kind, ReviewShape, Setting

KIND = Kind(
    reviews=[
        ReviewShape(
            rf"/(?P<repository>{SEGMENT}/{SEGMENT})/pull-requests?/(?P<number>\d+)",
            host=r"(?:www\.)?bitbucket\.org",
            url="{site}/{repository}/pull-requests/{number}",
        )
    ],
    connector=Connector(
        forge=f"{__name__}.forge:Bitbucket",
        group=f"{__name__}.forge:BitbucketWorkspace",
        url_setting="BITBUCKET_API_URL",
        default_url="https://api.bitbucket.org",
        credentials={
            "token": Setting("BITBUCKET_TOKEN"),
            "user": Setting("BITBUCKET_USER", "text"),
        },
    ),
    public_host="bitbucket.org",
    own_anchor=r"(#comment-\d+)",
)
