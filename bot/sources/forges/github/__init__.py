"""GitHub, GitHub Enterprise Cloud and GitHub Enterprise Server."""

from bot.sources.forges.kind import Kind, ReviewShape

KIND = Kind(
    reviews=[ReviewShape(r"/(?P<repository>[^/\s]+/[^/\s]+)/pull/(?P<number>\d+)")],
    public_host="github.com",
    file_view="blob|blame|tree",
    anchor=r"#discussion_([\w-]+)",
    # Every inline comment of a mailed review may carry the review's anchor, so that is not one.
    own_anchor=r"(#(?:discussion_r|issuecomment-)\d+)",
    bots=r"copilot(?:-[\w-]+)?|.*\[bot\]",
)
