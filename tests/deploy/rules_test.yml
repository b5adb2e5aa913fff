# For `promtool test rules`. In each case the instance "ill" must alert, and "well" must not.
rule_files: [../../deploy/rules.yml]

tests:
  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="streameval",instance="ill"}', values: 1 0x9}
      - {series: 'up{job="streameval",instance="well"}', values: 1 1 1 0 0 1x5}
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: [{labels: '{alertname="StreamevalDown",instance="ill"}', value: 1}]

  - name: no target at all
    alert_rule_test:
      - alertname: StreamevalDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: streameval, severity: critical}
            exp_annotations:
              summary: streameval cannot be scraped, so no model is being watched.

  - name: the process
    interval: 1m
    input_series:
      - &up {series: 'up{job="streameval"}', values: 1x120}
      - {series: 'process_start_time_seconds{job="streameval",instance="ill"}', values: 0+60x9}
      - {series: 'process_start_time_seconds{job="streameval",instance="well"}', values: 0x4 9x4}
      - {series: 'streameval_report_age_seconds{instance="ill"}', values: 0+60x9}
      - {series: 'streameval_report_age_seconds{instance="well"}', values: 1x9}
      - {series: 'streameval_store_writable{instance="ill"}', values: 0x9}
      - {series: 'streameval_store_writable{instance="well"}', values: 1x9}
      - {series: 'streameval_config_last_reload_successful{instance="ill"}', values: 0x9}
      - {series: 'streameval_config_last_reload_successful{instance="well"}', values: 1x6 0x2}
      - {series: 'streameval_receiver_up{instance="ill",receiver="slack"}', values: 0x9}
      - {series: 'streameval_receiver_up{instance="well",receiver="slack"}', values: 1x6 0x2}
      - {series: 'streameval_clock_ahead_seconds{instance="ill"}', values: 3600x9}
      - {series: 'streameval_clock_ahead_seconds{instance="well"}', values: 2x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="StreamevalRestarting",instance="ill"}', value: 1}
          - {labels: '{alertname="StreamevalStalled",instance="ill"}', value: 1}
          - {labels: '{alertname="StreamevalStoreFailing",instance="ill"}', value: 1}
          - {labels: '{alertname="StreamevalReloadFailed",instance="ill"}', value: 1}
          - {labels: '{alertname="StreamevalCannotNotify",instance="ill"}', value: 1}
          - {labels: '{alertname="StreamevalClockAhead",instance="ill"}', value: 1}

  - name: a source that is down is not also called behind
    interval: 1m
    input_series:
      - *up
      - {series: 'streameval_source_up{instance="ill",source="a"}', values: 0x15}
      - {series: 'streameval_source_lag_seconds{instance="ill",source="a"}', values: 0+60x15}
      - {series: 'streameval_source_up{instance="ill",source="b"}', values: 1x15}
      - {series: 'streameval_source_lag_seconds{instance="ill",source="b"}', values: 0+60x15}
      - {series: 'streameval_source_up{instance="well",source="a"}', values: 1x15}
      - {series: 'streameval_source_lag_seconds{instance="well",source="a"}', values: 1x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="StreamevalSourceDown",instance="ill"}', value: 1}
          - {labels: '{alertname="StreamevalSourceBehind",instance="ill"}', value: 1}

  - name: the events
    interval: 1m
    input_series:
      - *up
      - {series: 'streameval_events_accepted_total{instance="ill",source="a"}', values: 0x90}
      - series: streameval_events_rejected_total{instance="ill",source="a",reason="bad_label"}
        values: 0+5x90
      - {series: 'streameval_events_accepted_total{instance="well",source="a"}', values: 0+999x90}
      - series: streameval_events_rejected_total{instance="well",source="a",reason="bad_label"}
        values: 0+5x90
      - {series: 'streameval_http_posts_total{instance="ill",code="429"}', values: 0+1x90}
      - {series: 'streameval_http_posts_total{instance="well",code="429"}', values: 0x86 9x3}
      - {series: 'streameval_waiting_labels{instance="ill"}', values: 0+10x90}
      - {series: 'streameval_labels_total{instance="ill",result="matched"}', values: 0+1x90}
      - {series: 'streameval_labels_total{instance="ill",result="unmatched"}', values: 0x90}
      - {series: 'streameval_waiting_labels{instance="well"}', values: 0+10x90}
      - {series: 'streameval_labels_total{instance="well",result="matched"}', values: 0+99x90}
      - {series: 'streameval_labels_total{instance="well",result="unmatched"}', values: 0x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="StreamevalRejectingEvents",instance="ill"}', value: 1}
          - {labels: '{alertname="StreamevalOverloaded",instance="ill"}', value: 1}
          - {labels: '{alertname="StreamevalLabelsUnmatched",instance="ill"}', value: 1}
