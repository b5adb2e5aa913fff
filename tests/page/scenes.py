"""Events and configs that several tests look at."""

from streameval.config import load_config
from streameval.events import Decoder, Format
from streameval.times import DAY
from tests.support.daemon import json_lines

START = 20_000 * DAY
HOSTILE = "</script><script>window.ran=1</script><img src=x onerror='window.ran=1'> & é#?"
RECALL_LOW = {
    "name": "RecallLow",
    "metric": "recall",
    "window": "1h",
    "slice": "country",
    "below": 0.8,
}
CONFIG = {"windows": ["1h"], "defaults": {"slices": ["country"]}, "alerts": [RECALL_LOW]}


def outcomes(caught, missed, **fields):
    """So many positives above and below the threshold, and as many negatives below it."""
    scores = [(0.9, 1)] * caught + [(0.2, 1)] * missed + [(0.1, 0)] * (caught + missed)
    return [{"score": score, "label": label, **fields} for score, label in scores]


def ingest(engine, events, now):
    batch = Decoder(engine.config).decode(json_lines(events), Format.JSON_LINES)
    engine.ingest(batch, now)


def config(**changes):
    return load_config(CONFIG | changes)


def plotted(page, name):
    """The traces that Plotly has drawn in a plot."""
    page.locator(f"#plot-{name} .main-svg").first.wait_for()
    return page.locator(f"#plot-{name}").evaluate("plot => plot.data")
