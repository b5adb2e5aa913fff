// Loading what the place needs, drawing it, and doing so again while the page is live and seen.

const REFRESH = 2000;
const SLOWEST = 30_000;

let visit = 0; // Rises with each refresh, so that a late answer to an earlier one is dropped.
let timer = null;
let shown = null; // The overview, and a function that builds the view.
let trouble = null;
let knownCurves = new Map();

function header(overview, place) {
  const tab = (target, text, current) => h("a", { href: address(target), "aria-current": current && "page" }, text);
  const firing = overview?.states.firing;
  const stalled = overview?.age > 10 && `the figures are ${duration(1000 * overview.age)} old`;
  const time = overview && (LIVE || overview.timed) ? moment(overview.time) : "";
  const status = trouble || stalled
    ? h("span.status.lost", { role: "alert" }, `Not live: ${trouble || stalled}. `, time && `Showing ${time}.`)
    : h("span.status", LIVE ? h("i.live") : "Replay", time && (LIVE ? time : ` up to ${time}`));
  return h(
    "header",
    h("a.brand", { href: address({}) }, "streameval"),
    h(
      "nav",
      tab({}, ["Overview", firing > 0 && h("span.pill.bad", amount(firing))], !place.model && place.view !== "pipeline"),
      tab({ view: "pipeline" }, "Pipeline", place.view === "pipeline"),
    ),
    status,
  );
}

function render() {
  const place = here();
  const firing = LIVE && shown?.overview.states.firing;
  document.title = [firing && `(${firing})`, place.model && `${place.model} ·`, "streameval"].filter(Boolean).join(" ");
  wantedPlots.clear();
  const plots = [...document.querySelectorAll(".plot")];
  const main = h(trouble ? "main.stack.outdated" : "main.stack", shown?.view());
  morph(document.getElementById("page"), h("div", { id: "page" }, header(shown?.overview, place), main));
  plots.filter((element) => !element.isConnected).forEach((element) => window.Plotly?.purge(element));
  drawPlots();
}

/** Yields the view as its data comes in: the curves, which may take long, come last. */
async function* stages(overview, asked) {
  if (asked.view === "pipeline") return yield () => pipelineView(overview);
  if (!asked.model) {
    const lead = overview.alerts.length > 0 && (await load("series", overview.alerts[0].place));
    return yield () => overviewView(overview, asked, lead);
  }
  const place = completed(asked, overview);
  if (!place) return yield () => notice(`There is no model named ${asked.model}. `, link({}, "See all models."));
  const places = [place, ...(place.vs ? [{ ...place, model: place.vs }] : [])];
  const keys = places.map((each) => JSON.stringify(KEY.map((name) => each[name])));
  const [segments, ...series] = await Promise.all([
    place.view === "segments" && load("segments", { ...place, slice: null, segment: null }),
    ...places.map((each) => load("series", each)),
  ]);
  const view = () => {
    const sides = places.map(({ model }, at) => ({ name: model, series: series[at], curves: knownCurves.get(keys[at]) }));
    return modelView(overview, place, sides, segments);
  };
  yield view;
  const curves = await Promise.all(places.map((each) => load("curves", each)));
  knownCurves = new Map(keys.map((key, at) => [key, curves[at]]));
  yield view;
}

async function refresh() {
  clearTimeout(timer);
  const [mine, start] = [++visit, performance.now()];
  let wait = SLOWEST / 6;
  try {
    const overview = await load("overview");
    let spent = null;
    for await (const view of stages(overview, here())) {
      if (mine !== visit) return;
      spent ??= performance.now() - start;
      [shown, trouble] = [{ overview, view }, null];
      render();
    }
    wait = Math.max(REFRESH, 1000 * overview.wait, 10 * spent);
  } catch (error) {
    if (mine !== visit) return;
    trouble = ["TypeError", "TimeoutError"].includes(error.name) ? "the daemon does not answer" : error.message;
    render();
  }
  if (LIVE && mine === visit) timer = setTimeout(() => document.hidden || refresh(), Math.min(wait, SLOWEST));
}

function go(target, replace = false) {
  const before = here();
  zoom = null;
  history[replace ? "replaceState" : "pushState"](null, "", target);
  if (["model", "segment"].some((name) => before[name] !== here()[name])) scrollTo(0, 0);
  refresh();
}

document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a[href]");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(anchor.getAttribute("href"));
});
document.addEventListener("input", ({ target }) => {
  go(address(chosenPlace(here(), target.name, target.value)), target.matches("input"));
});
document.addEventListener("visibilitychange", () => LIVE && !document.hidden && refresh());
addEventListener("popstate", refresh);
addEventListener("resize", drawPlots);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", render);
refresh();
