"""Gitea and Forgejo."""

from bot.forges.kind import SEGMENT, Connector, Kind, ReviewShape, Setting

KIND = Kind(
    reviews=[
        ReviewShape(
            # Under /repos lies GitHub's API.
            rf"(?P<root>/(?!repos/){SEGMENT})?/(?P<repository>{SEGMENT}/{SEGMENT})"
            r"/pulls/(?P<number>\d+)",
            repository_url="{site}{root}/{repository}",
            is_vague=True,
        )
    ],
    connector=Connector(
        forge=f"{__name__}.forge:Gitea",
        group=f"{__name__}.forge:GiteaOwner",
        products=("Gitea", "Forgejo"),
        url_setting="GITEA_URL",
        credentials={"token": Setting("GITEA_TOKEN")},
    ),
    public_host="codeberg.org",
    file_view="(?:src|blame)/(?:branch|commit|tag)",
    bots="(?:gitea|forgejo)-actions",
)
