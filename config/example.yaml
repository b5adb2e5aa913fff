# A starting point. Every key is optional; docs/config.md describes them all.
#   streameval check -c config/example.yaml
#   streameval serve -c config/example.yaml

windows: [5m, 1h, 24h]

# Where each field is in your events. These are the defaults.
fields:
  timestamp: timestamp
  model: model
  id: id
  score: score
  label: label

# For every model, listed below or not.
defaults:
  slices: [country]

models:
  fraud:
    threshold: 0.8
    slices: [country, version, [country, device]]
    value: {true_positive: 90, false_positive: -4}
  churn:
    positive: [left]
    negative: [stayed]
    windows: [24h, 5000 events]
  intent:
    classes: [buy, browse, support]

alerts:
  - name: FraudRecallLow
    model: fraud
    metric: recall
    window: 1h
    below: 0.8
    for: 5m
    severity: critical
  - name: PrecisionFell
    metric: precision
    window: 1h
    slice: country
    drop: 0.05
    baseline: 24h
  - name: FraudSilent
    model: fraud
    metric: predictions
    window: 5m
    below: 1
    for: 5m

# POST /v1/events is always on. To read files too:
# sources:
#   - {type: file, path: logs/*.jsonl}

# Alerts show in /metrics, the report and the log. To send them too:
# notify:
#   - {type: alertmanager, urls: ["http://localhost:9093"]}
#   - {type: slack, url: "${SLACK_URL}"}
