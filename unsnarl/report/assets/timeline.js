// The largest topics, each as a row of bars over the chat's time.

const SHOWN_TOPICS = 7;
const BINS = 48;

function topicsOf(group) {
  const topics = new Map();
  for (const thread of group.threads) {
    if (!thread.keywords.length) continue;
    if (!topics.has(thread.topic)) topics.set(thread.topic, { threads: new Set(), size: 0, largest: thread });
    const topic = topics.get(thread.topic);
    topic.threads.add(thread);
    topic.size += thread.messages.length;
    if (thread.messages.length > topic.largest.messages.length) topic.largest = thread;
  }
  const shown = [...topics.values()].sort((a, b) => b.size - a.size).slice(0, SHOWN_TOPICS);
  for (const topic of shown) {
    const threads = [...topic.threads].sort((a, b) => b.messages.length - a.messages.length).slice(0, 50);
    topic.label = byFrequency(threads.flatMap((thread) => thread.keywords)).slice(0, 3).join(", ");
    topic.colour = topic.largest.colour;
  }
  shown.sort((a, b) => a.largest.messages[0].index - b.largest.messages[0].index);
  const rest = new Set(group.threads.filter((thread) => !shown.some((topic) => topic.threads.has(thread))));
  return rest.size ? [...shown, { threads: rest, label: say("other topics"), colour: "lone" }] : shown;
}

function showTimeline(group, explorer) {
  // Without times, the axis is the order of the messages.
  const timed = group.last > group.first;
  const [start, end] = timed ? [group.first, group.last] : [0, group.messages.length - 1];
  const bins = Math.min(BINS, end - start + 1);
  const binOf = ({ minute, index }) => Math.floor((((timed ? minute ?? start : index) - start) * bins) / (end - start + 1));
  const topics = topicsOf(group);
  for (const topic of topics) {
    topic.bins = Array.from({ length: bins }, () => ({ count: 0, first: null }));
    for (const message of [...topic.threads].flatMap((thread) => thread.messages)) {
      const bin = topic.bins[binOf(message)];
      bin.count += 1;
      if (!bin.first || message.index < bin.first.index) bin.first = message;
    }
  }
  const ticks = [0, 0.5, 1].map((share) => Math.round(start + share * (end - start)));
  const tick = (at) => (!timed ? `#${at + 1}` : end - start > 3 * 1440 ? dayOf(at) : when(group, at).slice(-11));
  const axis = element("div", { className: "axis quiet" }, ...ticks.map((at) => span("", tick(at))));
  fill(byId("timeline"), [...topics.map((topic) => topicRow(group, topic, explorer)), axis]);
}

/** A click narrows the chat to the topic and, on a bar, goes to that time. */
function topicRow(group, topic, explorer) {
  const peak = Math.max(...topic.bins.map((bin) => bin.count));
  const bars = topic.bins.map(({ count, first }) => {
    const bar = element("i", count ? { title: joined(when(group, first.minute), say("messages", { count })) } : {});
    bar.style.height = count ? `${25 + (75 * count) / peak}%` : "0";
    return bar;
  });
  const total = topic.bins.reduce((sum, bin) => sum + bin.count, 0);
  const choose = (click) => explorer.narrow({ topic }, topic.bins[bars.indexOf(click.target)]?.first);
  const label = element("span", { className: "label", title: topic.label }, topic.label);
  return button(`topic ${topic.colour}`, choose, label, span("bars", ...bars), span("quiet", total.toLocaleString("en")));
}
