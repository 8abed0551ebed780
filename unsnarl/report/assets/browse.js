// The lists beside the chat: open questions, threads and search results, with their filters.
// Each is a list of messages; a thread is listed by its first message that passes the filters.

const STATUSES = ["unanswered", "answered", "resolved", "chat"];
const FILTERS = ["status", "tag", "person", "topic", "within"];
const MENUS = ["status", "tag", "person", "within", "order"];
const NO_FILTERS = Object.fromEntries(FILTERS.map((filter) => [filter, null]));
const ITEM_CHARS = 280;

/** The first of these messages in each thread that is more than a lone remark. */
function threadStarts(messages, keepLone = false) {
  const starts = [...groupBy(messages, (message) => message.thread).values()].map(([first]) => first);
  return starts.filter(({ thread, question }) => keepLone || question || thread.messages.length > 1);
}

const isOpen = (message) => message.question?.status === "unanswered";

function filteredMessages({ group, fields, tab, inPeriod, terms }) {
  const { status, tag, person, topic, within } = fields;
  const topicId = group.byId.get(topic)?.thread.topic;
  return (tab === "search" && !within ? group.messages : inPeriod).filter((message) => (
    (!status || message.thread.status === status)
    && (!tag || message.thread.tags.includes(tag))
    && (!person || message.person === person)
    && (!topic || message.thread.topic === topicId)
    && (!terms.length || matchesTerms(message, terms))
  ));
}

function listedMessages(view) {
  if (view.tab === "open") return view.open;
  const found = filteredMessages(view);
  if (view.tab === "search") return found.reverse();
  const starts = threadStarts(found, Boolean(view.fields.person)).reverse();
  if (view.fields.order === "longest") starts.sort((a, b) => b.thread.messages.length - a.thread.messages.length);
  return starts;
}

/** Who wrote a message, when, and its beginning. */
function messageItem(message, period, terms = []) {
  return link(
    `item ${message.thread.colour}`,
    toMessage(message),
    isolated("excerpt", highlighted(excerpt(textOf(message), ITEM_CHARS, terms), terms)),
    span("facts", nameOf(message), when(message, period)),
  );
}

function threadFacts(thread, time) {
  const people = new Set(thread.messages.map((message) => message.person)).size;
  return span(
    "facts",
    joined(time, say("messages", { count: thread.messages.length }), say("people", { count: people })),
    thread.status !== "chat" && statusBadge(thread.status),
    thread.tags.map((tag) => isolated("badge", `#${tag}`)),
  );
}

function threadItem(message, period) {
  const { thread } = message;
  const change = thread.messages[0] === message ? toThread(thread) : { thread: thread.id, at: message.id };
  const title = isolated("title", thread.title || excerpt(textOf(message), ITEM_CHARS));
  return link(`item ${thread.colour}`, change, title, threadFacts(thread, when(message, period)));
}

class ListPane {
  constructor() {
    this.list = new WindowedList(byId("list-scroller"), (message) => this.row(message));
    byId("items").onkeydown = (press) => this.list.moveByKey(press);
    for (const menu of MENUS) byId(menu).onchange = () => navigate({ [menu]: byId(menu).value });
    byId("topic").onclick = () => navigate({ topic: null });
    byId("clear").onclick = () => navigate(NO_FILTERS);
  }

  row(message) {
    const { tab, period, group, terms } = this.view;
    const item = tab === "threads"
      ? threadItem(message, period)
      : messageItem(message, tab === "search" ? wholeChat(group) : period, terms);
    item.id = `item-${message.index}`;
    return this.mark(message, element("li", {}, item));
  }

  mark(message, row) {
    const { tab, at, thread } = this.view;
    const isCurrent = tab === "threads" ? message.thread === (thread ?? at?.thread) : message === at;
    row.firstChild.setAttribute("aria-current", isCurrent);
    return row;
  }

  /** Follow a change of selection, which leaves the list as it is. */
  update(view) {
    this.view = view;
    for (const [message, row] of this.list.rows) this.mark(message, row);
  }

  show(view, anchor) {
    this.view = view;
    const { tab, group, period } = view;
    const messages = listedMessages(view);
    const unit = { open: "open count", threads: "threads", search: "found" }[tab];
    byId("count").textContent = say(unit, { count: messages.length });
    this.showFilters();
    const elsewhere = tab === "open" ? group.messages.filter(isOpen).length - messages.length : 0;
    fill(byId("list-scroller").querySelector(".after"), [
      !messages.length && element("p", { className: "empty" }, say(tab === "open" ? "no questions" : "nothing found")),
      elsewhere > 0 && link("more", { period: "all" }, say("open elsewhere", { count: elsewhere })),
    ]);
    byId("list").ariaLabel = joined(say(`${tab} tab`), tab !== "search" && periodLabel(period));
    this.list.show(messages, anchor);
  }

  showFilters() {
    const { group, fields, tab, period } = this.view;
    if (group !== this.group) this.fillMenus(group);
    setOptions(byId("within"), [["", say("any time")], ["period", menuLabel(period, group)]]);
    const unused = {
      tag: byId("tag").length < 2,
      within: tab !== "search" || period.unit === "all",
      order: tab !== "threads",
    };
    for (const menu of MENUS) {
      Object.assign(byId(menu), { value: fields[menu] ?? "", hidden: Boolean(unused[menu]) });
      byId(menu).classList.toggle("set", Boolean(fields[menu]));
    }
    const topic = group.byId.get(fields.topic)?.thread;
    byId("topic").hidden = !topic;
    fill(byId("topic"), [topic && isolated("", say("topic filter", { title: topic.title })), "×"]);
    byId("filters").hidden = tab === "open";
    byId("clear").hidden = tab === "open" || !FILTERS.some((filter) => fields[filter]);
  }

  fillMenus(group) {
    this.group = group;
    const tags = byFrequency(group.threads.flatMap((thread) => thread.tags));
    const people = byFrequency(group.messages.map((message) => message.person));
    setOptions(byId("status"), [["", say("any status")], ...STATUSES.map((status) => [status, say(status)])]);
    setOptions(byId("tag"), [["", say("any tag")], ...tags.map((tag) => [tag, `#${tag}`])]);
    setOptions(byId("person"), [["", say("any person")], ...people.map((person) => [person, person])]);
    setOptions(byId("order"), [["", say("latest")], ["longest", say("longest")]]);
  }
}
