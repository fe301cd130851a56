// The step as a diff of the program's text.
import { fill, h, link } from "../dom.js";
import { count } from "../format.js";

const KINDS = { "-": "removed", "+": "added", " ": "kept", "…": "gap" };
// An attribute with its value is one word.
const WORDS = /(\w+:(?:"[^"]*"|\[[^\]]*\]|[\w.+-]+)|[\w%.-]+)/;

export function create(app) {
  const listing = h(".px-listing");
  const element = h(".px-scroller", {}, listing);
  let wider = null;

  async function update() {
    const { step } = app.state;
    const context = wider?.step === step ? wider.context : undefined;
    const parameters = context ? { step, context } : { step };
    const { lines, focus, cut, canGrow } = await app.request("ir_text", parameters);
    const grow = () => {
      wider = { step, context: 4 * (context ?? 3) };
      update().catch(app.fail);
    };
    const footer = [cut > 0 && `${count(cut, "more line")} `, canGrow && !app.offline && link("Show more lines", grow)];
    fill(listing, lines.map((_, i) => createLine(app, lines, i)), h(".px-listing-footer", {}, footer));
    element.scrollTop = (listing.children[focus]?.offsetTop ?? 0) - element.clientHeight / 3;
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

/** Marks the words of `text` that `other` has fewer times, between what both start and end with. */
function withNewsMarked(text, other) {
  const [parts, others] = [text.split(WORDS), other.split(WORDS)];
  const start = parts.findIndex((part, i) => part !== others[i]);
  const end = parts.findLastIndex((part, i) => part !== others[others.length - parts.length + i]);
  const spare = new Map();
  for (const part of others.slice(start, others.length - parts.length + end + 1)) {
    spare.set(part, (spare.get(part) ?? 0) + 1);
  }
  return parts.map((part, i) => {
    if (i % 2 === 0 || i < start || i > end) return part;
    spare.set(part, (spare.get(part) ?? 0) - 1);
    return spare.get(part) < 0 ? h("mark", {}, part) : part;
  });
}
