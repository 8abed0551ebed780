// Starts the page, and wires the controls and keys that work everywhere.

const page = new Page();
const router = new Router(page);

byId("group").onchange = () => navigate({ ...parseAddress(""), group: byId("group").value });

function search() {
  navigate({ q: byId("search").value, ...closeChatIfNarrow() }, { gesture: "typing" });
}

byId("search").oninput = (input) => input.isComposing || search();
byId("search").addEventListener("compositionend", search);
byId("search").onkeydown = (press) => {
  if (press.isComposing || page.view.tab !== "search" || !["Enter", "ArrowDown"].includes(press.key)) return;
  press.preventDefault();
  page.focusSide();
};

/** Esc undoes one thing: the thread, the chat on a phone, the search, then the filters. */
function stepOut() {
  const { thread, at, fields } = page.view;
  if (fields.q && document.activeElement === byId("search")) navigate({ q: null });
  else if (thread) navigate(page.chat.leaveThread());
  else if (at && isNarrow()) navigate({ at: null });
  else if (fields.q) navigate({ q: null });
  else navigate(NO_FILTERS);
}

document.onkeydown = (press) => {
  if (press.isComposing || press.altKey || press.ctrlKey || press.metaKey) return;
  if (press.key === "Escape") stepOut();
  else if (press.key === "/" && !press.target.matches("input")) byId("search").select();
  else return;
  if (press.key === "/") byId("search").focus();
  press.preventDefault();
};

router.restore();
