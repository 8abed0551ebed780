// The timeline: how busy a period was, and when each of its largest topics came up.

const SHOWN_TOPICS = 5;
const MIN_TOPIC_MESSAGES = 3;
// Few enough that a bar is a finger's width on a phone.
const MAX_BINS = 12;
const BIN_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720];
const BIN_DAYS = [1, 2, 3, 7, 14];
const BIN_MONTHS = [1, 2, 3, 6, 12, 24, 60, 120, 600, 12000];

/** Bins of `size` from `start` to `end`: {count, indexOf(message), label(index)}; or null if they are too many. */
function equalBins(start, end, size, valueOf, label) {
  const count = Math.floor((end - start) / size) + 1;
  return count > MAX_BINS ? null : {
    count,
    indexOf: (message) => Math.floor(((valueOf(message) ?? start) - start) / size),
    label: (index) => label(start + index * size),
  };
}

/** The finest bins over the messages' times, or over their order if they have no times. */
function binsFor(messages, period) {
  const timed = messages.filter(({ minute }) => minute !== null).sort((a, b) => a.minute - b.minute);
  const [first, last] = [timed[0], timed.at(-1)];
  if (first?.minute === last?.minute) {
    const [start, end] = [messages[0].index, messages.at(-1).index];
    return equalBins(start, end, Math.ceil((end - start + 1) / MAX_BINS), ({ index }) => index, (n) => `#${n + 1}`);
  }
  const monthOf = ({ day }) => (day === null ? null : dateOf(day).getUTCFullYear() * 12 + dateOf(day).getUTCMonth());
  const monthLabel = (month) => formatDay(dayOf(new Date(0).setUTCFullYear(0, month)), "short month");
  const timeLabel = (minute) => when({ day: Math.floor(minute / MINUTES_A_DAY), minute }, period);
  return [
    ...BIN_MINUTES.map((size) => (
      equalBins(Math.floor(first.minute / size) * size, last.minute, size, ({ minute }) => minute, timeLabel)
    )),
    ...BIN_DAYS.map((size) => equalBins(first.day, last.day, size, ({ day }) => day, (day) => formatDay(day, "short"))),
    ...BIN_MONTHS.map((size) => equalBins(monthOf(first), monthOf(last), size, monthOf, monthLabel)),
  ].find(Boolean);
}

/** The largest topics in order of appearance, each named after its largest thread. */
function largestTopics(messages) {
  return [...groupBy(messages.filter(({ thread }) => thread.title), ({ thread }) => thread.topic).values()]
    .filter((own) => own.length >= MIN_TOPIC_MESSAGES)
    .sort((a, b) => b.length - a.length)
    .slice(0, SHOWN_TOPICS)
    .sort((a, b) => a[0].index - b[0].index)
    .map((own) => ({ messages: own, thread: byFrequency(own.map(({ thread }) => thread))[0] }));
}

/** A row of bars, each leading to its first message. The row is one tab stop; ← and → move along it. */
function barRow(messages, bins) {
  const byBin = groupBy(messages, bins.indexOf);
  const peak = Math.max(...[...byBin.values()].map((own) => own.length));
  const cells = Array.from({ length: bins.count }, (_, index) => {
    const own = byBin.get(index);
    if (!own) return span("");
    const bar = element("i", {});
    bar.style.height = `${12 + (88 * own.length) / peak}%`;
    const title = joined(bins.label(index), say("messages", { count: own.length }));
    return Object.assign(link("", toMessage(own[0]), bar), { title, ariaLabel: title, tabIndex: -1 });
  });
  const bars = cells.filter((cell) => cell.href);
  bars[0].tabIndex = 0;
  const row = div("bars", cells);
  row.onkeydown = (press) => {
    const step = hasModifier(press) ? 0 : { ArrowLeft: -1, ArrowRight: 1 }[press.key];
    if (step) bars[bars.indexOf(press.target) + step]?.focus();
  };
  return row;
}

function timeline({ inPeriod, period }) {
  const bins = binsFor(inPeriod, period);
  const total = (messages) => span("quiet", messages.length.toLocaleString("en"));
  const topics = largestTopics(inPeriod).map(({ messages, thread }) => div(
    `topic ${thread.colour}`,
    link("label", { tab: "threads", topic: thread.id }, isolated("", thread.title), total(messages)),
    barRow(messages, bins),
  ));
  const every = Math.ceil(bins.count / 4);
  const ticks = Array.from({ length: bins.count }, (_, index) => (
    span("", index % every === 0 && (every === 1 || index < bins.count - 1) && bins.label(index))
  ));
  const everything = div("topic all", span("label", say("all messages"), total(inPeriod)), barRow(inPeriod, bins));
  return div("timeline", everything, div("axis quiet", ticks), topics);
}
