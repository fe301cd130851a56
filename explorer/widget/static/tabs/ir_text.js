// @ts-check
// The step as a diff of the program's text, or the whole program before or after it.
import { fill, h, link } from "../dom.js";
import { count } from "../format.js";
import { createSegments, sideLabel } from "../segments.js";
import { oneAtATime } from "../transport.js";

/** @import { App, Json } from "../types.js" */
/** @typedef {[sign: string, op: number | null, text: string]} Line */

/** @type {Record<string, string>} */
const KINDS = { "-": "removed", "+": "added", " ": "kept", "…": "gap" };
// An attribute with its value is one word.
const WORDS = /(\w+:(?:"[^"]*"|\[[^\]]*\]|[\w.+-]+)|[\w%.-]+)/;

/** @param {App} app */
export function create(app) {
  const { steps } = app.overview;
  const listing = h(".px-listing");
  const scroller = h(".px-scroller", {}, listing);
  const extent = h(".px-listing-extent");
  const views = createSegments(["changes", "before", "after"], (view) => {
    app.memory.irTextView = view;
    ask({});
  });
  const bar = h(".px-table-bar", {}, steps > 0 && views.element, extent);
  const element = h(".px-ir-text", {}, bar, scroller);
  /** More context or another page, which lasts until the step changes. */
  let asked = { step: app.state.step, extras: /** @type {Json} */ ({}) };
  const currentView = () => (steps ? (app.memory.irTextView ?? "changes") : "before");
  const refresh = oneAtATime(update, app.fail);

  /** @param {Json} extras */
  function ask(extras) {
    asked = { step: app.state.step, extras };
    refresh();
  }

  /** @param {string} view */
  function labelOf(view) {
    if (view === "changes") return "Changes";
    if (!app.offline) return sideLabel(view, app.state.step);
    return view === "before" ? "Original model" : "Final model";
  }

  /** @param {string} view */
  function requestOf(view) {
    const { step } = app.state;
    const extras = asked.step === step ? asked.extras : {};
    if (view === "changes") return app.request("ir_text", { step, ...extras });
    if (steps && !app.offline) {
      const position = view === "before" ? step : app.position();
      return app.request("ir_program", { position, step, ...extras });
    }
    // An export has the whole text for two moments only, and its first page has no number.
    const position = view === "before" ? 0 : steps;
    return app.request("ir_program", { position, ...(extras.page && extras) });
  }

  /** @param {Json} answer */
  function describeDiff({ cut, canGrow }) {
    const context = (asked.step === app.state.step && asked.extras.context) || 3;
    return [
      cut > 0 && `${count(cut, "more line")} not shown`,
      canGrow && !app.offline && link("Show more lines", () => ask({ context: 4 * context })),
    ];
  }

  /** @param {Json} answer */
  function describePage({ lines, page, start, total }) {
    if (lines.length === total) return `The whole program: ${count(total, "line")}`;
    const stop = start + lines.length;
    return [
      `Lines ${count(start + 1)} to ${count(stop)} of ${count(total)}`,
      page > 0 && link("Earlier lines", () => ask({ page: page - 1 })),
      stop < total && link("Later lines", () => ask({ page: page + 1 })),
    ];
  }

  async function update() {
    const view = currentView();
    views.show(view, labelOf);
    const answer = await requestOf(view);
    if (view !== currentView()) return;
    /** @type {Line[]} */
    const lines = answer.lines;
    const isWhole = view !== "changes";
    const longest = lines.reduce((most, [, , text]) => Math.max(most, text.length), 0);
    listing.classList.toggle("px-program", isWhole);
    listing.style.setProperty("--px-longest", `${longest}ch`);
    listing.dataset.view = view;
    fill(extent, isWhole ? describePage(answer) : describeDiff(answer));
    fill(
      listing,
      lines.map((_, i) => createLine(app, lines, i, view)),
    );
    const focus = /** @type {HTMLElement | undefined} */ (listing.children[answer.focus]);
    scroller.scrollTop = (focus?.offsetTop ?? 0) - scroller.clientHeight / 3;
  }
  return { element, update };
}

/**
 * @param {App} app
 * @param {Line[]} lines
 * @param {number} index
 * @param {string} view
 */
function createLine(app, lines, index, view) {
  const [sign, op, text] = lines[index];
  const twin = [lines[index - 1], lines[index + 1]].find((line) => op !== null && line?.[1] === op);
  const side = sign === "-" || view === "before" ? "before" : "after";
  // A drag that selects text is not a click on the op.
  const onclick = () => op !== null && getSelection()?.isCollapsed && app.select(op, side);
  return h(
    `.px-code-line.px-${KINDS[sign]}`,
    { onclick },
    h("span.px-gutter", {}, sign.replace("-", "−")),
    h("span.px-line-op", {}, op !== null && `#${op}`),
    h("span", {}, twin ? withNewsMarked(text, twin[2]) : text),
  );
}

/**
 * Marks the words of `text` that `other` has fewer times, between what both start and end with.
 * @param {string} text
 * @param {string} other
 */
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
