// Elements, words, times, and one group's data. Strings become text nodes; nothing is ever parsed as HTML.

const COLOURS = 8;
const byId = (id) => document.getElementById(id);
const phrasebooks = JSON.parse(byId("words").textContent);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

const span = (className, ...children) => element("span", { className }, ...children);
const button = (className, onclick, ...children) => element("button", { className, onclick }, ...children);

function shape(tag, attributes) {
  const node = document.createElementNS(byId("arcs").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** Replace a node's children with a list of any length. */
function fill(node, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) if (child) fragment.append(child);
  node.replaceChildren(fragment);
}

function say(key, values = {}) {
  const forms = phrasebooks[document.documentElement.lang][key].split("|");
  const form = forms.at(values.count === 1 ? -1 : 0);
  return form.replace(/\{(\w+)[^}]*\}/g, (_, name) => values[name].toLocaleString("en"));
}

// Times are minutes on the report's wall clock, so that readers in every zone see the same ones.
const stamp = (minute) => new Date(minute * 60000).toISOString();
const dayOf = (minute) => (minute === null ? "" : stamp(minute).slice(0, 10));
const hourOf = (minute) => (minute === null ? "" : stamp(minute).slice(11, 16));
const joined = (...facts) => facts.filter(Boolean).join(" · ");

/** A time, with its day unless the whole chat took place on one. */
function when(group, minute) {
  return dayOf(group.first) === dayOf(group.last) ? hourOf(minute) : `${dayOf(minute)} ${hourOf(minute)}`.trim();
}

/** The distinct values, the most frequent first. */
function byFrequency(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a));
}

/** Name the columns of a group's rows, as report/data.py writes them, and link the rows up. */
function load(script) {
  const data = JSON.parse(script.textContent);
  const group = { name: script.dataset.group, people: data.people, first: null, last: null };
  group.threads = data.threads.map(([title, status, tags, keywords, topic, question, points]) => (
    { title, status, tags, keywords, topic, question, points, messages: [], colour: "lone" }
  ));
  group.messages = data.messages.map(([thread, person, minute, parent, text, bot], index) => {
    const message = { index, thread: group.threads[thread], person, minute, parent, text, bot };
    message.thread.messages.push(message);
    if (minute !== null) {
      group.first = Math.min(minute, group.first ?? minute);
      group.last = Math.max(minute, group.last ?? minute);
    }
    return message;
  });
  group.digest = data.digest.map(([thread, points]) => ({ thread: group.threads[thread], points }));
  paint(group.threads);
  return group;
}

/** Give each thread the colour that has been free the longest, so that neighbours differ. */
function paint(threads) {
  const busyUntil = Array.from({ length: COLOURS }, (_, colour) => colour - COLOURS);
  for (const thread of threads) {
    if (thread.messages.length === 1) continue;
    const colour = busyUntil.indexOf(Math.min(...busyUntil));
    busyUntil[colour] = Math.max(busyUntil[colour], thread.messages.at(-1).index);
    thread.colour = `c${colour}`;
  }
}
