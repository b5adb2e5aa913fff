"""Recording the trends' points within a budget. When time is short, they lie further apart."""

from streameval.daemon.budget import TRENDS_SHARE, Budget
from streameval.engine import Engine


class Recording:
    def __init__(self) -> None:
        # Half for the metrics from tallies, and half for those from histograms.
        self._budgets = {ranking: Budget(TRENDS_SHARE / 2) for ranking in (False, True)}

    def tick(self, engine: Engine) -> None:
        for ranking, budget in self._budgets.items():
            for record in engine.trends_due(ranking=ranking):
                if budget.wait():
                    break
                with budget.spending():
                    record()
