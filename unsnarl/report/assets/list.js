// A scrolling list of messages of any length. Only a window of its rows is in the page, and one row is the tab stop.

const WINDOW_STEP = 40;
const MAX_ROWS = 200;
const EDGE_PIXELS = 900;

class WindowedList {
  /** `scroller` holds a `.before`, an `ol` and an `.after`. `makeRow` takes a message and its position. */
  constructor(scroller, makeRow) {
    Object.assign(this, { scroller, makeRow, messages: [], start: 0, end: 0, rows: new Map() });
    this.list = scroller.querySelector("ol");
    scroller.addEventListener("scroll", () => this.onScroll());
    addEventListener("resize", () => this.onScroll());
    this.list.addEventListener("focusin", ({ target }) => this.setCurrent(this.messageOf(target)));
  }

  messageOf(node) {
    return [...this.rows].find(([, row]) => row.contains(node))?.[0];
  }

  /** How far a message's row is below the top of the view. */
  offsetOf(message) {
    return this.rows.get(message).getBoundingClientRect().top - this.scroller.getBoundingClientRect().top;
  }

  isInView(message) {
    if (!this.rows.has(message)) return false;
    const offset = this.offsetOf(message);
    return offset + this.rows.get(message).offsetHeight > 12 && offset < this.scroller.clientHeight - 12;
  }

  /** The first message in view, and its offset; null for an empty list. */
  anchor() {
    const shown = this.messages.slice(this.start, this.end);
    const message = shown.find((other) => this.isInView(other)) ?? shown[0];
    return message ? { message, offset: this.offsetOf(message) } : null;
  }

  /** Show messages with the one nearest to `anchor.message` at `anchor.offset`; with no anchor, from the top. */
  show(messages, anchor) {
    const hadFocus = this.list.contains(document.activeElement);
    const position = anchor && messages.length ? nearestPosition(messages, anchor.message) : 0;
    Object.assign(this, { messages, rows: new Map() });
    this.list.replaceChildren();
    this.setWindow(position - WINDOW_STEP, position + 2 * WINDOW_STEP);
    this.scroller.scrollTop = 0;
    if (anchor && messages.length) this.scroller.scrollTop = this.offsetOf(messages[position]) - anchor.offset;
    this.setCurrent(this.isInView(this.current) ? this.current : messages[position]);
    if (hadFocus) this.focus();
  }

  /** Rows that stay in the window are left alone, with their focus and selected text. */
  setWindow(start, end) {
    this.start = Math.max(0, start);
    this.end = Math.min(this.messages.length, end);
    const wanted = this.messages.slice(this.start, this.end);
    const kept = new Set(wanted);
    for (const [message, row] of this.rows) {
      if (!kept.has(message) && this.rows.delete(message)) row.remove();
    }
    let next = this.list.firstChild;
    wanted.forEach((message, place) => {
      if (this.rows.has(message)) {
        next = this.rows.get(message).nextSibling;
      } else {
        this.rows.set(message, this.list.insertBefore(this.makeRow(message, this.start + place), next));
        this.target(message).tabIndex = -1;
      }
    });
    this.scroller.querySelector(".before").hidden = this.start > 0;
    this.scroller.querySelector(".after").hidden = this.end < this.messages.length;
  }

  onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    const anchor = clientHeight && this.anchor();
    if (!anchor) return;
    const hadFocus = this.list.contains(document.activeElement);
    if (this.start > 0 && scrollTop < EDGE_PIXELS) {
      this.setWindow(this.start - WINDOW_STEP, Math.min(this.end, this.start - WINDOW_STEP + MAX_ROWS));
    } else if (this.end < this.messages.length && scrollHeight - scrollTop - clientHeight < EDGE_PIXELS) {
      this.setWindow(Math.max(this.start, this.end + WINDOW_STEP - MAX_ROWS), this.end + WINDOW_STEP);
    }
    const shift = this.offsetOf(anchor.message) - anchor.offset;
    if (shift) this.scroller.scrollTop += shift;
    // Tab must never lead to a row that is out of view.
    if (!this.isInView(this.current)) this.setCurrent(this.firstWhole(anchor));
    if (hadFocus && !this.list.contains(document.activeElement)) this.focus();
  }

  /** The first message whose beginning is in view, if there is one. */
  firstWhole({ message, offset }) {
    const next = this.messages[this.messages.indexOf(message, this.start) + 1];
    return offset < 0 && this.isInView(next) ? next : message;
  }

  /** The element of a row that takes the focus. */
  target(message) {
    return this.rows.get(message)?.lastElementChild;
  }

  setCurrent(message) {
    this.target(this.current)?.setAttribute("tabindex", -1);
    this.current = message;
    this.target(message)?.setAttribute("tabindex", 0);
  }

  focus() {
    this.target(this.current)?.focus({ preventScroll: true });
  }

  /** Scroll as little as shows a message, and focus it. */
  moveTo(message) {
    if (!this.rows.has(message)) this.show(this.messages, { message, offset: 0 });
    const row = this.rows.get(message);
    row.scrollIntoView({ block: row.offsetHeight > this.scroller.clientHeight ? "start" : "nearest" });
    this.setCurrent(message);
    this.focus();
  }

  /** Handle the keys that move through the list. Gives the message moved to, if any. */
  moveByKey(press) {
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -6, PageDown: 6, Home: -Infinity, End: Infinity };
    if (!(press.key in steps) || hasModifier(press)) return null;
    press.preventDefault();
    const position = this.messages.indexOf(this.current) + steps[press.key];
    const message = this.messages[Math.max(0, Math.min(this.messages.length - 1, position))];
    this.moveTo(message);
    return message;
  }
}

/** The position of a message in a list, or else of the one that was written closest to it. */
function nearestPosition(messages, { index }) {
  let best = 0;
  messages.forEach((message, position) => {
    if (Math.abs(message.index - index) < Math.abs(messages[best].index - index)) best = position;
  });
  return best;
}

/** An anchor as plain data, and back. */
const saveAnchor = (anchor) => anchor && [anchor.message.id, anchor.offset];
const loadAnchor = (group, saved) => (
  group.byId.has(saved?.[0]) ? { message: group.byId.get(saved[0]), offset: saved[1] } : null
);
