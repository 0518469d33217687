// Numbers, elements and tables. Names come from users, so they only ever become text nodes.

const ROWS_AT_ONCE = 500;

const byId = (id) => document.getElementById(id);
const distinct = (values) => [...new Set(values)];
const largest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const smallest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);
const total = (values) => values.reduce((sum, value) => sum + value, 0);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function scaled(value, units, step = 1000) {
  if (!(value > 0)) return "-";
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; unit++) value /= step;
  return Number(value.toPrecision(3)) + units[unit];
}

const formatTime = (microseconds) => scaled(microseconds, [" \u00b5s", " ms", " s"]);
const formatRatio = (ratio) => (ratio > 0 ? ratio.toFixed(2) + "\u00d7" : "-");
const formatRate = (rate, unit) =>
  scaled(rate, ["", "k", "M", "G", "T", "P"].map((prefix) => ` ${prefix}${unit}/s`));
const formatKnobs = (knobs) => Object.entries(knobs).map((knob) => knob.join("=")).join(" ");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const element = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Keeps the user's choice where it is still on offer.
function offer(select, choices, fallback = choices[0]) {
  const chosen = choices.includes(select.value) ? select.value : fallback;
  select.replaceChildren(...choices.map((choice) => new Option(choice, choice)));
  select.value = chosen;
  return chosen;
}

// A column has a title, a `value` to sort by, and perhaps a `format` for it and a CSS `style`.
class SortableTable {
  constructor(node, columns, decorateRow) {
    Object.assign(this, { node, columns, decorateRow, items: [], sortedBy: null, direction: 1 });
  }

  show(items) {
    this.items = items;
    this.limit = ROWS_AT_ONCE;
    this.draw();
  }

  sort(column) {
    this.direction = column === this.sortedBy ? -this.direction : 1;
    this.sortedBy = column;
    this.draw();
  }

  sortedItems() {
    if (!this.sortedBy) return this.items;
    const collator = new Intl.Collator("en", { numeric: true });
    return [...this.items].sort((first, second) => {
      const [one, other] = [first, second].map(this.sortedBy.value);
      if (one === null || other === null) return (one === null) - (other === null);
      return this.direction * (typeof one === "number" ? one - other : collator.compare(one, other));
    });
  }

  heading(column) {
    const button = element("button", {}, column.title);
    button.onclick = () => this.sort(column);
    const cell = element("th", { class: column.style === "number" ? "number" : "" }, button);
    if (column === this.sortedBy) {
      cell.setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    }
    return cell;
  }

  row(item) {
    const cells = this.columns.map(({ value, format = String, style = "" }) =>
      element("td", { class: style }, value(item) === null ? "-" : format(value(item))));
    const row = element("tr", {}, ...cells);
    this.decorateRow(row, item);
    return row;
  }

  moreRow() {
    const button = element("button", {}, `Show more of the ${this.items.length}`);
    button.onclick = () => {
      this.limit *= 2;
      this.draw();
    };
    return element("tr", {}, element("td", { colspan: this.columns.length }, button));
  }

  draw() {
    const body = element("tbody");
    for (const item of this.sortedItems().slice(0, this.limit)) body.append(this.row(item));
    if (this.items.length > this.limit) body.append(this.moreRow());
    const headings = this.columns.map((column) => this.heading(column));
    this.node.replaceChildren(element("thead", {}, element("tr", {}, ...headings)), body);
  }
}
