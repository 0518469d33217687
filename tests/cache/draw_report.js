// Runs a report's script on just enough of a document, and prints what it drew as JSON.
// usage: node draw_report.js PAGE [HEADING...], where each heading of the winners is clicked in turn.
const page = require("fs").readFileSync(process.argv[2], "utf8");
const between = (start) => page.split(start)[1].split("</script>")[0];

class Element {
  children = [];
  attributes = {};
  dataset = {};
  style = {};
  classList = { toggle() {} };

  constructor(tag) {
    this.tag = tag;
  }

  setAttribute(name, value) {
    this.attributes[name] = value;
  }

  append(...children) {
    this.children.push(...children);
  }

  replaceChildren(...children) {
    this.children = children;
  }

  get textContent() {
    return this.children.map((child) => child.textContent ?? child).join("");
  }

  set textContent(text) {
    this.children = [text];
  }

  find(tag) {
    const elements = this.children.filter((child) => child instanceof Element);
    return elements.flatMap((child) => (child.tag === tag ? [child] : child.find(tag)));
  }
}

const ids = [...page.matchAll(/<(\w+) id="([\w-]+)"/g)];
const byId = Object.fromEntries(ids.map(([, tag, id]) => [id, new Element(tag)]));
byId.entries.textContent = between('type="application/json">');
const document = {
  getElementById: (id) => byId[id] ?? null,
  createElement: (tag) => new Element(tag),
  createElementNS: (space, tag) => new Element(tag),
  querySelectorAll: () => [],
};
require("vm").runInNewContext(between("<script>"), { document, Option: Element });

for (const heading of process.argv.slice(3)) {
  byId.winners.find("button").find((button) => button.textContent === heading).onclick();
}

const texts = (element, tag) => element.find(tag).map((found) => found.textContent);
const rows = (table) => table.find("tr").slice(1).map((row) => texts(row, "td"));
const points = (plot) => plot.find("circle").map(({ attributes }) => [attributes.cx, attributes.cy]);
console.log(JSON.stringify({
  empty: byId.empty.hidden === false,
  totals: texts(byId.totals, "dd"),
  winners: rows(byId.winners),
  trials: rows(byId.trials),
  map: points(byId.map),
  roofline: points(byId.roofline),
}));
