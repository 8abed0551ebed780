"""JavaScript expressions that measure a page as its reader sees it, in any browser."""

# For each scrolling pane on show: the first row or point in view, and how far down it is.
PLACE = """[...document.querySelectorAll(".scroller")]
  .filter((pane) => pane.checkVisibility({visibilityProperty: true}))
  .map((pane) => {
    const top = pane.getBoundingClientRect().top;
    const rows = [...pane.querySelectorAll(".message, .item, .point, .label")];
    const row = rows.find((row) => row.getBoundingClientRect().bottom > top + 20);
    return [row.id, Math.round((row.getBoundingClientRect().top - top) / 2)];
  })"""

# Whether the focused element is on screen, not covered, and has a ring.
FOCUS_IS_VISIBLE = """(() => {
  const node = document.activeElement;
  const box = node.getBoundingClientRect();
  const heights = [box.top + 4, box.top + box.height / 2, box.bottom - 4];
  const seen = heights.some((y) => node.contains(document.elementFromPoint(box.left + box.width / 2, y)));
  return node !== document.body && seen && getComputedStyle(node).outlineStyle !== "none";
})()"""

# The least ratio of a text's luminance to that of the backgrounds behind it.
WORST_CONTRAST = """(() => {
  const canvas = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const luminance = (colours) => {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    return [...canvas.getImageData(0, 0, 1, 1).data].slice(0, 3)
      .map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4)
      .reduce((sum, value, channel) => sum + value * [0.2126, 0.7152, 0.0722][channel], 0.05);
  };
  const behind = (node) => (node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : []);
  const texts = [...document.querySelectorAll("#app *")].filter((node) => node.innerText && !node.children.length);
  return Math.min(...texts.map((node) => {
    const ratio = luminance([getComputedStyle(node).color]) / luminance(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
})()"""

# The controls on show that are too small for a finger.
SMALL_TARGETS = """[...document.querySelectorAll("a, button, select, input")]
  .filter((node) => node.checkVisibility({visibilityProperty: true}))
  .filter((node) => node.offsetHeight < 36 || node.offsetWidth < 24)
  .map((node) => node.outerHTML)"""
