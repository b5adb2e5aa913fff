# Prometheus rules for what streameval cannot say of itself. They expect the job "streameval".
# docs/operations.md says what to do about each.
groups:
  - name: streameval
    rules:
      - alert: StreamevalDown
        expr: up{job="streameval"} == 0 or absent(up{job="streameval"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: streameval cannot be scraped, so no model is being watched.

      - alert: StreamevalRestarting
        expr: changes(process_start_time_seconds{job="streameval"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: streameval keeps restarting.

      - alert: StreamevalStalled
        expr: streameval_report_age_seconds > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: streameval answers, but its metrics and alerts are not being updated.

      - alert: StreamevalStoreFailing
        expr: streameval_store_writable == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: streameval cannot write to its store, and refuses events.

      - alert: StreamevalReloadFailed
        expr: streameval_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: streameval runs an old config, and would not start with the present one.

      - alert: StreamevalCannotNotify
        expr: streameval_receiver_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: streameval's alerts do not reach {{ $labels.receiver }}.

      - alert: StreamevalSourceDown
        expr: streameval_source_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.source }} cannot be read.

      - alert: StreamevalSourceBehind
        expr: streameval_source_lag_seconds > 300 and streameval_source_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.source }} is more than five minutes behind.

      - alert: StreamevalRejectingEvents
        expr: >-
          sum without (reason) (rate(streameval_events_rejected_total[10m]))
          > 0.01 * (sum without (reason) (rate(streameval_events_rejected_total[10m]))
                    + rate(streameval_events_accepted_total[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of the events from {{ $labels.source }} are rejected.

      - alert: StreamevalOverloaded
        expr: rate(streameval_http_posts_total{code="429"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: streameval keeps telling senders to try again later.

      - alert: StreamevalLabelsUnmatched
        expr: >-
          delta(streameval_waiting_labels[1h])
          + ignoring (result) increase(streameval_labels_total{result="unmatched"}[1h])
          > ignoring (result) (10 + increase(streameval_labels_total{result="matched"}[1h]))
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most labels find no prediction.

      - alert: StreamevalClockAhead
        expr: streameval_clock_ahead_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The system clock was set back, and streameval's windows stand still.
