"""GitLab."""

from bot.sources.forges.kind import Kind, ReviewShape

KIND = Kind(
    reviews=[
        ReviewShape(r"/(?P<repository>[^\s?#]+?)(?:/-)?/merge_requests/(?P<number>\d+)", sign="!")
    ],
    public_host="gitlab.com",
    file_view="-/(?:blob|blame|tree)",
    own_anchor=r"(#note_\d+)",
    bots=r"gitlab ?duo|gitlab-[\w-]*bot",
)
