"""Azure DevOps, as a service and as a server."""

from bot.forges.kind import SEGMENT, Connector, Kind, ReviewShape, Setting

# The host, the path down to the organisation or collection, and that one's usual address.
_ORGANISATIONS = [
    (r"(?P<owner>[\w-]+)\.visualstudio\.com", "(?:/DefaultCollection)?+", "https://dev.azure.com"),
    (SEGMENT, rf"(?P<root>/tfs)?+/(?P<owner>{SEGMENT})", "{site}{root}"),
]
# A link may leave out a project that has its repository's name.
_PROJECTS = [(rf"/(?P<project>{SEGMENT})", "{project}"), ("", "{name}")]

KIND = Kind(
    reviews=[
        ReviewShape(
            rf"{owner}{in_project}/_git/(?P<name>{SEGMENT})/pullrequest/(?P<number>\d+)",
            host=host,
            sign="!",
            url=f"{root}/{{owner}}/{project}/_git/{{name}}/pullrequest/{{number}}",
            repository=f"{{owner}}/{project}/{{name}}",
            repository_url=f"{root}/{{owner}}/{project}/_git/{{name}}",
        )
        for host, owner, root in _ORGANISATIONS
        for in_project, project in _PROJECTS
    ],
    connector=Connector(
        forge=f"{__name__}.forge:AzureDevOps",
        group=f"{__name__}.forge:AzureProject",
        products=("Azure DevOps",),
        url_setting="AZURE_DEVOPS_URL",
        credentials={"token": Setting("AZURE_DEVOPS_TOKEN")},
        site_path=rf"(?<!\.visualstudio\.com)(?:/tfs)?/{SEGMENT}",
    ),
    public_host="dev.azure.com",
)
