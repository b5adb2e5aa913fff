# BentoML's monitoring logs, for a service that calls bentoml.monitor("fraud") and logs its
# score as p_fraud. Send each label to /v1/events: {"id": "1234567890123456789", "label": 1}

sources:
  - type: file
    name: bentoml
    path: monitoring/fraud/data/data.*.log*
    # BentoML writes the server's local time, with no zone. Name that server's zone here.
    timezone: UTC
    set: {model: fraud}
    fields:
      # In decimal, while X-BentoML-Request-ID gives callers hexadecimal, and shared by all rows
      # of a batch. If you can, log an id of your own as a column and name that instead.
      id: request_id
      score: p_fraud
