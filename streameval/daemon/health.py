"""The daemon's metrics about itself."""

import platform

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from streameval import __version__

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)


class Health:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        build = self._gauge(
            "build_info", "Always 1; the labels give versions.", "version", "python"
        )
        build.labels(__version__, platform.python_version()).set(1)
        self.queue_bytes = self._gauge("queue_bytes", "Bytes being read or awaiting their commit.")
        self.connections = self._gauge("http_connections", "Open HTTP connections.")
        self.posts = Counter(
            "streameval_http_posts",
            "POSTs of events that passed the access check, by the status of the answer.",
            ["code"],
            registry=self.registry,
        )
        self.commit_seconds = self._histogram("commit_seconds", "Time taken by a commit.")
        self.checkpoint_seconds = self._histogram(
            "checkpoint_seconds", "Time taken by a checkpoint."
        )
        self.store_bytes = self._gauge("store_bytes", "Size of the store on disk.")
        self.store_writable = self._gauge("store_writable", "0 while events cannot be stored.")
        self.store_failures = Counter(
            "streameval_store_failures", "Failed writes to the store.", registry=self.registry
        )
        self.clock_ahead = self._gauge(
            "clock_ahead_seconds",
            "How far the daemon's time is ahead of a clock that was set back.",
        )
        self.report_age = self._gauge("report_age_seconds", "Age of the counts and rates.")
        self.ranking_age = self._gauge("ranking_age_seconds", "Age of the ranking metrics.")
        self.reload_ok = self._gauge(
            "config_last_reload_successful", "Whether the last load of the config succeeded."
        )
        self.reload_time = self._gauge(
            "config_last_reload_success_timestamp_seconds", "When the running config was loaded."
        )

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"streameval_{name}", meaning, labels, registry=self.registry)

    def _histogram(self, name: str, meaning: str) -> Histogram:
        return Histogram(f"streameval_{name}", meaning, buckets=_SECONDS, registry=self.registry)
