"""Gerrit, with Gitiles for its files."""

from bot.forges.kind import Connector, Kind, ReviewShape, Setting

KIND = Kind(
    reviews=[
        ReviewShape(
            r"(?P<root>/[^/\s]+)??/c/(?P<repository>[^\s?#]+?)/\+/(?P<number>\d+)",
            repository_url="{site}{root}/{repository}",
        )
    ],
    connector=Connector(
        forge=f"{__name__}.forge:Gerrit",
        group=f"{__name__}.forge:GerritPrefix",
        products=("Gerrit",),
        url_setting="GERRIT_URL",
        credentials={
            "user": Setting("GERRIT_USER", "text"),
            "password": Setting("GERRIT_PASSWORD"),
        },
        ssh_port="29418",
    ),
    file_view=r"\+",
    anchor=r"/comment/([\w-]+)",
    own_anchor=r"/\+/\d+(/comment/[\w-]+)/?",
)
