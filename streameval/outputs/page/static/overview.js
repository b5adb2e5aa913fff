// The first screen: what fires and why, each model's health, and the trend behind the worst alert.

const FIRST_ALERTS = 5;

function overviewView(overview, place, lead) {
  if (overview.example && !overview.alerts.length) return [pipelineWarnings(overview), welcome(overview)];
  return [
    h("h1", headline(overview)),
    pipelineWarnings(overview),
    alertList(overview, place, lead),
    overview.models.length > 0 && h("section.card", modelTable(overview)),
    overview.example && welcome(overview),
  ];
}

function headline({ states, rules }) {
  if (!rules) return "No alert rules are set";
  if (!LIVE) return states.firing ? `${plural(states.firing, "alert")} fired` : "No alert fired";
  const firing = states.firing ? `${plural(states.firing, "alert")} firing` : "No alert is firing";
  const others = [states.pending && `${states.pending} pending`, states.no_data && `${states.no_data} without data`];
  return [firing, ...others].filter(Boolean).join(", ");
}

function alertList(overview, place, lead) {
  const shown = place.all ? overview.alerts : overview.alerts.slice(0, FIRST_ALERTS);
  const hidden = overview.alerts.length - shown.length;
  return [
    shown.map((alert, at) => alertCard(alert, overview.time, at === 0 && lead)),
    hidden > 0 && h("p", link({ all: "1" }, `Show ${plural(hidden, "more alert")}`)),
    !hidden && overview.alerts_left_out > 0 &&
      notice(`${plural(overview.alerts_left_out, "more alert")} are in the JSON report.`),
  ];
}

/** `series` is the data of the alert's own series, if its trend should be drawn beside it. */
function alertCard(alert, now, series) {
  const { model, window } = alert.place;
  const where = [model, placeName(alert.place), window].filter(Boolean).join(" · ");
  const lasted = duration((alert.ended ?? now) - alert.started);
  const when = `${alert.ended ? "from" : "since"} ${moment(alert.started)}, for ${lasted}`;
  const words = h(
    "div",
    h("h2", pill(alert.state), link(alert.place, alert.name), muted(alert.severity)),
    h("p.where", link(alert.place, where), muted(when)),
    h("p", alert.explanation),
  );
  const sides = series && series.trends?.[alert.metric] && [{ name: model, series }];
  const trend = sides && h("div", trendPlot(alert.metric, sides, timeRange(sides)), trendLegend(alert.metric, sides));
  return h(`article.card.alert.${STATES[alert.state][0]}${trend ? ".split" : ""}`, words, trend || null);
}

const VERDICTS = {
  model: `Its predictions ${LIVE ? "fall" : "fell"} short`,
  pipeline: `Events or labels ${LIVE ? "do" : "did"} not arrive as they should`,
  pending: "A rule is about to fire",
  no_data: "A rule has nothing to judge",
  uncertain: "Past a threshold, but that may be chance",
  empty: "Its windows are empty",
};

function modelTable({ models, time }) {
  const metrics = ["precision", "recall", "accuracy", "events", "predictions"];
  const rows = models.map((model) => [
    h("b", link({ model: model.name, window: model.window }, model.name)),
    h("div.verdict", pill(model.health), verdict(model, time)),
    model.window,
    ...metrics.map((metric) => figure(metric, model.values[metric])),
  ]);
  return table(["Model", "Health", "~Window", "#~Precision", "#Recall", "#~Accuracy", "#~Labelled", "#~Predictions"], rows);
}

function verdict(model, now) {
  const places = model.places.map((place, at) => [at ? ", " : ": ", link(place, placeName(place) || "the whole model")]);
  const more = model.places_left_out > 0 && ` and ${model.places_left_out} more`;
  const since = model.since && (LIVE ? `, for ${duration(now - model.since)}` : `, first at ${moment(model.since)}`);
  return h("span", VERDICTS[model.health], places, more, since);
}

function welcome({ example, needs_token }) {
  const url = new URL("v1/events", BASE).href.replaceAll("'", "%27");
  const token = needs_token ? ' \\\n  -H "Authorization: Bearer $STREAMEVAL_TOKEN"' : "";
  return h(
    "section.card.welcome",
    h("h1", "Waiting for the first event"),
    h("p", "An event holds a model's score and, once it is known, the true label. Send one, and it shows here:"),
    h("pre", `curl '${url}'${token} \\\n  -H 'Content-Type: application/json' \\\n  -d ${example}`),
    h("p", muted("To see a model break and an alert fire, run ", h("code", "streameval demo"), ".")),
  );
}
