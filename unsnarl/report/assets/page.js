// Turns the address's fields into a view, shows it in the panes, and keeps the reader's place and focus.

const TABS = ["digest", "open", "threads"];

class Page {
  constructor() {
    this.scripts = [...document.querySelectorAll("script[data-group]")];
    this.groups = new Map();
    this.picker = new PeriodPicker();
    this.lists = new ListPane();
    this.chat = new ChatPane();
    /** Where the reader left each digest and list, by `sideKey`. */
    this.sidePlaces = new Map();
    setOptions(byId("group"), this.scripts.map(({ dataset }) => [dataset.group, dataset.group]));
    byId("group").hidden = this.scripts.length < 2;
    byId("side").addEventListener("focusin", ({ target }) => (this.sideFocus = target.id));
  }

  get fields() {
    return this.view.fields;
  }

  /** Look up what the fields name. Whatever this chat does not have is dropped. */
  resolve(given) {
    const script = this.scripts.find(({ dataset }) => dataset.group === given.group) ?? this.scripts[0];
    if (!this.groups.has(script)) this.groups.set(script, loadGroup(script));
    const group = this.groups.get(script);
    const at = group.byId.get(given.at);
    const named = group.byId.get(given.thread)?.thread;
    const thread = !at || at.thread === named ? named : undefined;
    const period = parsePeriod(given.period ?? "", group) ?? parsePeriod(group.opening, group);
    const known = (field, isKnown) => (given[field] && isKnown(given[field]) ? given[field] : null);
    const fields = {
      group: this.scripts.length > 1 ? group.name : null,
      period: periodKey(period),
      tab: known("tab", (tab) => TABS.includes(tab) && tab !== "digest"),
      q: given.q,
      within: known("within", (within) => within === "period"),
      status: known("status", (status) => STATUSES.includes(status)),
      tag: known("tag", (tag) => group.threads.some(({ tags }) => tags.includes(tag))),
      person: known("person", (person) => group.people.includes(person)),
      topic: known("topic", (topic) => group.byId.has(topic)),
      order: known("order", (order) => order === "longest"),
      thread: thread?.id,
      at: at?.id,
    };
    const terms = searchTerms(fields.q ?? "");
    const tab = terms.length ? "search" : fields.tab ?? "digest";
    const isSame = group === this.view?.group && fields.period === this.fields.period;
    const { inPeriod, open, starts } = isSame ? this.view : periodContents(group, period);
    return { fields, group, period, tab, terms, thread, at, inPeriod, open, starts };
  }

  /** `place` is that of a history entry. `reveal` brings the selected message into view. */
  show(fields, { place, reveal }) {
    const before = this.view;
    const wasInChat = byId("chat").contains(document.activeElement);
    if (before) this.sidePlaces.set(sideKey(before), this.sidePlace());
    const view = (this.view = this.resolve(fields));
    if (view.group !== before?.group) showGroup(view.group);
    byId("app").dataset.tab = view.tab;
    byId("app").dataset.pane = view.at || view.thread ? "chat" : "side";
    if (byId("search").value !== (view.fields.q ?? "")) byId("search").value = view.fields.q ?? "";
    document.title = joined(view.group.name, view.thread?.title || view.fields.q || periodLabel(view.period));
    this.picker.show(view);
    showTabs(view);
    this.showSide(view, before, place?.side);
    this.chat.show(view, place?.chat, reveal);
    if (place) this.restoreFocus(place.focus);
    const focused = document.activeElement;
    if (before && (focused === document.body || !isShown(focused))) this.refocus(wasInChat);
  }

  showSide(view, before, saved) {
    const key = sideKey(view);
    const isSame = before && key === sideKey(before);
    const place = saved ?? this.sidePlaces.get(key);
    if (view.tab === "digest") {
      if (!isSame) fill(byId("digest"), digestSections(view));
      if (!isSame || saved) byId("digest").scrollTop = place?.top ?? 0;
      markDigest(view);
    } else if (isSame && !saved) {
      this.lists.update(view);
    } else if (!saved && before && onlyWidens(before, view) && this.sidePlaces.get(sideKey(before)).top > 0) {
      this.lists.show(view, loadAnchor(view.group, this.sidePlaces.get(sideKey(before)).anchor));
    } else {
      this.lists.show(view, loadAnchor(view.group, place?.anchor));
    }
  }

  sidePlace() {
    if (this.view.tab === "digest") return { top: byId("digest").scrollTop };
    return { top: byId("list-scroller").scrollTop, anchor: saveAnchor(this.lists.list.anchor()) };
  }

  place() {
    const focus = document.activeElement?.closest("[id]")?.id;
    return { side: this.sidePlace(), chat: saveAnchor(this.chat.list.anchor()), focus };
  }

  restoreFocus(id) {
    const node = id ? byId(id) : null;
    if (!isShown(node)) return false;
    const scroller = node.closest(".scroller");
    if (scroller) {
      const [inner, outer] = [node.getBoundingClientRect(), scroller.getBoundingClientRect()];
      if (inner.bottom < outer.top || inner.top > outer.bottom) return false;
    }
    node.focus({ preventScroll: true });
    return true;
  }

  /** The focused element was removed or hidden: move the focus to the nearest thing that the reader sees. */
  refocus(wasInChat) {
    if (isNarrow() ? byId("app").dataset.pane === "chat" : wasInChat) this.chat.list.focus();
    else if (!this.restoreFocus(this.sideFocus)) this.focusSide();
  }

  focusSide() {
    if (this.view.tab === "digest") byId("digest").focus({ preventScroll: true });
    else if (this.lists.list.messages.length) this.lists.list.focus();
    else byId(this.view.tab === "search" ? "search" : `${this.view.tab}-tab`).focus();
  }
}

/** A period's messages, its open questions in the order to list them, and the first message of each thread. */
function periodContents(group, period) {
  const inPeriod = group.messages.filter((message) => isIn(period, message));
  const open = inPeriod.filter(isOpen).reverse().sort((a, b) => a.question.isMinor - b.question.isMinor);
  return { inPeriod, open, starts: threadStarts(inPeriod) };
}

/** Equal for two views whose digest or list is the same. */
const sideKey = ({ fields }) => formatAddress({ ...fields, at: null, thread: null });

/** Whether a change of view only drops filters, so that everything listed before is still listed. */
function onlyWidens(before, view) {
  const rest = ({ fields }) => sideKey({ fields: { ...fields, ...NO_FILTERS } });
  const kept = (filter) => !view.fields[filter] || view.fields[filter] === before.fields[filter];
  return rest(before) === rest(view) && FILTERS.every(kept);
}

function showGroup(group) {
  document.documentElement.lang = group.language;
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = say(node.dataset.text);
  for (const node of document.querySelectorAll("[data-label]")) node.setAttribute("aria-label", say(node.dataset.label));
  byId("search").placeholder = say("search tab");
  byId("name").textContent = byId("name").title = byId("group").value = group.name;
  byId("app").hidden = false;
}

function showTabs({ tab: current, open, starts }) {
  const counts = { open: open.length, threads: starts.length };
  for (const tab of TABS) {
    const change = () => ({ tab: tab === "digest" ? null : tab, q: null, ...closeChatIfNarrow() });
    const anchor = linkTo(byId(`${tab}-tab`), change);
    fill(anchor, [say(`${tab} tab`), counts[tab] > 0 && span("count", counts[tab].toLocaleString("en"))]);
    anchor.setAttribute("aria-current", tab === current && "page");
  }
  linkTo(byId("chat-tab"), () => ({ at: page.chat.list.anchor()?.message.id }));
}

/** On a phone the chat covers the lists, so a change to them must close it. */
const closeChatIfNarrow = () => (isNarrow() ? { at: null, thread: null } : {});
