// Building elements. Strings become text nodes; nothing is ever parsed as HTML.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  fill(node, children.flat());
  return node;
}

const span = (className, ...children) => element("span", { className }, ...children);
const div = (className, ...children) => element("div", { className }, ...children);

/** A span of chat text, whose writing direction must not affect its neighbours. */
const isolated = (className, ...children) => element("bdi", { className }, ...children);

/** Replace a node's children with a list of any length. Falsy entries are skipped. */
function fill(node, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  node.replaceChildren(fragment);
}

/** Give a menu its options, each as [value, label]. */
function setOptions(menu, options) {
  fill(menu, options.map(([value, label]) => new Option(label, value)));
}

/** Whether a node is laid out and not hidden, wherever it is scrolled to. */
const isShown = (node) => Boolean(node?.getClientRects().length) && getComputedStyle(node).visibility === "visible";

/** Whether the screen shows one pane at a time. frame.css has the same breakpoint. */
const isNarrow = () => matchMedia("(max-width: 860px)").matches;

const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** The distinct values, the most frequent first. */
function byFrequency(values) {
  return [...groupBy(values, (value) => value)].sort((a, b) => b[1].length - a[1].length).map(([value]) => value);
}
