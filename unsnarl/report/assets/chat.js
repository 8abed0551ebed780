// The messages with their reply arcs. Only a window of them is in the page; it slides as the reader scrolls.

const STEP = 100;
const MAX_ROWS = 400;

class Chat {
  /** `choose` is called with the message that the reader clicks; `reveal` with one that is filtered out. */
  constructor(choose, reveal) {
    this.choose = choose;
    this.reveal = reveal;
    this.rows = new Map();
    this.pane = byId("chat");
    this.list = byId("messages");
    this.list.onkeydown = (press) => this.onKey(press);
    byId("earlier").onclick = () => this.slide(-STEP);
    byId("later").onclick = () => this.slide(STEP);
    const nearEdge = new IntersectionObserver(
      (edges) => edges.forEach((edge) => edge.isIntersecting && edge.target.click()),
      { root: this.pane, rootMargin: "600px" },
    );
    nearEdge.observe(byId("earlier"));
    nearEdge.observe(byId("later"));
    new ResizeObserver(() => this.drawArcs()).observe(this.list);
  }

  /** Show these messages from the top, or around `target`, with `pattern` highlighted. */
  show(group, messages, pattern, target) {
    Object.assign(this, { group, messages, pattern, rows: new Map() });
    const place = Math.max(0, messages.indexOf(target));
    this.render(place - STEP, place + STEP);
    this.setCurrent(messages[place]);
    const row = this.rows.get(target);
    this.pane.scrollTop = row ? byId("sheet").offsetTop + row.offsetTop - this.pane.clientHeight / 3 : 0;
  }

  render(start, end) {
    this.start = Math.max(0, start);
    this.end = Math.min(this.messages.length, end);
    const wanted = this.messages.slice(this.start, this.end);
    const focused = this.list.contains(document.activeElement);
    this.rows = new Map(wanted.map((message, place) => (
      [message, this.rows.get(message) ?? this.row(message, this.messages[this.start + place - 1])]
    )));
    fill(this.list, this.rows.values());
    byId("earlier").hidden = this.start === 0;
    byId("later").hidden = this.end === this.messages.length;
    byId("nothing").hidden = this.messages.length > 0;
    if (!this.rows.has(this.current)) this.setCurrent(wanted[wanted.length >> 1]);
    if (focused) this.rows.get(this.current)?.focus({ preventScroll: true });
    this.drawArcs();
  }

  /** Take in more rows at one end and let go of some at the other, keeping still what the reader sees. */
  slide(step) {
    const anchor = this.rows.get(this.messages[step < 0 ? this.start : this.end - 1]);
    if (!anchor) return;
    const before = anchor.getBoundingClientRect().top;
    if (step < 0) this.render(this.start + step, Math.min(this.end, this.start + step + MAX_ROWS));
    else this.render(Math.max(this.start, this.end + step - MAX_ROWS), this.end + step);
    this.pane.scrollTop += anchor.getBoundingClientRect().top - before;
  }

  row(message, previous) {
    const { group } = this;
    const parent = group.messages[message.parent];
    const opens = message.thread.messages[0] === message && message.thread.status !== "chat";
    const head = span(
      "head",
      nameOf(group, message),
      message.bot && span("tag", say("bot")),
      span("quiet", hourOf(message.minute)),
      parent && span("unseen", say("reply to", { name: group.people[parent.person] })),
      opens && span(`status ${message.thread.status}`, say(message.thread.status)),
    );
    const parts = this.pattern ? message.text.split(this.pattern) : [message.text];
    const text = element("span", { className: "text", dir: "auto" });
    fill(text, parts.map((part, place) => (place % 2 ? element("mark", {}, part) : part)));
    const day = dayOf(message.minute);
    const row = element(
      "li",
      { className: `message ${message.thread.colour}`, tabIndex: -1 },
      day && day !== dayOf(previous?.minute ?? null) && span("day quiet", day),
      head,
      text,
    );
    row.onfocus = () => this.setCurrent(message);
    // Dragging over the text to copy it is no click.
    row.onclick = () => getSelection().isCollapsed && this.choose(message);
    return row;
  }

  /** One row is a tab stop; the arrow keys move between the rest. */
  setCurrent(message) {
    this.rows.get(this.current)?.setAttribute("tabindex", -1);
    this.current = message;
    this.rows.get(message)?.setAttribute("tabindex", 0);
  }

  focus(message) {
    if (!this.rows.has(message)) this.show(this.group, this.messages, this.pattern, message);
    this.rows.get(message).focus();
  }

  onKey(press) {
    if (press.altKey || press.ctrlKey || press.metaKey) return;
    const place = this.messages.indexOf(this.current);
    const targets = {
      ArrowDown: this.messages[place + 1],
      ArrowUp: this.messages[place - 1],
      ArrowLeft: this.group.messages[this.current.parent],
      Home: this.messages[0],
      End: this.messages.at(-1),
    };
    const target = targets[press.key];
    if (press.key === "Enter" || press.key === " ") this.choose(this.current);
    else if (!target) return;
    else if (this.messages.includes(target)) this.focus(target);
    else this.reveal([target]);
    press.preventDefault();
  }

  drawArcs() {
    const x = parseFloat(getComputedStyle(this.list).paddingLeft) - 10;
    const heights = new Map();
    for (const [message, row] of this.rows) {
      const head = row.querySelector(".head");
      heights.set(message.index, row.offsetTop + head.offsetTop + head.offsetHeight / 2);
    }
    const arcs = [];
    const dots = [];
    for (const message of this.rows.keys()) {
      const y = heights.get(message.index);
      const top = heights.get(message.parent);
      const { colour } = message.thread;
      if (top !== undefined) {
        // A longer arc swings out further, but never past the edge.
        const swing = x - 1.3 * (x - 2) * (1 - Math.exp(-Math.abs(y - top) / 190));
        arcs.push(shape("path", { class: colour, d: `M${x} ${y}C${swing} ${y} ${swing} ${top} ${x} ${top}` }));
      } else if (message.parent !== null) {
        arcs.push(shape("path", { class: `${colour} loose`, d: `M${x} ${y}q-14 0-14-20` }));
      }
      const root = message.parent === null;
      dots.push(shape("circle", { class: `${colour} ${root ? "root" : ""}`, cx: x, cy: y, r: root ? 5 : 3.5 }));
    }
    fill(byId("arcs"), [...arcs, ...dots]);
  }
}
