// A window's segments, worst first.

const FIRST_SEGMENTS = 30;

function segmentsView(data, place) {
  if (data.absent || !data.segments.length) return notice("This model has no segments. List fields under slices in its config to see where it goes wrong.");
  const names = Object.keys(data.metrics);
  const by = names.includes(place.by) ? place.by : names[0];
  const ranked = data.metrics[by];
  const sought = (place.find ?? "").toLowerCase();
  const urgent = (at) => data.states[at] === "firing";
  const found = ranked.order.filter((at) => `${data.slices[at]} ${data.segments[at]}`.toLowerCase().includes(sought));
  const order = found.toSorted((a, b) => urgent(b) - urgent(a));
  const others = names.filter((name) => name !== by);
  const rows = order.slice(0, place.all ? Infinity : FIRST_SEGMENTS).map((at) => {
    const target = { model: place.model, window: place.window, class: place.class, vs: place.vs, slice: data.slices[at], segment: data.segments[at] };
    const flagged = ["firing", "pending"].includes(data.states[at]) ? pill(data.states[at]) : ranked.worse[at] && h("span.pill.warn", "Worse");
    return [
      h("div.verdict", h("span", muted(data.slices[at], " "), link(target, data.segments[at])), flagged),
      amount(data.events[at]),
      h("b", figure(by, ranked.values[at][0])),
      intervalBar(by, ranked.values[at], ranked.whole[0], ranked.worse[at]),
      ...others.map((name) => figure(name, data.metrics[name].values[at][0])),
    ];
  });
  const search = h("input", { type: "search", name: "find", value: place.find ?? "", placeholder: "Part of a name" });
  return h(
    "section.card",
    h("div.controls", chooser("Rank by", "by", names.map((name) => [name, titled(name)]), by), h("label", "Find", search)),
    table(["Segment", "#Labelled", `#${titled(by)}`, "~95% interval, from 0 to 1", ...others.map((name) => `#~${titled(name)}`)], rows),
    order.length > rows.length && h("p", link({ ...place, all: "1" }, `Show all ${amount(order.length)}`)),
    h("p.legend", `Ranked by the best ${titled(by)} that the evidence allows, so that a few unlucky events do not put a small segment on top. The line marks the whole model, at ${figure(by, ranked.whole[0])}; “Worse” is below it beyond chance.`),
  );
}

function intervalBar(metric, [value, low, high], whole, worse) {
  if (value == null) return "";
  const shape = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.entries(attributes).forEach(([name, text]) => element.setAttribute(name, text));
    return element;
  };
  const stroke = (kind, from, to, y1 = 9, y2 = 9) => shape("line", { class: kind, x1: `${100 * from}%`, x2: `${100 * to}%`, y1, y2 });
  const bar = shape("svg", { class: worse ? "bar worse" : "bar" });
  bar.append(stroke("track", 0, 1), stroke("range", low, high), stroke("whole", whole, whole, 0, 18), shape("circle", { cx: `${100 * value}%`, cy: 9, r: 4 }));
  return h("div", { title: interval(metric, [value, low, high]) }, bar);
}
