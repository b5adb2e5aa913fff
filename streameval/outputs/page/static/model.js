// One model, window, segment and class: the choices, the headline figures, and three views.

const TABS = { trends: "Trends", curves: "Matrix and curves", segments: "Segments" };
const TILES = ["precision", "recall", "f1", "roc_auc", "events", "label_coverage"];

/** The place with what its URL leaves out filled in; null if there is no such model. */
function completed(place, overview) {
  const model = overview.models.find(({ name }) => name === place.model);
  if (!model) return null;
  const window = place.window ?? model.window;
  const timed = LIVE || overview.timed;
  return { ...place, window, view: Object.hasOwn(TABS, place.view) ? place.view : timed ? "trends" : "curves" };
}

function chooser(label, name, options, chosen) {
  const each = options.map(([value, text]) => h("option", { value, selected: value === (chosen ?? "") }, text));
  return h("label", label, h("select", { name }, each));
}

function modelView(overview, place, sides, segments) {
  const [{ series }] = sides;
  const whole = { ...place, slice: null, segment: null };
  const title = h("h1", place.slice ? [link(whole, place.model), muted(" / ", place.slice, " = "), place.segment] : place.model);
  const head = h("div.heading", title, controls(overview, place));
  if (series.absent) return [head, notice(`Nothing to show: ${series.absent}. `, link({ model: place.model }, "See the whole model."))];
  const shown = sides.filter((side) => !side.series.absent);
  const tabs = Object.entries(TABS).map(([view, text]) => {
    const target = { ...(view === "segments" ? whole : place), view, all: null, find: null };
    return h("a", { href: address(target), "aria-current": view === place.view && "page" }, text);
  });
  const age = Math.max(...shown.map(({ curves }) => overview.time - (curves?.time ?? overview.time)));
  const views = {
    trends: () => trendsView(shown),
    curves: () => curvesView(shown),
    segments: () => segmentsView(segments, place),
  };
  return [
    head,
    alertsHere(overview, place, series),
    series.note && notice(series.note),
    sides[1]?.series.absent && notice(`Nothing to compare with: ${sides[1].series.absent}.`),
    h("div.tiles", TILES.map((metric) => tile(metric, shown))),
    age > 10_000 && notice(`Curves and ranking metrics are ${duration(age)} old, to leave the daemon its time.`),
    h("div.tabs", h("nav", tabs), shown.length > 1 && legend(shown.map((side, at) => [SIDES[at], side.name]))),
    h("div", { id: `view-${place.view}` }, views[place.view]()),
    (LIVE || overview.timed) && notice(`Collecting since ${moment(series.since)}.`),
  ];
}

/** The series' own alerts; for a whole model, those of its segments and classes too. */
function alertsHere(overview, place, series) {
  const own = series.alerts.filter(({ state }) => state !== "ok");
  const within = overview.alerts.filter(({ place: its }) =>
    its.model === place.model && its.window === place.window && !place.class &&
    (place.slice ? its.slice === place.slice && its.segment === place.segment && its.class : its.slice || its.class));
  const all = [...own, ...within];
  const more = all.length > 3 && h("p", link({ all: "1" }, `${plural(all.length - 3, "more alert")}`));
  return h("div.stack", all.slice(0, 3).map((alert) => alertCard(alert, overview.time)), more);
}

function controls(overview, place) {
  const plain = (names) => names.map((name) => [name, name]);
  const model = overview.models.find(({ name }) => name === place.model);
  const alike = overview.models.filter((other) => other !== model && other.windows.includes(place.window) && String(other.classes) === String(model.classes));
  return h(
    "div.controls",
    overview.models.length > 1 && chooser("Model", "model", plain(column(overview.models, "name").toSorted()), place.model),
    chooser("Window", "window", plain(model.windows), place.window),
    model.classes.length > 0 && chooser("Class", "class", [["", "all classes"], ...plain(model.classes)], place.class),
    alike.length > 0 && chooser("Compare with", "vs", [["", "nothing"], ...plain(column(alike, "name"))], place.vs),
  );
}

function tile(metric, sides) {
  const [value, other] = sides.map((side) => valueOf(side, metric) ?? []);
  const below = other ? h("b.second", figure(metric, other[0])) : muted(interval(metric, value) || "\u00a0");
  return h("div.card.tile", muted(metric === "events" ? "Labelled" : titled(metric)), h(other ? "strong.first" : "strong", figure(metric, value[0])), below);
}

/** Where choosing `value` in the control called `name` leads. */
function chosenPlace(place, name, value) {
  return name === "model" ? { model: value, view: place.view } : { ...place, [name]: value };
}
