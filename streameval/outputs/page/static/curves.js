// The window as it is now: its confusion matrix, its curves, and every number.

const UNIT = { range: [-0.02, 1.02], dtick: 0.2 };
const column = (rows, key) => rows.map((row) => row[key]);

function curvesView(sides) {
  const [{ curves, series }] = sides;
  const matrices = sides.map((side) => confusionCard(side, sides.length > 1));
  const waiting = !curves && notice("Working out the curves…");
  const hint = curves && !curves.roc && !curves.absent && notice("Choose a class to see its curves against the rest.");
  const unscored = curves?.roc?.length === 0 && notice("Curves need labelled scores of both classes.");
  const drawn = sides.map((side) => side.curves ?? {});
  const plots = [rocCard(sides), precisionRecallCard(sides), gainsCard(drawn), liftCard(drawn), calibrationCard(drawn), ...thresholdCards(drawn, series.cut_off)];
  return [waiting, hint, unscored, h("div.grid.tall", matrices, plots), numbersCard(sides)];
}

function confusionCard({ name, series: { classes, confusion } }, named) {
  const rows = confusion.map((row, truth) => {
    const sum = row.reduce((a, b) => a + b, 0);
    const cells = row.map((weight, predicted) => {
      const share = sum ? weight / sum : 0;
      const shade = `${truth === predicted ? "right" : "wrong"}.shade${Math.ceil(4 * Math.max(share - 0.005, 0))}`;
      return h(`td.${shade}`, amount(weight), classes.length < 5 && h("small", sum ? `${(100 * share).toFixed(1)}%` : "–"));
    });
    return h("tr", h("th", { scope: "row" }, classes[truth]), cells);
  });
  const head = h("tr", h("td"), classes.map((text) => h("th", { scope: "col" }, text)));
  const matrix = h("div.scroll", h("table.matrix", h("thead", head), h("tbody", rows)));
  const title = h("h3", named ? `Confusion matrix of ${name}` : "Confusion matrix");
  return h(`section.card${classes.length > 3 ? ".broad" : ""}`, title, matrix, h("p.legend", "Rows are the truth and columns the prediction, shaded by their share of the row."));
}

/** A card with a line for each side that has such a curve; nothing if none has. */
function curveCard(name, title, pointsBySide, extras, x, y, key, style) {
  const lines = pointsBySide.map((points, at) => points?.length > 0 && line(column(points, 0), column(points, 1), SIDES[at], style)).filter(Boolean);
  const axes = { x: { hoverformat: ".4~r", ...x }, y };
  return lines.length > 0 && card(title, plot(name, name, [...extras.filter(Boolean), ...lines], axes), legend(key));
}

function servedAt(sides, xMetric, yMetric) {
  return sides.map(({ series: { values } }, at) => ({
    x: [values[xMetric][0]],
    y: [values[yMetric][0]],
    mode: "markers",
    marker: { size: 10, color: colour(SIDES[at]) },
    hoverinfo: "skip",
  }));
}

const SERVED = ["dot", "as served"];
const RANDOM = ["guide", "random"];

function rocCard(sides) {
  const extras = [guide([0, 1], [0, 1]), ...servedAt(sides, "false_positive_rate", "recall")];
  const axes = [{ ...UNIT, title: "False positive rate" }, { ...UNIT, title: "Recall" }];
  return curveCard("roc", ["ROC curve", currentValues("roc_auc", sides)], sides.map((side) => side.curves?.roc), extras, ...axes, [SERVED, RANDOM]);
}

function precisionRecallCard(sides) {
  const [prevalence] = sides[0].series.values.prevalence;
  const extras = [guide([0, 1], [prevalence, prevalence]), ...servedAt(sides, "recall", "precision")];
  const axes = [{ ...UNIT, title: "Recall" }, { ...UNIT, title: "Precision" }];
  const title = ["Precision and recall", currentValues("average_precision", sides)];
  return curveCard("precision-recall", title, sides.map((side) => side.curves?.precision_recall), extras, ...axes, [SERVED, RANDOM]);
}

function gainsCard(drawn) {
  const share = { ...UNIT, tickformat: ".0%" };
  const axes = [{ ...share, title: "Events, highest scores first" }, { ...share, title: "Positives caught" }];
  return curveCard("gains", "Cumulative gains", column(drawn, "gains"), [guide([0, 1], [0, 1])], ...axes, [RANDOM]);
}

function liftCard(drawn) {
  const bars = drawn.map(({ deciles }, at) => deciles?.some((row) => row.lift != null) && {
    type: "bar",
    x: column(deciles, "decile"),
    y: column(deciles, "lift"),
    marker: { color: colour(SIDES[at]), line: { width: 0 } },
    hovertemplate: "%{y:.3~r}<extra></extra>",
  }).filter(Boolean);
  const axes = { x: { title: "Decile, highest scores first", dtick: 1, showgrid: false, range: [0.4, 10.6] }, y: { title: "Lift" } };
  return bars.length > 0 && card("Lift by decile", plot("lift", "Lift by decile", [...bars, guide([0.4, 10.6], [1, 1])], axes), legend([RANDOM]));
}

function calibrationCard(drawn) {
  const dots = drawn.map(({ reliability = [] }, at) => {
    const most = Math.max(...column(reliability, "weight"));
    const marker = { color: colour(SIDES[at]), size: reliability.map(({ weight }) => 5 + 12 * Math.sqrt(weight / most)), line: { width: 0 } };
    return { x: column(reliability, "predicted"), y: column(reliability, "observed"), mode: "markers", marker, hoverinfo: "skip" };
  });
  const points = drawn.map(({ reliability }) => reliability?.map((row) => [row.predicted, row.observed]));
  const axes = [{ ...UNIT, title: "Predicted probability" }, { ...UNIT, title: "Share that was positive" }];
  return curveCard("calibration", "Calibration", points, [guide([0, 1], [0, 1]), ...dots], ...axes, [["dot", "sized by events"], ["guide", "perfect"]], { width: 0.5 });
}

function thresholdCards(drawn, cutOff) {
  const by = (key) => drawn.map(({ thresholds }) => thresholds?.filter((row) => row[key] != null).map((row) => [row.threshold, row[key]]));
  const served = (values) => cutOff != null && guide([cutOff, cutOff], [Math.min(...values), Math.max(...values)]);
  const key = cutOff != null && ["guide", `threshold ${cutOff}`];
  const recalls = by("recall").map((points, at) => points && line(column(points, 0), column(points, 1), SIDES[at], { dash: "2px,3px" }));
  const values = by("value").flatMap((points) => column(points ?? [], 1));
  const x = { title: "Threshold" };
  return [
    curveCard("threshold", "Precision and recall by threshold", by("precision"), [served([0, 1]), ...recalls], x, UNIT, [["first", "precision"], ["dotted", "recall"], key]),
    curveCard("value", "Value by threshold", by("value"), [served(values)], x, { title: "Value per event" }, [key]),
  ];
}

function numbersCard(sides) {
  const metrics = Object.keys({ ...sides[0].series.values, ...sides[0].curves?.values });
  const entries = metrics.map((metric) => {
    const values = sides.map((side, at) => {
      const value = valueOf(side, metric) ?? [];
      const text = figure(metric, value[0]);
      return h(`dd${sides.length > 1 ? `.${SIDES[at]}` : ""}`, sides.length === 1 && muted(interval(metric, value), " "), text);
    });
    return h("div", h("dt", titled(metric)), values);
  });
  return card("Every metric", h("dl.numbers", entries));
}
