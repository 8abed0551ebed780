// The chat pane: the whole chat or one thread, with one message selected.

class ChatPane {
  constructor() {
    this.list = new WindowedList(byId("chat-scroller"), (message, position) => (
      this.mark(message, messageRow(message, this.list.messages[position - 1], this.rails[position], this.view.terms))
    ));
    byId("chat-scroller").addEventListener("scroll", () => this.showDate());
    byId("messages").onclick = ({ target }) => target.closest("a") || this.select(this.list.messageOf(target));
    byId("messages").onkeydown = (press) => this.onKey(press);
    // While a key is held down the selection waits, since browsers limit writes to the history.
    byId("messages").onkeyup = () => {
      if (this.held) this.select(this.list.current);
      this.held = false;
    };
  }

  select(message) {
    if (message) navigate({ at: message.id }, { replace: true });
  }

  onKey(press) {
    if (this.list.moveByKey(press)) {
      this.held = press.repeat;
      if (!press.repeat) this.select(this.list.current);
      return;
    }
    if (hasModifier(press)) return;
    const message = this.list.current;
    const reply = message.question?.answer ?? message.thread.messages.find((other) => other.parent === message);
    const target = { ArrowLeft: message.parent, ArrowRight: reply }[press.key];
    if (target) navigate(alongReply(target));
    else if (press.key === "Enter") navigate({ at: message.id, thread: this.view.thread ? null : message.thread.id });
    else return;
    press.preventDefault();
  }

  /** The change that goes from a thread to the whole chat, at the message that the reader is looking at. */
  leaveThread() {
    const { at } = this.view;
    return { thread: null, at: (this.list.isInView(at) ? at : this.list.anchor()?.message)?.id };
  }

  /** `saved` is the anchor of a history entry. `reveal` brings the selected message into view. */
  show(view, saved, reveal) {
    const before = this.view;
    this.view = view;
    const messages = view.thread?.messages ?? view.group.messages;
    const anchor = loadAnchor(view.group, saved) ?? this.anchorAfter(before, reveal);
    if (view.at) view.at.unfolded = true;
    if (messages !== this.list.messages) {
      this.rails = layOutRails(messages);
      byId("messages").style.setProperty("--last-lane", this.rails.reduce((last, { lane }) => Math.max(last, lane), 0));
      fill(byId("thread-summary"), [view.thread && threadSummary(view.thread)]);
    }
    const moves = saved || !anchor?.stays;
    if (moves || messages !== this.list.messages || view.fields.q !== before.fields.q) this.list.show(messages, anchor);
    for (const [message, row] of this.list.rows) this.mark(message, row);
    if (this.list.isInView(view.at)) this.list.setCurrent(view.at);
    if (reveal && view.at && !saved) this.revealMatch();
    if (reveal && byId("messages").contains(document.activeElement)) this.list.focus();
    this.showBars();
  }

  /** Where the chat stands after a change of view. It `stays` unless the reader asked to go somewhere. */
  anchorAfter(before, reveal) {
    const { group, period, thread, at, inPeriod } = this.view;
    const { list } = this;
    const height = list.scroller.clientHeight;
    if (at && list.isInView(at)) {
      const offset = list.offsetOf(at);
      if (!reveal || (offset >= 0 && offset < height - 80)) return { message: at, offset, stays: true };
    }
    if (at && (reveal || (thread && thread !== before?.thread))) return { message: at, offset: height / 3 };
    if (thread && thread !== before?.thread) return null;
    const anchor = group === before?.group && list.anchor();
    if (anchor && (inPeriod === before.inPeriod || isIn(period, anchor.message))) return { ...anchor, stays: true };
    const first = inPeriod[0] ?? group.messages.find(({ day }) => day > period.last) ?? group.messages.at(-1);
    return { message: first, offset: 0 };
  }

  /** In a long message, the search term may be far below its first line. */
  revealMatch() {
    const match = this.list.rows.get(this.view.at)?.querySelector("mark");
    if (match?.getBoundingClientRect().bottom > this.list.scroller.getBoundingClientRect().bottom) {
      match.scrollIntoView({ block: "center" });
    }
  }

  mark(message, row) {
    const { at, thread } = this.view;
    const body = row.lastElementChild;
    body.setAttribute("aria-current", message === at);
    body.classList.toggle("related", !thread && message.thread === at?.thread);
    if (message.unfolded) body.querySelector(".unfold")?.remove();
    return row;
  }

  showDate() {
    const { at } = this.view;
    const message = this.list.isInView(at) ? at : this.list.anchor()?.message;
    byId("chat-date").textContent = formatDay(message?.day ?? null);
  }

  showBars() {
    const { at, thread, tab } = this.view;
    const selected = thread ?? at?.thread;
    const isAlone = selected?.messages.length === 1;
    linkTo(byId("close-chat"), { at: null, thread: null }).textContent = `‹ ${say(`${tab} tab`)}`;
    byId("chat-name").textContent = say(thread ? "one thread" : "whole chat");
    byId("selection").className = `bar ${selected?.colour ?? ""}`;
    fill(byId("selected"), selected && !isAlone
      ? [isolated("title", selected.title), span("quiet", say("messages", { count: selected.messages.length }))]
      : [span("quiet", say(selected ? "no replies" : "select a message"))]);
    const toggle = byId("toggle-thread");
    toggle.hidden = !thread && (!selected || isAlone);
    toggle.textContent = say(thread ? "leave thread" : "show thread");
    linkTo(toggle, () => (thread ? this.leaveThread() : { thread: selected?.id }));
    this.showDate();
  }
}
