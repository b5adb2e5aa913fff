# Rules that suit any model. They compare it with its own past, so there is nothing to tune first.
# Try them on old events, then add your `models`, `sources` and `notify`:
#
#     streameval replay -c config/starter-rules.yaml last-month.parquet

windows: [5m, 1h, 24h]

alerts:
  # For a model that runs in batches, or rests at night, use the 24h window.
  - {name: ModelSilent, metric: predictions, window: 1h, below: 1, severity: critical}

  # A sharp fall. A small model has hours without positives, so being blind is no news here.
  - name: RecallFell
    metric: recall
    window: 1h
    drop: 0.1
    keep_firing_for: 15m
    severity: critical
    no_data: ignore
  - name: PrecisionFell
    metric: precision
    window: 1h
    drop: 0.1
    keep_firing_for: 15m
    severity: critical
    no_data: ignore

  # A smaller fall, over whole days so that a daily cycle cancels out.
  # The first rule also warns when a model's labels stop.
  - {name: RecallDrifted, metric: recall, window: 24h, drop: 0.05, baseline: 7d, keep_firing_for: 2h}
  - name: PrecisionDrifted
    metric: precision
    window: 24h
    drop: 0.05
    baseline: 7d
    keep_firing_for: 2h
    no_data: ignore

  # The scores rank worse, so another threshold would not help.
  - name: RankingDrifted
    metric: roc_auc
    window: 24h
    drop: 0.03
    baseline: 7d
    keep_firing_for: 2h
    no_data: ignore

  # At tens of thousands of positives an hour, a short window tells of a collapse sooner:
  # - {name: RecallCollapsed, metric: recall, window: 5m, drop: 0.1, keep_firing_for: 5m}
  #
  # With `slices: [country]` on a model, this finds a fall that is too small to show in the whole:
  # - {name: SegmentRecallFell, metric: recall, window: 1h, slice: country, drop: 0.1}
  #
  # Where labels take days, this tells you at once that the scores have shifted:
  # - {name: ScoresShifted, metric: score_psi, window: 1h, above: 0.25, min_events: 1000}
