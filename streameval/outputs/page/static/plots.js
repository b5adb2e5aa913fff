// Plots. Plotly reads markup in its labels, so it is given numbers only: legends are our own.

const wantedPlots = new Map();
let plotlyAsked = false;
let zoom = null; // The stretch of time that the reader chose, for all plots and across refreshes.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const tint = (name, alpha) => colour(name) + Math.round(alpha * 255).toString(16).padStart(2, "0");
/** Plotly shows a date's text as it is, which makes every axis UTC. */
const stamp = (time) => new Date(time).toISOString().slice(0, -1);
const SIDES = ["first", "second"];

/** A place for a plot, which `drawPlots` fills. `axes` are merged into the layout. */
function plot(name, label, traces, axes) {
  wantedPlots.set(`plot-${name}`, { traces, axes });
  return h("div.plot", { id: `plot-${name}`, role: "img", "aria-label": label });
}

function line(x, y, tone, style = {}) {
  const alone = (at) => y[at - 1] == null && y[at + 1] == null;
  const marker = { color: colour(tone), size: y.map((_, at) => (alone(at) ? 5 : 0)), opacity: 1, line: { width: 0 } };
  const hovertemplate = "%{y:,.4~r}<extra></extra>";
  return { x, y, mode: "lines+markers", marker, cliponaxis: false, hovertemplate, line: { color: colour(tone), width: 2, ...style } };
}

const guide = (x, y, tone = "muted") => ({ ...line(x, y, tone, { dash: "4px,4px", width: 1.25 }), hoverinfo: "skip", hovertemplate: null });

/** The area between `low` and `high`, in one piece for each stretch without a gap. */
function band(times, low, high, tone) {
  const [x, y] = [[], []];
  let run = [];
  for (let at = 0; at <= times.length; at++) {
    if (low[at] != null) {
      run.push(at);
    } else if (run.length) {
      const back = run.toReversed();
      x.push(...run.map((n) => times[n]), ...back.map((n) => times[n]), null);
      y.push(...run.map((n) => low[n]), ...back.map((n) => high[n]), null);
      run = [];
    }
  }
  return { x, y, mode: "none", fill: "toself", fillcolor: tint(tone, 0.16), hoverinfo: "skip" };
}

/** Entries are [kind of swatch, text]. */
function legend(entries) {
  return h("p.legend", entries.filter(Boolean).map(([kind, text]) => h("span", h(`i.${kind}`), text)));
}

function layout({ x, y, ...rest }) {
  const axis = (own) => ({
    gridcolor: colour("grid"),
    zeroline: false,
    ticklabelstandoff: 4,
    automargin: true,
    fixedrange: true,
    ...own,
    title: own.title && { text: own.title, standoff: 8 },
  });
  return {
    margin: { l: 44, r: 10, t: 6, b: 24 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("edge"), font: { color: colour("text") } },
    showlegend: false,
    dragmode: false,
    xaxis: axis(x.type === "date" ? { ...x, range: [...(zoom ?? x.range)] } : x),
    yaxis: axis({ nticks: 6, ...y }),
    ...rest,
  };
}

/** With a mouse, dragging zooms in on a stretch of time and a double click zooms out. */
function timeAxes(range, y) {
  const mouse = matchMedia("(pointer: fine)").matches;
  const x = { type: "date", range: range.map(stamp), showgrid: false, nticks: 5, tickangle: 0, fixedrange: !mouse };
  return { x: { ...x, hoverformat: "%Y-%m-%d %H:%M:%S UTC" }, y, dragmode: mouse && "zoom" };
}

async function drawPlots() {
  if (!wantedPlots.size) return;
  if (!window.Plotly) return askForPlotly();
  for (const [id, wanted] of [...wantedPlots]) {
    const element = document.getElementById(id);
    if (!element || wantedPlots.get(id) !== wanted) continue;
    const size = { width: element.clientWidth, height: element.clientHeight };
    const options = { displayModeBar: false, showTips: false, doubleClick: "autosize" };
    await Plotly.react(element, wanted.traces, { ...layout(wanted.axes), ...size }, options);
    element.removeAllListeners("plotly_relayout");
    element.on("plotly_relayout", zoomed);
    await new Promise((resume) => setTimeout(resume)); // Lets a click through between plots.
  }
}

function zoomed(change) {
  if (!("xaxis.range[0]" in change || "xaxis.autorange" in change)) return;
  zoom = change["xaxis.autorange"] ? null : [change["xaxis.range[0]"], change["xaxis.range[1]"]];
  drawPlots();
}

function askForPlotly() {
  if (plotlyAsked) return;
  plotlyAsked = true;
  const script = h("script", { src: new URL(document.querySelector("meta[name=plotly]").content, BASE) });
  script.onload = drawPlots;
  script.onerror = () => (plotlyAsked = false);
  document.head.append(script);
}
