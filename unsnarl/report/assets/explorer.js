// The filters, the list of threads, and what the rest of the page may ask of the chat.

const LISTED_THREADS = 60;
const STATUSES = ["unanswered", "answered", "resolved", "chat"];
const FIELDS = ["search", "status", "tag", "person"];

class Explorer {
  constructor() {
    this.chat = new Chat((message) => this.toggle(message), (messages) => this.reveal(messages));
    for (const field of FIELDS) {
      byId(field).oninput = () => {
        this.thread = null;
        this.update();
      };
    }
    byId("clear").onclick = () => this.clear();
  }

  open(group) {
    this.group = group;
    const options = (field, choices) => fill(byId(field), [
      new Option(say(`any ${field}`), ""),
      ...choices.map(([value, label]) => new Option(label, value)),
    ]);
    const tags = byFrequency(group.threads.flatMap((thread) => thread.tags));
    const people = byFrequency(group.messages.map((message) => message.person));
    options("status", STATUSES.map((status) => [status, say(status)]));
    options("tag", tags.map((tag) => [tag, tag]));
    options("person", people.map((person) => [person, group.people[person]]));
    byId("tag").disabled = !tags.length;
    byId("search").placeholder = say("search");
    this.set({});
    this.update();
  }

  /** Make these the only filters. */
  set(filters) {
    for (const field of FIELDS) byId(field).value = filters[field] ?? "";
    this.topic = filters.topic;
    this.thread = filters.thread;
  }

  /** Apply only these filters, and take the reader to the result. */
  narrow(filters, target) {
    this.set(filters);
    this.update(target);
    byId("explorer").scrollIntoView();
    this.chat.rows.get(this.chat.current)?.focus({ preventScroll: true });
  }

  isolate(thread) {
    this.narrow({ thread });
  }

  /** Show messages in their place in the whole chat. */
  reveal(messages) {
    this.narrow({}, messages[0]);
    for (const message of messages) this.chat.rows.get(message)?.classList.add("source");
  }

  /** Show a message's thread alone; or, if it is alone, go back to what was shown before. */
  toggle(message) {
    this.thread = this.thread ? null : message.thread;
    this.update(message);
    this.chat.rows.get(this.chat.current)?.focus({ preventScroll: true });
  }

  clear() {
    const inChat = document.activeElement.closest(".talk");
    this.set({});
    this.update(this.chat.current);
    if (inChat) this.chat.rows.get(this.chat.current)?.focus({ preventScroll: true });
  }

  update(target) {
    const [search, status, tag, person] = FIELDS.map((field) => byId(field).value.trim());
    const pattern = search && new RegExp(`(${search.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
    const found = this.group.messages.filter(({ thread, person: sender, text }) => (
      (!status || thread.status === status)
      && (!tag || thread.tags.includes(tag))
      && (!this.topic || this.topic.threads.has(thread))
      && (!person || sender === Number(person))
      && (!pattern || pattern.test(text))
    ));
    const messages = this.thread?.messages ?? found;
    const filtered = Boolean(search || status || tag || person || this.topic);
    const threads = [...new Set(found.map((message) => message.thread))];
    byId("count").textContent = joined(
      this.thread ? "" : this.topic?.label,
      say("messages", { count: messages.length }),
      say("threads", { count: this.thread ? 1 : threads.length }),
    );
    byId("clear").hidden = !filtered && !this.thread;
    fill(byId("isolated"), [this.thread && storyCard(this.group, this.thread, this.thread.points, this)]);
    this.chat.show(this.group, messages, pattern, target);
    // Unless asked for, remarks that nobody took up would bury the conversations.
    this.list(threads.filter((thread) => filtered || thread.messages.length > 1 || thread.status !== "chat"));
  }

  list(threads) {
    if (threads.length !== this.listed?.length || threads.some((thread, place) => thread !== this.listed[place])) {
      this.listed = threads;
      this.entries = new Map();
      byId("threads").replaceChildren();
      this.listMore();
    }
    for (const [thread, entry] of this.entries) entry.ariaPressed = thread === this.thread;
  }

  listMore() {
    const next = this.listed.slice(this.entries.size, this.entries.size + LISTED_THREADS);
    for (const thread of next) {
      const choose = () => {
        this.thread = this.thread === thread ? null : thread;
        this.update(this.thread ? undefined : thread.messages[0]);
      };
      const title = element("span", { className: "title", dir: "auto" }, thread.title);
      const facts = span("quiet", span("", threadFacts(this.group, thread)), badges(thread));
      this.entries.set(thread, button(`entry ${thread.colour}`, choose, title, facts));
      byId("threads").append(this.entries.get(thread));
    }
    if (this.entries.size < this.listed.length) {
      const more = button("link more", () => {
        more.remove();
        this.listMore().focus();
      }, say("more"));
      byId("threads").append(more);
    }
    return this.entries.get(next[0]);
  }
}
