"""GitLab."""

from bot.forges.kind import Connector, Kind, ReviewShape, Setting

KIND = Kind(
    reviews=[
        ReviewShape(r"/(?P<repository>[^\s?#]+?)(?:/-)?/merge_requests/(?P<number>\d+)", sign="!")
    ],
    connector=Connector(
        forge=f"{__name__}.forge:GitLab",
        group=f"{__name__}.forge:GitLabGroup",
        products=("GitLab",),
        url_setting="GITLAB_URL",
        default_url="https://gitlab.com",
        credentials={"token": Setting("GITLAB_TOKEN")},
    ),
    public_host="gitlab.com",
    file_view="-/(?:blob|blame|tree)",
    own_anchor=r"(#note_\d+)",
    bots=r"gitlab ?duo|gitlab-[\w-]*bot",
)
