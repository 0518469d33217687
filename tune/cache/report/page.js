// Ties the entries to the page's controls, tables and plots.

const ALL_OPERATORS = "all operators";

// A family is its bucket with a star for each extent, so it gives the extents their names.
function sizesOf(entry) {
  const names = entry.family.split(" ").filter((word) => word.endsWith("=*"));
  const sizes = new Map();
  names.forEach((word, index) => {
    const name = word.slice(0, -2);
    sizes.set(sizes.has(name) ? `${name} (${index + 1})` : name, entry.extents[index]);
  });
  return sizes;
}

function completed(entry) {
  const perSecond = (amount) => (amount && entry.median_us ? (amount / entry.median_us) * 1e6 : null);
  return Object.assign(entry, {
    place: `${entry.device}, driver ${entry.driver}`,
    sizes: sizesOf(entry),
    // A default that seems faster tied, or was timed in another round.
    gain: entry.default_us && entry.median_us ? Math.max(1, entry.default_us / entry.median_us) : null,
    rate: perSecond(entry.operations),
    bandwidth: perSecond(entry.bytes),
  });
}

const entries = JSON.parse(byId("entries").textContent).map(completed);
let chosen = null;

const winnersTable = new SortableTable(byId("winners"), [
  { title: "Operator", value: (entry) => entry.op },
  { title: "Winner", value: (entry) => entry.variant },
  { title: "Time", value: (entry) => entry.median_us, format: formatTime, style: "number" },
  { title: "Gain", value: (entry) => entry.gain, format: formatRatio, style: "number" },
  { title: "Bandwidth", value: (entry) => entry.bandwidth, format: (rate) => formatRate(rate, "B"),
    style: "number" },
  { title: "Rate", value: (entry) => entry.rate, format: (rate) => formatRate(rate, "OP"),
    style: "number" },
  { title: "Calls", value: (entry) => entry.calls || null, style: "number",
    format: (calls) => calls.toLocaleString("en") },
  { title: "Effort", value: (entry) =>
    entry.effort + (entry.background ? ", background" : entry.cut_short ? ", cut short" : "") },
  { title: "Bucket", value: (entry) => entry.bucket, style: "code" },
], (row, entry) => {
  Object.assign(row, { tabIndex: 0, onclick: () => choose(entry) });
  row.onkeydown = (event) => void (event.key === "Enter" && choose(entry));
  row.dataset.id = entry.id;
  row.classList.toggle("selected", entry === chosen);
});

const trialsTable = new SortableTable(byId("trials"), [
  { title: "Rank", value: (trial) => trial.rank, style: "number" },
  { title: "Variant", value: (trial) => trial.variant },
  { title: "Knobs", value: (trial) => formatKnobs(trial.knobs), style: "code" },
  { title: "Time", value: (trial) => trial.median_us, format: formatTime, style: "number" },
  { title: "Relative", value: (trial) => trial.relative_time, format: formatRatio, style: "number" },
  { title: "Outcome", style: "prose",
    value: (trial) => (trial.reason || "winner") + (trial.default ? " (the default)" : "") },
], (row, trial) => row.classList.toggle("failed", !["passed", "dropped"].includes(trial.status)));

function choose(entry) {
  chosen = entry;
  for (const node of document.querySelectorAll("[data-id]")) {
    node.classList.toggle("selected", node.dataset.id === entry.id);
  }
  byId("trials-title").textContent = `Trials of ${entry.op} ${entry.bucket}`;
  byId("trials-problem").textContent =
    `Key ${entry.id}` + (entry.problem ? `, measured on ${JSON.stringify(entry.problem)}` : "");
  trialsTable.show(entry.trials.map((trial, index) => ({ ...trial, rank: index + 1 })));
}

// What the recorded calls would have taken, so that each key counts as much as it ran.
function applicationTotals(shown) {
  const called = shown.filter((entry) => entry.calls && entry.gain);
  const tuned = total(called.map((entry) => entry.calls * entry.median_us));
  const untuned = total(called.map((entry) => entry.calls * entry.median_us * entry.gain));
  return called.length === 0 ? {} : {
    "Gain on the recorded calls": formatRatio(untuned / tuned),
    "Their time, untuned and tuned": `${formatTime(untuned)}, ${formatTime(tuned)}`,
  };
}

function drawTotals(shown) {
  const gains = shown.map((entry) => entry.gain).filter(Boolean);
  const totals = {
    ...applicationTotals(shown),
    "Winners": shown.filter((entry) => entry.variant !== null).length.toLocaleString("en"),
    "Trials": total(shown.map((entry) => entry.trials.length)).toLocaleString("en"),
    "Mean gain over the default": formatRatio(Math.exp(total(gains.map(Math.log)) / gains.length)),
    "Largest gain": formatRatio(largest(gains)),
    "Time spent tuning": scaled(total(shown.map((entry) => entry.tuning_seconds)),
      [" s", " min", " h"], 60),
  };
  byId("totals").replaceChildren(...Object.entries(totals).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

// It starts on the operator with the most keys, and on the two extents that vary most.
function drawWinnerMap(winners) {
  const groups = [...groupBy(winners, (entry) => entry.op)];
  const busiest = [...groups].sort((one, other) => other[1].length - one[1].length)[0];
  const op = offer(byId("map-op"), groups.map(([name]) => name), busiest?.[0]);
  const ofOperator = winners.filter((entry) => entry.op === op);

  const names = distinct(ofOperator.flatMap((entry) => [...entry.sizes.keys()]));
  const variety = (name) => distinct(ofOperator.map((entry) => entry.sizes.get(name))).length;
  const [first, second] = [...names].sort((one, other) => variety(other) - variety(one));
  const across = offer(byId("map-x"), names, first);
  const others = names.filter((name) => name !== across);
  const up = offer(byId("map-y"), others, across === second ? first : second);
  drawMap(byId("map"), byId("map-legend"), ofOperator, [across ?? "", up ?? ""], choose);
}

function draw() {
  const place = offer(byId("device"), distinct(entries.map((entry) => entry.place)));
  const onDevice = entries.filter((entry) => entry.place === place);
  const op = offer(byId("op"), [ALL_OPERATORS, ...distinct(onDevice.map((entry) => entry.op))]);
  const shown = onDevice.filter((entry) => op === ALL_OPERATORS || entry.op === op);
  const winners = shown.filter((entry) => entry.variant !== null);

  drawTotals(shown);
  drawWinnerMap(winners);
  drawRoofline(byId("roofline"), byId("roofline-legend"), winners, onDevice, choose);
  winnersTable.show(shown);
  choose(shown.includes(chosen) ? chosen : winnersTable.sortedItems()[0]);
}

if (entries.length > 0) {
  for (const select of document.querySelectorAll("select")) select.onchange = draw;
  Object.assign(winnersTable, {
    sortedBy: winnersTable.columns.find((column) => column.title === "Gain"),
    direction: -1,
  });
  draw();
} else {
  byId("empty").hidden = false;
  for (const node of document.querySelectorAll("main, label")) node.hidden = true;
}
