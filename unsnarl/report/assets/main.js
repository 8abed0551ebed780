// Opens the first group, and any other that the reader picks. A group's data is parsed when it is opened.

const scripts = [...document.querySelectorAll("script[data-group]")];
const explorer = new Explorer();

function openGroup(script) {
  document.documentElement.lang = script.lang;
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = say(node.dataset.text);
  for (const node of document.querySelectorAll("[data-label]")) node.ariaLabel = say(node.dataset.label);
  const group = load(script);
  document.title = `${group.name} · unsnarl`;
  byId("name").textContent = group.name;
  byId("facts").textContent = joined(
    group.first !== null && `${dayOf(group.first)} ${hourOf(group.first)} – ${when(group, group.last)}`,
    say("messages", { count: group.messages.length }),
    say("threads", { count: group.threads.length }),
    say("people", { count: group.people.length }),
  );
  byId("app").hidden = false;
  showDigest(group, explorer);
  showQuestions(group, explorer);
  showTimeline(group, explorer);
  explorer.open(group);
}

fill(byId("group"), scripts.map((script) => new Option(script.dataset.group)));
byId("group").hidden = scripts.length < 2;
byId("group").onchange = () => openGroup(scripts[byId("group").selectedIndex]);

document.onkeydown = (press) => {
  if (press.isComposing) return;
  if (press.key === "Escape") explorer.clear();
  if (press.key === "/" && !press.target.matches("input, select")) {
    byId("search").focus();
    press.preventDefault();
  }
};

openGroup(scripts[0]);
