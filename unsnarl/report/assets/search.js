// Search: every word or "quoted phrase" must occur, in any order, whatever its case, width, accents or quotes.

function foldText(text) {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f\u200b\ufe0f]/g, "")
    .replace(/[‘’ʼ]/g, "'")
    .replace(/[“”]/g, '"')
    .replaceAll("ς", "σ")
    .replaceAll("ß", "ss");
}

function searchTerms(query) {
  return [...foldText(query).matchAll(/"([^"]+)"|[^\s"]+/g)].map(([word, phrase]) => phrase ?? word);
}

function matchesTerms(message, terms) {
  message.folded ??= foldText(message.text);
  return terms.every((term) => message.folded.includes(term));
}

/** Where the terms occur in a text, as sorted [start, end) offsets that do not overlap. */
function findTerms(text, terms) {
  if (!terms.length) return [];
  let folded = foldText(text);
  if (!terms.some((term) => folded.includes(term))) return [];
  // Folding changes lengths, so keep the origin of each folded character.
  const origins = [];
  folded = "";
  for (const { 0: letter, index } of text.matchAll(/\P{M}\p{M}*/gu)) {
    folded += foldText(letter);
    while (origins.length < folded.length) origins.push([index, index + letter.length]);
  }
  const found = [];
  for (const term of terms) {
    for (let at = folded.indexOf(term); at >= 0; at = folded.indexOf(term, at + term.length)) {
      found.push([origins[at][0], origins[at + term.length - 1][1]]);
    }
  }
  const merged = [];
  for (const [start, end] of found.sort((a, b) => a[0] - b[0])) {
    if (start <= merged.at(-1)?.[1]) merged.at(-1)[1] = Math.max(end, merged.at(-1)[1]);
    else merged.push([start, end]);
  }
  return merged;
}

/** A text as strings and <mark> elements. */
function highlighted(text, terms) {
  const nodes = [];
  let done = 0;
  for (const [start, end] of findTerms(text, terms)) {
    nodes.push(text.slice(done, start), element("mark", {}, text.slice(start, end)));
    done = end;
  }
  return [...nodes, text.slice(done)];
}

/** About `length` characters of a text on one line, from shortly before the first term. */
function excerpt(text, length, terms = []) {
  const found = findTerms(text, terms)[0]?.[0] ?? 0;
  const start = found > 40 ? found - 24 + (text.slice(found - 24, found).search(/\s/) + 1) : 0;
  const part = text.slice(start, start + length).replace(/^[\udc00-\udfff]|[\ud800-\udbff]$/g, "");
  return `${start ? "…" : ""}${part.replace(/\s+/g, " ").trim()}${start + length < text.length ? "…" : ""}`;
}
