"""The dashboard that says whether the pipeline, and not the model, broke."""

from deploy.grafana.panels import board, graph, matches, stat

INSTANCE = matches("instance")


def of(metric):
    return f"streameval_{metric}{{{INSTANCE}}}"


def rate(metric, by):
    return f"sum by ({by}) (rate({of(metric)}[$__rate_interval]))"


def by_source(metric):
    return {"{{source}}": of(metric)}


def dashboard():
    rows = {
        "Now": _now(),
        "Events": _events(),
        "File and Kafka sources": _sources(),
        "Late labels": _join(),
        "Notifications": _notifications(),
        "Process and store": _process(),
    }
    return board("streameval-daemon", "streameval: daemon", [], rows)


def _now():
    started = f"process_start_time_seconds{{{INSTANCE}}}"
    accepted = rate("events_accepted_total", "instance")
    rejected = rate("events_rejected_total", "instance")
    well = {"unit": "bool", "bad": "zero"}
    return [
        stat("Up", "Whether the last scrape worked.", f"up{{{INSTANCE}}}", **well),
        stat("Store writable", "If not, events are refused.", of("store_writable"), **well),
        stat(
            "Config loaded",
            "If not, the last good config still runs.",
            of("config_last_reload_successful"),
            **well,
        ),
        stat("Running for", "Since the process started.", f"time() - {started}", unit="s"),
        stat("Accepted", "Events a second.", accepted),
        stat("Rejected", "Events a second.", rejected, bad="nonzero"),
    ]


def _events():
    return [
        graph(
            "Accepted", "Events a second.", {"{{source}}": rate("events_accepted_total", "source")}
        ),
        graph(
            "Rejected",
            "Events a second. /v1/rejects has the latest examples.",
            {"{{source}}: {{reason}}": rate("events_rejected_total", "source, reason") + " > 0"},
        ),
        graph(
            "POSTs by status",
            "429: the queue is full. 503: the store cannot be written.",
            {"{{code}}": rate("http_posts_total", "code")},
            unit="reqps",
        ),
    ]


def _sources():
    return [
        graph("Up", "0 while a source cannot be read.", by_source("source_up"), span=6),
        graph(
            "Time behind",
            "Since the source was last read to its end. Cohort windows wait for it.",
            by_source("source_lag_seconds"),
            unit="s",
            span=6,
        ),
        graph("Unread in files", "On disk.", by_source("source_lag_bytes"), unit="bytes", span=6),
        graph("Unread in Kafka", "Messages.", by_source("source_lag_messages"), span=6),
    ]


def _join():
    delays = rate("label_delay_seconds_bucket", "model, le")
    return [
        graph(
            "Labels by result",
            "Labels a second that came without their prediction.",
            {"{{result}}": rate("labels_total", "result")},
            span=6,
        ),
        graph(
            "Waiting",
            "Predictions without a label yet, and labels without a prediction.",
            {"predictions of {{model}}": of("waiting_predictions"), "labels": of("waiting_labels")},
            span=6,
        ),
        graph(
            "Median label delay",
            "From a prediction to its label.",
            {"{{model}}": f"histogram_quantile(0.5, {delays})"},
            unit="s",
            span=6,
        ),
        graph(
            "Share kept to wait",
            "Below 100% at the limit max_pending.",
            {"{{model}}": of("join_sample_fraction")},
            unit="percentunit",
            span=6,
        ),
    ]


def _notifications():
    requests = {"{{receiver}}: {{result}}": rate("notifications_total", "receiver, result")}
    queued = {"{{receiver}}": of("notifications_queued")}
    return [
        graph(
            "Requests to receivers", "By whether they were taken.", requests, unit="reqps", span=12
        ),
        graph("Undelivered", "Alerts that a receiver has yet to take.", queued, span=12),
    ]


def _process():
    cpu = f"rate(process_cpu_seconds_total{{{INSTANCE}}}[$__rate_interval])"
    sizes = {
        "memory": f"process_resident_memory_bytes{{{INSTANCE}}}",
        "store": of("store_bytes"),
        "queue": of("queue_bytes"),
    }
    commits = f"histogram_quantile(0.99, {rate('commit_seconds_bucket', 'le')})"
    ages = {"counts and rates": of("report_age_seconds"), "ranking": of("ranking_age_seconds")}
    return [
        graph("CPU", "Cores in use.", {"cores": cpu}, span=6),
        graph("Size", "In memory, on disk and in the ingest queue.", sizes, unit="bytes", span=6),
        graph("Commit time", "A sender waits this long.", {"p99": commits}, unit="s", span=6),
        graph("Age of the metrics", "When they were scraped.", ages, unit="s", span=6),
    ]
