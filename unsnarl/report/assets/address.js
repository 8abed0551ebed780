// The view lives in the address: #period=2026-05-12&tab=open&at=ID. Each history entry also has a place, which is
// the scroll positions and the focus that the reader left it with.

const VIEW_FIELDS = [
  "group", "period", "tab", "q", "within", "status", "tag", "person", "topic", "order", "thread", "at",
];
const RETRY_MS = 1000;

const newEntryKey = () => Math.random().toString(36).slice(2);
const linkChanges = new WeakMap();

function parseAddress(hash) {
  const fields = new URLSearchParams(hash.slice(1));
  return Object.fromEntries(VIEW_FIELDS.map((field) => [field, fields.get(field) || null]));
}

function formatAddress(fields) {
  return `#${new URLSearchParams(VIEW_FIELDS.filter((field) => fields[field]).map((field) => [field, fields[field]]))}`;
}

/** Keeps the address, the history and the page in step. `page` has `fields`, `show` and `place`. */
class Router {
  constructor(page) {
    this.page = page;
    this.places = new Map();
    history.scrollRestoration = "manual";
    addEventListener("popstate", () => {
      this.savePlace();
      this.restore();
    });
    addEventListener("pagehide", () => this.savePlace());
    // A phone may discard a tab in the background without `pagehide`.
    document.addEventListener("visibilitychange", () => document.hidden && this.savePlace());
    document.addEventListener("click", (click) => {
      const change = linkChanges.get(click.target.closest("a"));
      if (!change || hasModifier(click)) return;
      click.preventDefault();
      if (!isSelecting(click)) this.navigate(change());
    });
    // A link changes only some fields, so its address is worked out again just before it can be used.
    for (const type of ["pointerover", "focusin"]) {
      document.addEventListener(type, ({ target }) => {
        const anchor = target.closest?.("a");
        if (linkChanges.has(anchor)) anchor.href = this.addressAfter(linkChanges.get(anchor)());
      });
    }
  }

  addressAfter(change) {
    return formatAddress({ ...this.page.fields, ...change });
  }

  /** Show the current history entry, as it was left. */
  restore() {
    clearTimeout(this.retry);
    this.key = history.state?.key ?? newEntryKey();
    this.lastGesture = null;
    if (!history.state) history.replaceState({ key: this.key }, "");
    const place = this.places.get(this.key) ?? withStorage((storage) => JSON.parse(storage.getItem(this.key)));
    this.page.show(parseAddress(location.hash), { place, reveal: true });
  }

  /**
   * Change some fields of the view. `replace` adds no history entry; a run of changes with one `gesture`, such as
   * typing a query, adds one.
   */
  navigate(change, { replace = false, gesture = null } = {}) {
    const address = this.addressAfter(change);
    const isNew = !replace && address !== this.addressAfter({}) && !(gesture && gesture === this.lastGesture);
    this.lastGesture = gesture;
    if (isNew) {
      this.savePlace();
      this.key = newEntryKey();
    }
    this.write(isNew ? "pushState" : "replaceState", address);
    this.page.show(parseAddress(address), { reveal: !replace && Boolean(change.at) });
  }

  write(method, address) {
    clearTimeout(this.retry);
    try {
      history[method]({ key: this.key }, "", address);
    } catch {
      // Firefox and Safari limit how often a page may write to the history.
      this.retry = setTimeout(() => this.write(method, address), RETRY_MS);
    }
  }

  savePlace() {
    const place = this.page.place();
    this.places.set(this.key, place);
    withStorage((storage) => storage.setItem(this.key, JSON.stringify(place)));
  }
}

/** Session storage is what outlives a reload. A browser may refuse it; the address then still gives the view. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

/** Whether a click only ends a drag over text. */
function isSelecting(click) {
  return click.detail > 0 && !getSelection().isCollapsed && click.target.contains(getSelection().focusNode);
}

const navigate = (change, options) => router.navigate(change, options);

/** Make an anchor change some fields of the view. `change` is those fields, or a function that gives them. */
function linkTo(anchor, change) {
  linkChanges.set(anchor, typeof change === "function" ? change : () => change);
  anchor.href = router.addressAfter(linkChanges.get(anchor)());
  anchor.draggable = false;
  return anchor;
}

const link = (className, change, ...children) => linkTo(element("a", { className }, ...children), change);

/** The changes that show a message in the whole chat, and a thread alone. */
const toMessage = (message) => ({ at: message.id, thread: null });
const toThread = (thread) => ({ thread: thread.id, at: null });
