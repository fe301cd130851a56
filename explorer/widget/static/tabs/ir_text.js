// The step as a diff of the program's text.
import { fill, h, link } from "../dom.js";
import { count } from "../format.js";

const KINDS = { "-": "removed", "+": "added", " ": "kept", "…": "gap" };
const WORDS = /([\w%.-]+)/;

export function create(app) {
  const listing = h(".px-listing");
  const element = h(".px-scroller", {}, listing);
  let wider = null;

  async function update() {
    const { step } = app.state;
    const context = wider?.step === step ? wider.context : undefined;
    const { lines, cut, canGrow } = await app.request("ir_text", { step, ...(context && { context }) });
    const grow = () => {
      wider = { step, context: 4 * (context ?? 3) };
      update().catch(app.fail);
    };
    const footer = [cut > 0 && `${count(cut, "more line")} `, canGrow && link("Show more lines", grow)];
    fill(listing, lines.map((_, i) => createLine(app, lines, i)), h(".px-listing-footer", {}, footer));
    const first = listing.querySelector(".px-removed, .px-added");
    element.scrollTop = first ? first.offsetTop - element.clientHeight / 3 : 0;
  }
  return { element, update };
}

function createLine(app, lines, index) {
  const [sign, op, text] = lines[index];
  const twin = [lines[index - 1], lines[index + 1]].find((line) => op !== null && line?.[1] === op);
  const onclick = () => {
    // A drag that selects text is not a click on the op.
    if (op !== null && getSelection().isCollapsed) app.select(op, sign === "-" ? "before" : "after");
  };
  return h(
    `.px-code-line.px-${KINDS[sign]}`,
    { onclick },
    h("span.px-gutter", {}, sign.replace("-", "−")),
    h("span", {}, twin ? withNewsMarked(text, twin[2]) : text),
  );
}

/** Marks the words of `text` that `other` does not have after the same word. */
function withNewsMarked(text, other) {
  const pairs = (parts) => parts.map((part, i) => `${parts[i - 2]} ${part}`);
  const parts = text.split(WORDS);
  const otherParts = other.split(WORDS);
  const [words, known] = [new Set(otherParts), new Set(pairs(otherParts))];
  const isNew = (part, i, pair) => !words.has(part) || (words.has(parts[i - 2]) && !known.has(pair));
  return pairs(parts).map((pair, i) => (i % 2 && isNew(parts[i], i, pair) ? h("mark", {}, parts[i]) : parts[i]));
}
