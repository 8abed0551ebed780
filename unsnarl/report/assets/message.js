// One message in the chat: who wrote it, what it answers, and its text.

const QUOTE_CHARS = 160;
const LONG_CHARS = 900;
const LONG_LINES = 14;

const nameOf = (message) => isolated("name", message.person);
const textOf = (message) => (message.text.trim() ? message.text : say("no text"));
const statusBadge = (status) => span(`badge ${status}`, say(status));

/** A link within a message. The keyboard reaches it by ← or →, so that the chat stays one tab stop. */
function innerLink(className, message, ...children) {
  return Object.assign(link(className, () => alongReply(message), ...children), { tabIndex: -1 });
}

/** The change that shows a message without leaving the thread on show, if it is in it. */
const alongReply = (message) => (message.thread === page.view.thread ? { at: message.id } : toMessage(message));

/** What a message answers, and who says so. The parent is quoted unless it stands right above. */
function replyLink(message, previous) {
  const { parent, source, confidence } = message;
  if (!source) return null;
  const origin = span("origin", say(source === "model" && confidence !== null ? "model sure" : source, { confidence }));
  origin.title = say(`about ${source}`);
  if (!parent) return span(`reply quote ${source}`, span("quoted", say("parent missing")), origin);
  const quoted = parent !== previous && isolated("quoted", excerpt(textOf(parent), QUOTE_CHARS));
  const label = span("unseen", say("reply to"));
  const name = nameOf(parent);
  name.classList.toggle("unseen", !quoted && parent.person === message.person);
  return innerLink(`reply ${quoted ? "quote" : "inline"} ${source}`, parent, label, name, quoted, origin);
}

function questionBadge({ question }) {
  if (!question?.answer) return question && statusBadge(question.status);
  return innerLink("to-answer", question.answer, span(`badge ${question.status}`, `${say(question.status)} ↓`));
}

/** The text, with its `code` in a fixed-width font and the search terms marked. */
function messageText(message, terms) {
  if (!message.text.trim()) return div("text missing", say("no text"));
  const parts = message.text.split(/(```[^]+?```|`[^`\n]+`)/);
  const nodes = parts.flatMap((part, place) => (
    place % 2 ? element("code", {}, highlighted(part, terms)) : highlighted(part, terms)
  ));
  return element("div", { className: "text", dir: "auto" }, nodes);
}

const isLong = ({ text }) => text.length > LONG_CHARS || text.split("\n", LONG_LINES + 1).length > LONG_LINES;

function messageRow(message, previous, rails, terms) {
  const reply = replyLink(message, previous);
  const isInline = reply?.matches(".inline");
  const head = div(
    "head",
    nameOf(message),
    message.bot && span("badge", say("bot")),
    element("time", { title: formatDay(message.day) }, clock(message.minute)),
    isInline && reply,
    questionBadge(message),
  );
  const body = element(
    "div",
    { id: `message-${message.index}`, className: `message ${message.thread.colour}` },
    drawRails(message, rails),
    head,
    !isInline && reply,
    messageText(message, terms),
    isLong(message) && !message.unfolded && span("unfold", say("unfold")),
  );
  const startsDay = message.day !== null && message.day !== previous?.day;
  return element("li", {}, startsDay && div("day", formatDay(message.day)), body);
}
