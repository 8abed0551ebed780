// The coloured lines beside the chat: each running thread has a lane of its own, with a dot at each of its messages.

const LANES = 5;
const MAX_RAIL_ROWS = 30;

/**
 * For each message: its `lane`, whether its thread's line goes `up` and `down` from it, and the thread that runs
 * `through` each other lane. A line ends where its thread pauses for more than MAX_RAIL_ROWS messages.
 */
function layOutRails(messages) {
  const goesOn = new Uint8Array(messages.length);
  const latest = new Map();
  messages.forEach(({ thread }, position) => {
    if (position - latest.get(thread) <= MAX_RAIL_ROWS) goesOn[latest.get(thread)] = 1;
    latest.set(thread, position);
  });
  const lanes = Array(LANES).fill(null);
  return messages.map(({ thread }, position) => {
    const up = lanes.includes(thread);
    const found = lanes.indexOf(up ? thread : null);
    // When every lane is taken, the dot stands beside them without a line.
    if (found < 0) return { lane: LANES, up, down: false, through: [...lanes] };
    const down = goesOn[position] === 1;
    const through = lanes.map((other) => (other === thread ? null : other));
    lanes[found] = down ? thread : null;
    return { lane: found, up, down, through };
  });
}

function drawRails(message, { lane, up, down, through }) {
  const part = (kind, column, { colour }) => element("i", { className: `${kind} lane${column} ${colour}` });
  const { thread } = message;
  return element(
    "span",
    { className: "rails", ariaHidden: "true" },
    through.map((other, column) => other && part("rail", column, other)),
    up && part("rail up", lane, thread),
    down && part("rail down", lane, thread),
    part(thread.messages[0] === message ? "dot first" : "dot", lane, thread),
  );
}
