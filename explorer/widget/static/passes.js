// @ts-check
// The trace as a story: each pass with its groups of like steps, then the passes with no match.
/** @import { App, Json, PassRun } from "./types.js" */
import { fill, h } from "./dom.js";
import { createFilter } from "./filter.js";
import { count, decibels, nearMisses, shortPassName } from "./format.js";
import { createGroup } from "./groups.js";
import { goIfAny } from "./moves.js";

// A story of so few groups leaves room to list the passes with no match.
const SHORT_STORY = 4;

/** @param {App} app */
export function createPassList(app) {
  const { passes, failure, steps } = app.overview;
  const slots = passes.map(() => h("span.px-pass-slot"));
  const failed = failure ? passes.at(-1) : undefined;
  const isIdle = (/** @type {PassRun} */ pass) => pass.start === pass.stop && pass !== failed;
  const rows = createRows(app);
  const entries = passes.map((pass, index) => {
    if (isIdle(pass)) return null;
    const own = rows.filter((_, place) => app.story.groups[place].pass === index);
    return createEntry(app, pass, slots[index], own, pass === failed);
  });
  const idle = passes.flatMap((pass, index) => (isIdle(pass) ? { pass, slot: slots[index] } : []));
  const idleMisses = h("span.px-quiet");
  const nothing = h(".px-nothing-kept");
  const list = h(".px-pass-list", {}, entries, nothing, createFold(app, idle, idleMisses));

  app.request("near_misses").then(({ passes: reports = [] }) => {
    let total = 0;
    for (const [pass, report] of reports.entries()) {
      if (report.total) slots[pass].append(missesLink(app, pass, report.total));
      if (isIdle(passes[pass])) total += report.total;
    }
    if (total) idleMisses.textContent = ` · ${nearMisses(total)}`;
  }, app.fail);
  app.watch(["kept", "finished"], ({ kept, filter, finished }) => {
    nothing.hidden = kept?.size !== 0;
    nothing.textContent = `No step fits the filter${filter.standing && !finished ? " so far" : ""}.`;
  });
  /** @type {HTMLElement | undefined} */
  let current;
  app.watch(["step"], ({ step }) => {
    const row = step === null ? undefined : rows[app.story.placeOf(step)];
    if (row === current) return;
    current?.removeAttribute("aria-current");
    row?.setAttribute("aria-current", "step");
    current = row;
    if (row && !row.hidden) reveal(row, list);
  });
  for (const row of rows) row.addEventListener("click", () => reveal(row, list));
  return h("nav.px-passes", { "aria-label": "Passes" }, steps > 0 && createFilter(app), list);
}

/**
 * A row for each group. The last of a pass has the drift at the end of that pass.
 * @param {App} app
 */
function createRows(app) {
  const { groups } = app.story;
  return groups.map((group, place) => {
    const isLast = groups[place + 1]?.pass !== group.pass;
    return createGroup(app, group, isLast ? createDrift(app, group.pass) : null);
  });
}

/**
 * @param {App} app
 * @param {number} pass
 */
function createDrift(app, pass) {
  const element = h("span.px-pass-drift");
  app.watch(["drifts"], ({ drifts }) => {
    /** @type {Json | null} */
    const measured = drifts[pass];
    if (!measured || measured.max_abs === 0 || measured.max_abs === "NaN") return;
    element.title = `Drift of the outputs after this pass: ${measured.text}`;
    element.textContent = decibels(measured.sqnr_db);
  });
  return element;
}

/**
 * @param {App} app
 * @param {PassRun} pass
 * @param {HTMLElement} slot
 * @param {HTMLElement[]} rows
 * @param {boolean} hasFailed
 */
function createEntry(app, pass, slot, rows, hasFailed) {
  const first = () => {
    const { kept } = app.state;
    const step = kept ? [...kept].find((each) => each >= pass.start) : pass.start;
    return step !== undefined && step < pass.stop ? step : undefined;
  };
  const heading = h(
    "button.px-pass",
    { type: "button", title: titleOf(pass), onclick: () => goIfAny(app, first()) },
    h("span.px-pass-name", {}, shortPassName(pass.name)),
    !pass.converged && h("span.px-pass-warning", {}, "↻ did not converge"),
    hasFailed && h("span.px-pass-warning.px-failed", {}, "✕ Paddle stopped here"),
  );
  const entry = h(
    ".px-pass-entry",
    {},
    h(".px-pass-heading", {}, heading, slot),
    h(".px-pass-groups", {}, rows),
  );
  app.watch(["kept"], ({ kept }) => (entry.hidden = Boolean(kept) && first() === undefined));
  return entry;
}

/**
 * @param {App} app
 * @param {{ pass: PassRun, slot: HTMLElement }[]} idle
 * @param {HTMLElement} misses
 */
function createFold(app, idle, misses) {
  if (!idle.length) return null;
  const isOpen = app.story.groups.length <= SHORT_STORY || idle.some(({ pass }) => !pass.isBuiltin);
  const line = `No match in ${count(idle.length)} pass${idle.length === 1 ? "" : "es"}`;
  const rows = idle.map(({ pass, slot }) => {
    const name = h("span.px-pass-name", { title: titleOf(pass) }, shortPassName(pass.name));
    return h(".px-pass-heading", {}, name, slot);
  });
  const fold = h("details.px-idle-passes", { open: isOpen ? "" : null });
  app.watch(["kept"], ({ kept }) => (fold.hidden = Boolean(kept)));
  return fill(fold, h("summary", {}, line, misses), h("div", {}, rows));
}

/**
 * @param {App} app
 * @param {number} pass
 * @param {number} total
 */
function missesLink(app, pass, total) {
  const onclick = () => app.set({ tab: "why_not", missesOf: { pass } });
  return h("button.px-link.px-pass-misses", { type: "button", onclick }, nearMisses(total));
}

/** @param {PassRun} pass */
function titleOf(pass) {
  return [pass.name, pass.doc, ...pass.notes].filter(Boolean).join("\n");
}

/**
 * Brings a row into sight with the heading above it. scrollIntoView would also scroll the notebook.
 * @param {HTMLElement} row
 * @param {HTMLElement} list
 */
function reveal(row, list) {
  const [inner, outer] = [row, list].map((element) => element.getBoundingClientRect());
  const [above, below] = [inner.top - outer.top - 28, inner.bottom - outer.bottom + 6];
  const [before, beyond] = [inner.left - outer.left - 6, inner.right - outer.right + 6];
  list.scrollTop += Math.min(above, Math.max(0, below));
  list.scrollLeft += Math.min(before, Math.max(0, beyond));
}
