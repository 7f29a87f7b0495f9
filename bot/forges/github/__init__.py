"""GitHub, GitHub Enterprise Cloud and GitHub Enterprise Server."""

from bot.forges.kind import Connector, Kind, ReviewShape, Setting

KIND = Kind(
    reviews=[ReviewShape(r"/(?P<repository>[^/\s]+/[^/\s]+)/pull/(?P<number>\d+)")],
    connector=Connector(
        forge=f"{__name__}.forge:GitHub",
        group=f"{__name__}.group:GitHubOwner",
        products=("GitHub",),
        url_setting="GITHUB_API_URL",
        default_url="https://api.github.com",
        api_path="/api/v3",
        credentials={
            "token": Setting("GITHUB_TOKEN"),
            "app_id": Setting("GITHUB_APP_ID", "text"),
            "app_key": Setting("GITHUB_APP_KEY", "key"),
        },
        takes_short_names=True,
    ),
    public_host="github.com",
    file_view="blob|blame|tree",
    anchor=r"#discussion_([\w-]+)",
    # Every inline comment of a mailed review may carry the review's anchor, so that is not one.
    own_anchor=r"(#(?:discussion_r|issuecomment-)\d+)",
    bots=r"copilot(?:-[\w-]+)?|.*\[bot\]",
)
