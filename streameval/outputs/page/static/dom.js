// Building elements, and spelling numbers and times. Strings only ever become text nodes.

/** h("a.pill.ok", {href}, "text", ...children). Children that are null or false are left out. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (value !== false && value != null) element.setAttribute(name, value);
    }
  }
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) element.append(child);
  }
  return element;
}

/** Make `old` like `fresh` in place, so that focus, selection and plots outlast a refresh. */
function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.classList.contains("plot")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  const chosen = fresh.value;
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((child, at) => (before[at] ? morph(before[at], child) : old.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
  if (old.matches("select, input:not(:focus)") && old.value !== chosen) old.value = chosen;
}

/** Columns whose title starts with "#" hold numbers; with "~" too, a phone leaves them out. */
function table(titles, rows) {
  const kind = (at) => (titles[at].includes("#") ? ".number" : "") + (titles[at].includes("~") ? ".wide" : "");
  const head = h("tr", titles.map((title, at) => h(`th${kind(at)}`, title.replace(/^[#~]+/, ""))));
  const body = rows.map((row) => h("tr", row.map((cell, at) => h(`td${kind(at)}`, cell ?? ""))));
  return h("div.scroll", h("table", h("thead", head), h("tbody", body)));
}

const card = (title, ...body) => h("section.card", h("h3", title), body);
const muted = (...text) => h("span.muted", text);
const notice = (...text) => h("p.notice", text);

const COUNTS = /^(events|predictions|(true|false)_(posi|nega)tives)$/;
const TITLES = {
  f1: "F1",
  roc_auc: "ROC AUC",
  roc_auc_error_bound: "ROC AUC error bound",
  estimated_roc_auc: "Estimated ROC AUC",
  gains_auc: "Gains AUC",
  lift_auc: "Lift AUC",
  score_psi: "Score PSI",
  mcc: "MCC",
  ks: "KS",
  events: "Labelled events",
};

const titled = (name) => TITLES[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
const plural = (number, noun) => `${amount(number)} ${noun}${number === 1 ? "" : "s"}`;

function amount(value) {
  if (value == null) return "–";
  const digits = Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en", digits);
}

function figure(metric, value) {
  if (value == null || COUNTS.test(metric) || Math.abs(value) >= 100) return amount(value);
  // Scores may crowd near 1, where three decimals would not tell thresholds apart.
  if (metric === "best_threshold" && value > 0.99 && value < 1) return value.toFixed(2 - Math.floor(Math.log10(1 - value)));
  return value && Math.abs(value) < 0.01 ? value.toPrecision(2) : value.toFixed(3);
}

/** The interval of a [value, low, high]. */
function interval(metric, [, low, high] = []) {
  return low == null ? "" : `${figure(metric, low)}–${figure(metric, high)}`;
}

const moment = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([n]) => seconds >= 2 * n) ?? [1, "s"];
  return `${Math.round(seconds / size)} ${unit}`;
}

const STATES = {
  firing: ["bad", "Firing"],
  pending: ["warn", "Pending"],
  no_data: ["warn", "No data"],
  uncertain: ["plain", "Uncertain"],
  ok: ["good", "OK"],
  model: ["bad", "Model problem"],
  pipeline: ["bad", "Pipeline problem"],
  empty: ["plain", "No events"],
  unwatched: ["plain", "No rules"],
};

function pill(state) {
  const [tone, words] = STATES[state];
  return h(`span.pill.${tone}`, state === "firing" && !LIVE ? "Fired" : words);
}
