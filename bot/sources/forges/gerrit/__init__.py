"""Gerrit, with Gitiles for its files."""

from bot.sources.forges.kind import Kind, ReviewShape

KIND = Kind(
    reviews=[
        ReviewShape(
            r"(?P<root>/[^/\s]+)??/c/(?P<repository>[^\s?#]+?)/\+/(?P<number>\d+)",
            repository_url="{site}{root}/{repository}",
        )
    ],
    file_view=r"\+",
    anchor=r"/comment/([\w-]+)",
    own_anchor=r"/\+/\d+(/comment/[\w-]+)/?",
)
