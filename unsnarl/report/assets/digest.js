// The digest of a period, and the summary of a thread.
//
// Python writes the digest of each day, week and month. That of another range is merged from those that cover it.

const SECTIONS = ["personal", "notable", "open", "other"];
const LONG_POINT = 160;

/** The fewest written digests that together cover a period's days, in order. */
function coveringDigests(group, period) {
  const byFirstDay = groupBy(group.digests.filter(({ last }) => last <= period.last), ({ first }) => first);
  const cover = [];
  for (const day of activeDays(group, period)) {
    if (!(day <= cover.at(-1)?.last)) cover.push(byFirstDay.get(day).reduce((a, b) => (b.last > a.last ? b : a)));
  }
  return cover;
}

const pointCount = (entries) => entries.reduce((sum, { points }) => sum + points.length, 0);

/** The most important entries of several digests, with each section keeping its share of `size` points. */
function mergeDigests(digests, period, size) {
  const isCurrent = ({ points }) => !points.some(({ changedBy }) => changedBy && isIn(period, changedBy));
  const entries = digests.flatMap((digest) => digest.entries).filter(isCurrent);
  return [...groupBy(entries, ({ section }) => section).values()].flatMap((own) => {
    const room = (size * pointCount(own)) / pointCount(entries);
    const subjects = new Map();
    for (const entry of own.sort((a, b) => b.importance - a.importance)) {
      const subject = entry.section === "other" ? entry.thread : entry.points[0].text;
      if (pointCount([...subjects.values()]) >= room) break;
      if (!subjects.has(subject)) subjects.set(subject, entry);
    }
    const kept = [...subjects.values()];
    return own[0].section === "other" ? kept : kept.sort((a, b) => a.points[0].message.index - b.points[0].message.index);
  });
}

function digestOf({ group, period, inPeriod }) {
  if (inPeriod.length === group.messages.length) return group.wholeDigest;
  const cover = coveringDigests(group, period);
  if (cover.length < 2) return cover[0]?.entries ?? [];
  const [, size] = group.digestSizes.findLast(([messages]) => messages <= inPeriod.length);
  return mergeDigests(cover, period, size);
}

/** A point, which leads to its message. With a `period` it stands alone, and has its time. */
function pointLine({ message, role, mark, text, changedBy }, change, period) {
  const name = role !== "prose" && nameOf(message);
  const words = period
    ? span("words", isolated(text.length > LONG_POINT ? "said excerpt" : "said", text), " ", span("byline", name, " ", when(message, period)))
    : span("words", name && span("speaker", name, say("colon")), isolated("said", text));
  const sign = element("span", { className: `mark ${role}`, role: "img", ariaLabel: say(role) }, mark);
  const line = link("point", change(message), sign, words);
  line.dataset.message = message.id;
  return element("li", {}, line, changedBy && link("changed", toMessage(changedBy), say("changed later")));
}

function digestEntry({ section, thread, points }, period) {
  if (section !== "other") return points.map((point) => pointLine(point, toMessage, period));
  const facts = span("quiet", say("messages", { count: thread.messages.length }));
  return element(
    "li",
    { className: `subject ${thread.colour}` },
    element("h4", {}, link("point", toThread(thread), isolated("title", thread.title), " ", facts)),
    element("ul", {}, points.map((point) => pointLine(point, toMessage))),
  );
}

function digestSection(section, sections, { period, open }) {
  const entries = sections.get(section) ?? [];
  const hasMore = section === "open" && open.length > pointCount(entries);
  return (entries.length > 0 || hasMore) && element(
    "section",
    { className: `section-${section}` },
    element("h3", {}, say(section === "other" && sections.size === 1 ? "discussed" : section)),
    element("ul", {}, entries.flatMap((entry) => digestEntry(entry, period))),
    hasMore && link("more", { tab: "open" }, say("all open", { count: open.length })),
  );
}

/** The digest as text to paste into a chat. */
function digestText({ group, period }, sections) {
  const line = ({ message, role, mark, text }) => `${mark} ${role === "prose" ? "" : `${message.person}: `}${text}`;
  const lines = ({ section, thread, points }) => (
    section === "other" ? [thread.title, ...points.map((point) => `  ${line(point)}`)] : points.map(line)
  );
  const blocks = [...sections].map(([section, entries]) => [say(section), ...entries.flatMap(lines)].join("\n"));
  return [joined(group.name, periodLabel(period)), ...blocks].join("\n\n");
}

function copyButton(view, sections) {
  const button = element("button", { className: "action", ariaLive: "polite" }, say("copy"));
  button.onclick = () => navigator.clipboard.writeText(digestText(view, sections)).then(
    () => (button.textContent = say("copied")),
    () => (button.textContent = say("not copied")),
  );
  return button;
}

function digestSections(view) {
  const { group, period, inPeriod, starts } = view;
  const sections = groupBy(digestOf(view), ({ section }) => section);
  const facts = joined(
    say("messages", { count: inPeriod.length }),
    say("threads", { count: starts.length }),
    say("people", { count: new Set(inPeriod.map(({ person }) => person)).size }),
    group.scope && say("scope", { scope: group.scope }),
  );
  const copy = sections.size > 0 && navigator.clipboard && copyButton(view, sections);
  const sheet = div(
    "sheet",
    div("masthead", element("h2", {}, periodLabel(period)), copy),
    element("p", { className: "quiet" }, facts),
    !sections.size && element("p", { className: "empty" }, say(inPeriod.length ? "no digest" : "no messages")),
    SECTIONS.map((section) => digestSection(section, sections, view)),
    inPeriod.length > 1 && element("section", {}, element("h3", {}, say("timeline")), timeline(view)),
    element("footer", { className: "quiet" }, element("p", {}, say("footer")), div("keys", say("keys"))),
  );
  // The history remembers the focus by id.
  sheet.querySelectorAll("a, button").forEach((node, place) => (node.id = `digest-${place}`));
  return [sheet];
}

/** Mark the point whose message is selected. */
function markDigest({ at }) {
  for (const line of byId("digest").querySelectorAll("[data-message]")) {
    line.setAttribute("aria-current", line.dataset.message === at?.id);
  }
}

function threadSummary(thread) {
  const summary = div(
    `summary ${thread.colour}`,
    element("h3", { dir: "auto" }, thread.title),
    threadFacts(thread),
    element("ul", {}, thread.points.map((point) => pointLine(point, alongReply))),
  );
  summary.querySelectorAll("a").forEach((node, place) => (node.id = `summary-${place}`));
  return summary;
}
