// One group's data: names the columns of the rows that report/data.py writes, and links the rows up.

const COLOURS = 8;

function loadGroup(script) {
  const data = JSON.parse(script.textContent);
  const threads = [];
  for (const [index, title, status, tags, topic, points] of data.threads) {
    threads[index] = { title, status, tags, topic, points, messages: [], colour: "lone" };
  }
  const messages = data.messages.map(([id, thread, person, minute, text, parent, source, confidence, bot], index) => {
    const day = minute === null ? null : Math.floor(minute / MINUTES_A_DAY);
    const message = { index, id, minute, day, text, parent, source, confidence, bot, question: null };
    return Object.assign(message, { thread: threads[thread], person: data.people[person] });
  });
  for (const message of messages) {
    message.parent = messages[message.parent];
    message.thread.messages.push(message);
    message.thread.id ??= message.id;
  }
  for (const [index, status, answer, isMinor] of data.questions) {
    messages[index].question = { status, answer: messages[answer], isMinor };
  }
  const point = ([index, role, mark, text, changedBy]) => (
    { message: messages[index], role, mark, text, changedBy: messages[changedBy] }
  );
  for (const thread of threads) thread.points = thread.points.map(point);
  const entries = data.entries.map(([section, importance, points]) => (
    { section, importance, points: points.map(point), thread: messages[points[0][0]].thread }
  ));
  const toEntries = (indexes) => indexes.map((index) => entries[index]);
  assignColours(messages);
  const group = {
    name: script.dataset.group,
    scope: script.dataset.scope,
    language: script.lang,
    people: data.people,
    threads,
    messages,
    byId: new Map(messages.map((message) => [message.id, message])),
    days: [...new Set(messages.map(({ day }) => day))].filter((day) => day !== null).sort((a, b) => a - b),
    wholeDigest: toEntries(data.whole),
    digests: data.digests.map(([first, last, indexes]) => ({ first, last, entries: toEntries(indexes) })),
    digestSizes: data.sizes,
  };
  const [unit, first, last] = data.opening;
  group.opening = periodKey(unit === "all" || unit === "range" ? { unit, first, last } : periodAround(unit, first));
  return group;
}

/** Give each thread the colour that has been unused the longest, so that neighbours differ. */
function assignColours(messages) {
  const lastUsed = new Map(Array.from({ length: COLOURS }, (_, colour) => [`c${colour}`, colour - COLOURS]));
  for (const { thread, index } of messages) {
    if (thread.messages.length === 1) continue;
    if (thread.colour === "lone") [thread.colour] = [...lastUsed].reduce((a, b) => (b[1] < a[1] ? b : a));
    lastUsed.set(thread.colour, index);
  }
}
