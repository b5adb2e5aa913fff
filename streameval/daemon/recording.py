"""Recording the trends' points within a budget. When time is short, they lie further apart."""

from streameval.daemon.budget import Budget
from streameval.engine import Engine

SHARE = 0.01
"""Of the time, for the metrics from tallies; and as much again for those from histograms."""


class Recording:
    def __init__(self) -> None:
        self._budgets = {False: Budget(SHARE), True: Budget(SHARE)}

    def tick(self, engine: Engine) -> None:
        for ranking, budget in self._budgets.items():
            for record in engine.trends_due(ranking=ranking):
                if budget.wait():
                    break
                with budget.spending():
                    record()
