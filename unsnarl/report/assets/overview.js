// The top of the page: the digest and the unanswered questions.

const SHOWN_STORIES = 6;
const SHOWN_QUESTIONS = 4;
const MARKS = { asked: "?", answer: "→", outcome: "✓" };

const nameOf = (group, message) => element("bdi", { className: "name" }, group.people[message.person]);

function badges(thread) {
  return span(
    "badges",
    thread.status !== "chat" && span(`status ${thread.status}`, say(thread.status)),
    ...thread.tags.map((tag) => span("tag", `#${tag}`)),
  );
}

function threadFacts(group, thread) {
  return joined(
    when(group, thread.messages[0].minute),
    say("messages", { count: thread.messages.length }),
    say("people", { count: new Set(thread.messages.map((message) => message.person)).size }),
  );
}

/** A thread's title and summary. Each point leads to the messages that it rests on. */
function storyCard(group, thread, points, explorer) {
  const title = button("title", () => explorer.isolate(thread), thread.title);
  const lines = points.map(([role, text, sources]) => {
    const messages = sources.map((index) => group.messages[index]);
    const mark = element("span", { className: "mark", role: "img", ariaLabel: say(role) }, MARKS[role] ?? "•");
    const said = span("", role !== "prose" && nameOf(group, messages[0]), " ", text);
    return element("li", {}, button("point", () => explorer.reveal(messages), mark, said));
  });
  return element(
    "article",
    { className: `card story ${thread.colour}` },
    element("h3", { dir: "auto" }, title),
    element("p", { className: "quiet" }, span("", threadFacts(group, thread)), badges(thread)),
    element("ul", {}, ...lines),
  );
}

function showDigest(group, explorer) {
  const cards = group.digest.map(({ thread, points }) => storyCard(group, thread, points, explorer));
  const grid = element("div", { className: "stories" }, ...cards.slice(0, SHOWN_STORIES));
  const all = button("link more", () => {
    grid.append(...cards.slice(SHOWN_STORIES));
    cards[SHOWN_STORIES].querySelector("button").focus();
    all.remove();
  }, say("show all", { count: cards.length }));
  const empty = element("p", { className: "card empty" }, say("no digest"));
  fill(byId("digest"), [cards.length ? grid : empty, cards.length > SHOWN_STORIES && all]);
}

function showQuestions(group, explorer) {
  const open = group.threads.filter((thread) => thread.question !== null);
  // "anyone here?" is open too, but those with a subject come first; then the latest.
  const hasSubject = (thread) => thread.keywords.length > 1;
  const lines = open.reverse().sort((a, b) => hasSubject(b) - hasSubject(a)).slice(0, SHOWN_QUESTIONS).map((thread) => {
    const message = group.messages[thread.question];
    const asker = span("quiet", nameOf(group, message), " ", when(group, message.minute));
    const text = element("span", { className: "excerpt", dir: "auto" }, message.text.slice(0, 300));
    return element("li", {}, button("question", () => explorer.reveal([message]), asker, text));
  });
  const all = () => explorer.narrow({ status: "unanswered" });
  fill(byId("questions"), [
    open.length ? element("ul", {}, ...lines) : element("p", { className: "empty" }, say("no questions")),
    open.length > SHOWN_QUESTIONS && button("link more", all, say("show all", { count: open.length })),
  ]);
}
