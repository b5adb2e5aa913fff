// Each metric over time, with its interval, the rules' thresholds, and when they fired.
// A "side" is a model with its data; there are two while one is laid over the other.

const TREND_ORDER = [
  ...["recall", "precision", "f1", "roc_auc", "average_precision", "top_decile_lift", "accuracy", "log_loss"],
  ...["calibration_error", "business_value", "predicted_positive_rate", "prevalence"],
  ...["predictions", "events", "label_coverage"],
];
const PROPORTIONS = /^(recall|precision|f1|accuracy|roc_auc|average_precision|prevalence|label_coverage|.*_rate)$/;

function trendsView(sides) {
  const [{ series }] = sides;
  const firing = series.alerts.filter((alert) => alert.state === "firing");
  const ruled = [...firing, ...series.alerts].map((alert) => alert.metric).filter((metric, at) => at < firing.length || !TREND_ORDER.includes(metric));
  const metrics = [...new Set([...ruled, ...TREND_ORDER])].filter((metric) => sides.some((side) => side.series.trends[metric]));
  if (!metrics.length) return notice(LIVE ? "The first point is yet to be recorded." : "The events have no timestamps, so there are no trends.");
  const range = timeRange(sides);
  const cards = metrics.map((metric) => card([titled(metric), currentValues(metric, sides)], trendPlot(metric, sides, range), ruleLegend(metric, series).length > 0 && legend(ruleLegend(metric, series))));
  return [h("div.grid", cards), notice("Each point is the whole window at that time, in UTC. Bands are 95% intervals.")];
}

const valueOf = (side, metric) => side.series.values[metric] ?? side.curves?.values?.[metric];

function currentValues(metric, sides) {
  const values = sides.map((side, at) => valueOf(side, metric) && h(`span.${SIDES[at]}`, figure(metric, valueOf(side, metric)[0])));
  return h("span.now", values);
}

function timeRange(sides) {
  const starts = sides.flatMap(({ series }) => Object.values(series.trends).map(([times]) => times[0]));
  const end = sides[0].series.time;
  return [Math.min(...starts, end - 10_000), end];
}

/** The recorded points, and after them the present value where that is at hand. */
function points(metric, series) {
  const recorded = series.trends[metric] ?? [[], [], [], []];
  const now = series.values[metric];
  if (!now || series.time <= recorded[0].at(-1)) return recorded;
  return [series.time, ...now].map((value, at) => [...recorded[at], value]);
}

function thresholds(metric, series) {
  const ruled = series.alerts.filter((alert) => alert.metric === metric && alert.threshold != null);
  return [...new Map(ruled.map((alert) => [alert.name, alert])).values()];
}

const episodes = (metric, series) => series.alerts.filter((alert) => alert.metric === metric && alert.state === "firing");

function trendPlot(metric, sides, range) {
  const [traces, seen] = [[], []];
  sides.forEach(({ series }, at) => {
    const [times, values, low, high] = points(metric, series);
    const x = times.map(stamp);
    if (low) traces.unshift(band(x, low, high, SIDES[at]));
    traces.push(line(x, values, SIDES[at]));
    seen.push(...values, low?.at(-1), high?.at(-1));
  });
  const [{ series }] = sides;
  for (const { threshold } of thresholds(metric, series)) {
    traces.push(guide(range.map(stamp), [threshold, threshold], "bad"));
    seen.push(threshold);
  }
  const shapes = episodes(metric, series).map(({ started, ended }) => ({
    type: "rect",
    layer: "below",
    x0: stamp(started),
    x1: stamp(ended ?? range[1]),
    yref: "paper",
    y0: 0,
    y1: 1,
    fillcolor: tint("bad", 0.12),
    line: { width: 1, color: tint("bad", 0.25) },
  }));
  const y = { range: valueRange(metric, seen.filter((value) => value != null)) };
  return plot(metric, `${titled(metric)} over time`, traces, { ...timeAxes(range, y), shapes });
}

/** Never so narrow that a wobble fills the plot, and not stretched by a young window's band. */
function valueRange(metric, values) {
  const [low, high] = [Math.min(...values, ...(COUNTS.test(metric) ? [0] : [])), Math.max(...values)];
  const margin = Math.max(0.12 * (high - low), 0.04 * Math.abs(high)) || 0.1;
  const slack = (high - low + margin) / 30;
  return [Math.max(low - margin, low >= 0 ? -slack : -Infinity), Math.min(high + margin, PROPORTIONS.test(metric) ? 1 + slack : Infinity)];
}

function ruleLegend(metric, series) {
  const entries = thresholds(metric, series).map(({ name, threshold, moves }) => ["threshold", `${name}${moves ? ", lately" : ""} at ${amount(threshold)}`]);
  return episodes(metric, series).length ? [...entries, ["episode", "firing"]] : entries;
}

const trendLegend = (metric, [{ series }]) => legend([["first", titled(metric)], ...ruleLegend(metric, series)]);
