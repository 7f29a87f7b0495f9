"""Declares what `serve` tells Prometheus. No label holds a name or anybody's words."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_PREFIX = "precedent"
_SECONDS = (0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32)

registry = CollectorRegistry()
ProcessCollector(namespace=_PREFIX, registry=registry)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, namespace=_PREFIX, registry=registry)


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(name, meaning, labels, namespace=_PREFIX, registry=registry)


questions = _counter("questions", "Questions, by route and outcome.", "route", "outcome")
answer_seconds = Histogram(
    "answer_seconds",
    "The time from a question to its answer.",
    ["route"],
    namespace=_PREFIX,
    registry=registry,
    buckets=_SECONDS,
)
slack_unanswered = _counter("slack_unanswered", "Slack's requests that got no answer.", "reason")
api_errors = _counter("api_errors", "Requests on the API's port that got no answer.", "status")
up = _gauge("up", "1 while questions can arrive and be answered.")
comments = _gauge("comments", "The comments that are stored.")
awaiting_vectors = _gauge("awaiting_vectors", "The remarks that are not embedded yet.")
sources = _gauge("sources", "The followed repositories and the dropped files.")
source_problems = _gauge("source_problems", "The sources that `doctor` would name.")
oldest_sync = _gauge(
    "oldest_sync_timestamp_seconds", "When the stalest repository was last synced, or 0."
)
job_failed = _gauge("job_failed", "1 if a background job's last run failed.", "kind")
