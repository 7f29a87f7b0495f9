"""Gitea and Forgejo. Their links are understood."""

from bot.forges.kind import SEGMENT, Kind, ReviewShape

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
    public_host="codeberg.org",
)
