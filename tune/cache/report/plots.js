// The two scatter plots, on logarithmic axes.

const PLOT = { width: 620, height: 290, left: 78, right: 14, top: 16, bottom: 38 };
const MOST_TICKS = 8;
const MOST_POINTS = 5000;
// Okabe and Ito's colours, which colour-blind readers can tell apart, and then a few more.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a900",
  "#7b52ab", "#8c564b", "#7f7f7f"];

const colourAt = (index) => COLOURS[index] ?? `hsl(${(index * 137) % 360} 55% 50%)`;

// From pixel `start` to pixel `end`, with a margin around the values and ticks at powers of `base`.
function logAxis(values, base, start, end) {
  const log = (value) => Math.log(value) / Math.log(base);
  const spread = log(largest(values)) - log(smallest(values));
  const margin = Math.max(0.08 * spread, 0.5, 1 - spread / 2); // so that there are two ticks
  const low = log(smallest(values)) - margin;
  const high = log(largest(values)) + margin;
  const step = Math.ceil((high - low) / MOST_TICKS);
  const ticks = [];
  for (let power = Math.ceil(low); power <= high; power += step) ticks.push(base ** power);
  const place = (value) => start + ((log(value) - low) / (high - low)) * (end - start);
  return { ticks, place, least: base ** low, most: base ** high };
}

// Each of `across` and `up` has a title, values, a base and a format for its ticks.
function drawAxes(svg, across, up) {
  const [right, bottom] = [PLOT.width - PLOT.right, PLOT.height - PLOT.bottom];
  const x = logAxis(across.values, across.base, PLOT.left, right);
  const y = logAxis(up.values, up.base, bottom, PLOT.top);
  const label = (at, height, anchor, text) =>
    shape("text", { x: at, y: height, "text-anchor": anchor }, text);

  for (const tick of x.ticks) {
    const at = x.place(tick);
    svg.append(shape("line", { class: "grid", x1: at, x2: at, y1: PLOT.top, y2: bottom }));
    svg.append(label(at, bottom + 14, "middle", across.format(tick)));
  }
  for (const tick of y.ticks) {
    const at = y.place(tick);
    svg.append(shape("line", { class: "grid", x1: PLOT.left, x2: right, y1: at, y2: at }));
    svg.append(label(PLOT.left - 6, at + 4, "end", up.format(tick)));
  }
  svg.append(label((PLOT.left + right) / 2, PLOT.height - 6, "middle", across.title));
  svg.append(label(PLOT.left, PLOT.top - 6, "start", up.title));
  return { x, y };
}

function clearPlot(svg, legend, entries) {
  svg.setAttribute("viewBox", `0 0 ${PLOT.width} ${PLOT.height}`);
  svg.replaceChildren();
  legend.replaceChildren();
  if (entries.length === 0) svg.append(shape("text", { x: PLOT.left, y: 60 }, "Nothing to plot"));
}

// Returns a function from a name to its colour.
function drawLegend(legend, names) {
  const sorted = distinct(names).sort();
  const colourOf = (name) => colourAt(sorted.indexOf(name));
  for (const name of sorted) {
    const swatch = element("i");
    swatch.style.background = colourOf(name);
    legend.append(element("li", {}, swatch, name));
  }
  return colourOf;
}

// An even sample, where there are more than a browser draws quickly.
function thinned(items, legend) {
  const step = Math.ceil(items.length / MOST_POINTS);
  if (step > 1) legend.append(element("li", {}, `(one point in ${step} is drawn)`));
  return items.filter((item, index) => index % step === 0);
}

function point(entry, [cx, cy], r, colour, choose) {
  const words = `${entry.op} ${entry.bucket}\n${entry.variant}, ${formatTime(entry.median_us)}`;
  const attributes = { class: "point", "data-id": entry.id, cx, cy, r, fill: colour };
  const circle = shape("circle", attributes, shape("title", {}, words));
  circle.onclick = () => choose(entry);
  return circle;
}

// Where keys differ only in what the axes do not show, each variant that wins there gets a dot.
function drawMap(svg, legend, entries, names, choose) {
  clearPlot(svg, legend, entries);
  if (entries.length === 0) return;

  const position = (entry) => names.map((name) => Math.max(entry.sizes.get(name) ?? 1, 1));
  const format = (size) => (size < 1 ? "" : scaled(size, ["", "K", "M", "G", "T"], 1024));
  const axis = (index) =>
    ({ title: names[index], values: entries.map((entry) => position(entry)[index]), base: 2, format });
  const { x, y } = drawAxes(svg, axis(0), axis(1));
  const colourOf = drawLegend(legend, entries.map((entry) => entry.variant));

  const places = groupBy(entries, (entry) => position(entry).join());
  for (const together of thinned([...places.values()], legend)) {
    const shown = [...groupBy(together, (entry) => entry.variant).values()].map(([first]) => first);
    shown.forEach((entry, index) => {
      const [across, up] = position(entry);
      const centre = [x.place(across) + 9 * (index - (shown.length - 1) / 2), y.place(up)];
      svg.append(point(entry, centre, 6.5, colourOf(entry.variant), choose));
    });
  }
}

function drawRoof(svg, { x, y }, bandwidth, peak) {
  const start = Math.max(x.least, y.least / bandwidth);
  const ridge = Math.min(Math.max(peak / bandwidth, start), x.most);
  const corners = [[start, start * bandwidth], [ridge, peak], [x.most, peak]];
  const points = corners.map(([intensity, rate]) => `${x.place(intensity)},${y.place(rate)}`);
  const words = `${formatRate(bandwidth, "B")}, ${formatRate(peak, "OP")}`;
  svg.append(shape("polyline", { class: "roof", points: points.join(" ") }));
  svg.append(shape("text", { x: x.place(x.most), y: y.place(peak) - 7, "text-anchor": "end" }, words));
}

function drawRoofline(svg, legend, winners, onDevice, choose) {
  const hasRates = (entry) => entry.rate > 0 && entry.bandwidth > 0;
  const entries = winners.filter(hasRates);
  clearPlot(svg, legend, entries);
  if (entries.length === 0) return;

  const intensity = (entry) => entry.operations / entry.bytes;
  const bandwidth = largest(onDevice.filter(hasRates).map((entry) => entry.bandwidth));
  const peak = largest(onDevice.filter(hasRates).map((entry) => entry.rate));
  const axes = drawAxes(
    svg,
    { title: "operations for each byte", values: [...entries.map(intensity), peak / bandwidth],
      base: 10, format: (tick) => String(Number(tick.toPrecision(1))) },
    { title: "", values: [...entries.map((entry) => entry.rate), peak],
      base: 10, format: (tick) => formatRate(tick, "OP") });
  drawRoof(svg, axes, bandwidth, peak);

  const colourOf = drawLegend(legend, entries.map((entry) => entry.op));
  for (const entry of thinned(entries, legend)) {
    const centre = [axes.x.place(intensity(entry)), axes.y.place(entry.rate)];
    svg.append(point(entry, centre, 4.5, colourOf(entry.op), choose));
  }
}
