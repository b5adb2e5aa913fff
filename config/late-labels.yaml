# Card payments whose only labels are chargebacks. docs/late-labels.md works through an example.
#   streameval replay -c config/late-labels.yaml payments.csv chargebacks.csv
#   streameval serve -c config/late-labels.yaml

models:
  fraud:
    threshold: 0.8
    slices: [country]
    # An early reading, and the final one.
    windows: [7d after 7d, 7d after 30d]
    join:
      wait: 30d
      # A payment that nobody has disputed by then was good...
      default_label: 0
      # ...unless it was blocked, since a blocked payment cannot be disputed.
      default_unless: {decision: [block]}

alerts:
  - {name: RecallLow, model: fraud, metric: recall, window: 7d after 7d, drop: 0.1, baseline: 28d}
  # Without chargebacks every payment looks good, and recall has nothing to say.
  - {name: ChargebacksStopped, model: fraud, metric: label_coverage, window: 7d after 7d, below: 0.001}
