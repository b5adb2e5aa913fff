// What arrives, what is rejected, how far behind the sources are, and what waits for a label.

const BEHIND_SECONDS = 60;
const total = (rows, key) => rows.reduce((sum, row) => sum + (row[key] ?? 0), 0);

/** Trouble that no alert rule needs to tell of, and that can make a sound model look bad. */
function pipelineWarnings({ pipeline, feeds = {}, store_failing, example, rejects = [] }) {
  const warnings = [store_failing && "The store cannot be written, so events are refused."];
  for (const [name, feed] of Object.entries(feeds)) {
    const problem = rejects.find(({ source, reason }) => source === name && reason === "source_error");
    if (!feed.up) warnings.push(`Source “${name}” cannot be read${problem ? `: ${problem.message}` : ""}.`);
    else if (feed.lag_seconds > BEHIND_SECONDS) warnings.push(`Source “${name}” is ${duration(1000 * feed.lag_seconds)} behind.`);
  }
  const measure = LIVE && !example ? "rate" : "count";
  const rejected = total(pipeline.rejected, measure);
  const share = rejected / (rejected + total(pipeline.accepted, measure));
  if (share >= 0.01) {
    const last = rejects.find(({ reason }) => reason !== "source_error");
    const latest = last ? ` The latest: ${last.message}.` : "";
    warnings.push(`${amount(100 * share)}% of ${measure === "rate" ? "the last minute's" : "the"} records were rejected.${latest}`);
  }
  if (pipeline.sample_fraction < 1) warnings.push("Too many predictions wait for labels, so only a sample is kept.");
  return warnings.filter(Boolean).map((text) => h("p.card.warning", link({ view: "pipeline" }, "Pipeline"), text));
}

function pipelineView(overview) {
  const { pipeline } = overview;
  return [
    h("h1", "Pipeline"),
    pipelineWarnings(overview),
    pipeline.trend && ratesCard(pipeline.trend),
    h("div.grid.pairs", sourcesCard(overview), rejectsCard(pipeline), labelsCard(pipeline), waitingCard(pipeline), foldedCard(pipeline)),
    overview.rejects?.length > 0 && card("Latest rejects", latestRejects(overview.rejects)),
    overview.notes?.length > 0 && card("Notes", h("pre", overview.notes.join("\n"))),
  ];
}

function ratesCard({ times, accepted, rejected }) {
  const x = times.map(stamp);
  const range = valueRange("events", [...accepted, ...rejected].filter((rate) => rate != null));
  const axes = timeAxes([Math.min(times[0], times.at(-1) - 15_000), times.at(-1)], { range });
  const traces = [line(x, accepted, "first"), LIVE && line(x, rejected, "bad")].filter(Boolean);
  const key = legend([["first", "accepted"], LIVE && ["rejected", "rejected"]]);
  return card("Records a second", plot("rates", "Records a second over time", traces, axes), key);
}

function sourcesCard({ pipeline, feeds = {} }) {
  const rows = pipeline.accepted.map(({ source, count, rate }) => {
    const feed = Object.hasOwn(feeds, source) && feeds[source];
    const unread = feed.lag_bytes ? plural(feed.lag_bytes, "byte") : feed.lag_messages && plural(feed.lag_messages, "message");
    const lag = feed ? [duration(1000 * feed.lag_seconds), unread].filter(Boolean).join(", ") : "–";
    const name = [source, " ", feed && !feed.up && h("span.pill.bad", "Down")];
    return [name, amount(count), amount(new Map(Object.entries(pipeline.filtered)).get(source) ?? 0), ...(LIVE ? [amount(rate), lag] : [])];
  });
  return card("Sources", table(["Source", "#Accepted", "#~Filtered", ...(LIVE ? ["#A second", "#Lag"] : [])], rows));
}

function rejectsCard({ rejected }) {
  const rows = rejected.map((row) => [row.reason, row.source, amount(row.count), ...(LIVE ? [amount(row.rate)] : [])]);
  const titles = ["Reason", "Source", "#Rejected", ...(LIVE ? ["#A second"] : [])];
  return card("Rejects", rows.length ? table(titles, rows) : notice("Nothing was rejected."));
}

function labelsCard({ labels, waiting_labels }) {
  const counts = Object.entries({ ...labels, waiting_for_a_prediction: waiting_labels }).filter(([, count]) => count);
  const rows = counts.map(([result, count]) => [titled(result), amount(count)]);
  return card("Labels that came alone", rows.length ? table(["Result", "#Labels"], rows) : notice("None has come."));
}

function waitingCard({ waiting }) {
  const rows = Object.entries(waiting).map(([model, count]) => [link({ model }, model), amount(count)]);
  return card("Predictions waiting for a label", rows.length ? table(["Model", "#Waiting"], rows) : notice("None is waiting."));
}

function foldedCard({ folded }) {
  const rows = folded.map(([model, slice, count]) => [model, slice, amount(count)]);
  return rows.length > 0 && card("Counted under __other__, at the limit on segments", table(["Model", "Slice", "#Predictions"], rows));
}

function latestRejects(rejects) {
  const rows = rejects.map(({ time, source, origin, line, reason, message }) => [
    h("span.tight", moment(time)),
    [source, origin, line && `line ${line}`].filter(Boolean).join(", "),
    h("span.tight", reason),
    message,
  ]);
  return table(["~Time", "~Place", "Reason", "Message"], rows);
}
