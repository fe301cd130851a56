// @ts-check
// The bar that names the trace on show, and the list in which the what-ifs are compared.
import { fill, h, link } from "./dom.js";
import { count } from "./format.js";
import { DRIFT_FIGURES } from "./tabs/precision_parts.js";

/** @import { Family, Row } from "./family.js" */
/** @import { App } from "./types.js" */

/** @type {Record<string, [sign: string, tone: string]>} */
const OUTCOMES = {
  pass: ["✓", "exact"],
  warn: ["!", "lossy"],
  inconclusive: ["?", "unchecked"],
  fail: ["✕", "wrong"],
};

// As in session.py.
const MAX_WHAT_IFS = 8;
const FULL = `The list keeps ${MAX_WHAT_IFS} what-ifs. A new one replaces the oldest, starting with those that you have not shown.`;
const SIMULATED = "The bf16 and int8 figures are simulated. ";
const MENDED =
  "These figures show what the passes do to each trace's own model. The Scales tab shows what a changed scale does. ";

/**
 * Puts a trace on show: that with `number`, or else the last what-if or the original.
 * @param {Pick<App, "request" | "fail">} app
 * @param {{ whatIf?: boolean, number?: number | null }} which
 */
export function showTrace(app, { whatIf = false, number = whatIf ? null : 0 }) {
  app.request("show", { number }).catch(app.fail);
}

/** @param {App} app */
export function createWhatIfBar(app) {
  /** @type {Family | undefined} */
  const family = app.memory.family;
  if (!family) return null;
  const own = family.state.shown;
  const [title, back, notes] = [h("span"), h("span"), h("p.px-quiet")];
  const table = createComparison(family, own);
  const list = h(".px-what-if-list", {}, table.element, notes);
  const compare = action("", () => family.set({ isComparing: !family.state.isComparing }));
  const bar = h(own ? ".px-what-if-bar" : ".px-original-bar", {}, title, back, compare);
  const element = h(".px-what-ifs", {}, bar, list);

  if (own) {
    fill(title, h("b", {}, `What-if ${own}: `), app.overview.change).title = app.overview.change;
    const toOriginal = () => showTrace(app, { number: 0 });
    fill(back, action("Back to the original", toOriginal));
  } else fill(title, h("b", {}, "The original"), " is on show.");

  family.watch(["latest"], ({ latest }) => {
    const toLatest = () => showTrace(app, { number: latest });
    if (!own) fill(back, latest && action(`Show what-if ${latest}`, toLatest));
  });
  family.watch(["rows", "isComparing", "shown"], ({ rows, isComparing, shown }) => {
    if (shown !== own) return;
    element.hidden = !own && rows.length < 2;
    compare.textContent = rows.length > 2 ? `Compare all ${rows.length}` : "Compare";
    compare.setAttribute("aria-expanded", String(isComparing));
    list.hidden = !isComparing;
    table.show(rows);
    const isSimulated = rows.some((row) => row.drift?.simulated);
    const isMended = rows.some((row) => row.isMended);
    fill(notes, isSimulated && SIMULATED, isMended && MENDED, rows.length > MAX_WHAT_IFS && FULL);
  });
  return element;
}

/**
 * @param {string} label
 * @param {() => void} onclick
 */
function action(label, onclick) {
  return h("button.px-button", { type: "button", onclick }, label);
}

/**
 * @param {Family} family
 * @param {number} own The number of the trace on show.
 */
function createComparison(family, own) {
  const [head, body] = [h("tr"), h("tbody")];
  /** @type {Map<number, { line: HTMLElement, end: HTMLElement }>} */
  const made = new Map();

  /** @param {Row} row */
  function createLine({ number, change }) {
    const name = number ? `What-if ${number}` : "Original";
    const isShown = number === own;
    const label = isShown
      ? h("b", {}, `${name} (on show)`)
      : link(name, () => showTrace(family, { number }));
    const start = h(
      "th",
      { scope: "row", title: change },
      h("span", {}, label, change && `: ${change}`),
    );
    const onclick = () =>
      family.request("remove_what_if", { number }).then(family.refresh, family.fail);
    const title = `Remove what-if ${number}`;
    const remove = h("button", { type: "button", title, "aria-label": title, onclick }, "✕");
    const end = h("td.px-quiet", {}, number > 0 && !isShown && remove);
    return { line: h("tr", { "aria-current": isShown }, start, end), end };
  }

  /** @param {Row[]} rows */
  function show(rows) {
    const drifts = DRIFT_FIGURES.filter(({ key }) => rows.some((row) => row.drift?.[key] != null));
    const titles = ["Trace", "Outcome", ...drifts.map(({ title }) => title), "Ops", "Steps", ""];
    const headings = titles.map((title) => h("th", { scope: "col" }, title));
    fill(head, headings);
    for (const [number, { line }] of made) {
      if (!rows.some((row) => row.number === number)) line.remove();
    }
    for (const row of rows) {
      // Buttons that are rebuilt lose the focus, and a click that has begun.
      const parts = made.get(row.number) ?? createLine(row);
      const { line, end } = parts;
      if (!made.has(row.number)) body.append(line);
      made.set(row.number, parts);
      for (const cell of [...line.children].slice(1, -1)) cell.remove();
      const figures = drifts.map(({ key, show: text }) =>
        row.drift?.[key] == null ? "–" : text(row.drift[key]),
      );
      const cells = [outcomeOf(row), ...figures, count(row.ops), count(row.steps)];
      end.before(...cells.map((cell) => h("td", {}, cell)));
    }
  }
  return { element: h("table", {}, h("thead", {}, head), body), show };
}

/** @param {Row} row */
function outcomeOf({ outcome, headline, isChecked, checked, steps }) {
  if (outcome) {
    const [sign, tone] = OUTCOMES[outcome];
    return h(`span.px-verdict.px-${tone}`, { title: headline }, `${sign} ${outcome}`);
  }
  if (isChecked) return h("span.px-quiet", { title: headline }, "The checks stopped");
  return h("span.px-quiet", {}, `… ${count(checked)} of ${count(steps)} checked`);
}
