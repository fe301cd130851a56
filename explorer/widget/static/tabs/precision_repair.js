// @ts-check
// Looks for a few ops to keep in float32, so that the outputs meet a limit on their drift.
import { fill, h } from "../dom.js";
import { shared } from "../family.js";
import { count, decibels, figure } from "../format.js";
import { createRunner } from "../jobs.js";
import { action, comparison, driftRows, python } from "./precision_parts.js";

/** @import { Host } from "../family.js" */
/** @import { App, Json } from "../types.js" */
/** @typedef {{ kind: string, value: number }} Limit */

/**
 * The limit first offered halves the error.
 * @type {Record<string, { title: string, unit: string, show: (value: number) => string, suggest: (now: number) => number | string }>}
 */
const LIMITS = {
  sqnr_db: {
    title: "an SQNR of at least",
    unit: "dB",
    show: decibels,
    suggest: (now) => Math.ceil(now + 6),
  },
  max_abs: {
    title: "a largest difference of at most",
    unit: "",
    show: figure,
    suggest: (now) => figure(now / 2, 2),
  },
};
const INTRODUCTION =
  "A repair looks for a few ops to keep in float32 so that the outputs meet the limit. It runs the passes again to measure what it finds.";

/**
 * A repair starts from the original, so there is one page, which moves to the trace on show.
 * @param {App} app
 * @param {Json} tab
 */
export function createRepair(app, tab) {
  const page = shared(app, "repair", createPage);
  return { element: page.element, update: () => page.moveTo(tab) };
}

/** @param {Host} host */
function createPage(host) {
  const options = Object.entries(LIMITS).map(([value, { title }]) => h("option", { value }, title));
  const kind = /** @type {HTMLSelectElement} */ (
    h("select", { "aria-label": "Kind of limit", onchange: () => suggest(true) }, options)
  );
  const limit = numberField({ step: "any", "aria-label": "Drift limit", oninput: markIfStale });
  const seconds = numberField({ min: 1, value: 60, "aria-label": "Seconds" });
  const [unit, now, result] = [h("span"), h("span.px-stat"), h("div")];
  const stale = h("p.px-stale-note", { role: "status" });
  const runner = createRunner(host, { givesBestSoFar: true });
  const measuring = createRunner(host, { cancellable: false });
  /** @type {Json | undefined} */
  let drift;
  /** @type {Limit | undefined} The limit that the result on show was found for. */
  let answered;
  /** @type {Json} */
  let tab;

  /** @param {boolean} overwrite */
  function suggest(overwrite) {
    const { unit: text, show, suggest: from } = LIMITS[kind.value];
    const value = drift?.[kind.value];
    unit.textContent = text;
    fill(now, drift && ["The original has ", h("b", {}, show(value))]);
    // The figures come late, and the user may be about to type.
    const isFree = !limit.value && !limit.matches(":focus");
    if (overwrite || isFree) limit.value = Number.isFinite(value) ? `${from(value)}` : "";
    markIfStale();
  }

  function markIfStale() {
    const isCurrent = answered?.kind === kind.value && answered.value === limit.valueAsNumber;
    stale.textContent = answered && !isCurrent ? describeStale(answered) : "";
    result.classList.toggle("px-stale", Boolean(stale.textContent));
  }

  async function start() {
    if (!limit.reportValidity() || !seconds.reportValidity()) return;
    const asked = { kind: kind.value, value: limit.valueAsNumber };
    const parameters = { [asked.kind]: asked.value, seconds: seconds.valueAsNumber };
    result.hidden = !answered;
    const found = await runner.run("repair", parameters);
    result.hidden = !found && !answered && runner.isRunning();
    if (!found) return;
    answered = asked;
    fill(result, describe(found, apply));
    markIfStale();
  }

  /** @param {string[]} pins */
  function apply(pins) {
    tab.pins.set(pins);
    tab.open("What if");
  }

  limit.addEventListener("keydown", (event) => event.key === "Enter" && start());
  measuring.run("drift").then((accuracy) => {
    drift = accuracy?.overall;
    suggest(false);
  });
  suggest(false);
  fill(result, h(".px-empty", {}, INTRODUCTION));
  const go = action("Find a repair", start);
  go.classList.add("px-primary");
  const time = h("label", {}, "within ", seconds, " s");
  const form = h(
    ".px-form",
    {},
    "Outputs with",
    kind,
    limit,
    unit,
    time,
    go,
    measuring.element,
    now,
  );
  return {
    element: h(".px-precision-page", {}, form, runner.element, stale, result),
    moveTo: (/** @type {Json} */ owner) => (tab = owner),
  };
}

/** @param {Json} attributes */
function numberField(attributes) {
  return /** @type {HTMLInputElement} */ (
    h("input", { type: "number", required: "", ...attributes })
  );
}

/** @param {Limit} limit */
function describeStale({ kind, value }) {
  const { title, unit } = LIMITS[kind];
  return `This result is for an earlier limit: ${`${title} ${value} ${unit}`.trim()}.`;
}

/**
 * @param {Json} found
 * @param {(pins: string[]) => void} apply
 */
function describe(found, apply) {
  const { met, onlyWithoutBf16, headline, pins, before, after, latency, summary, code } = found;
  const sign = met ? "✓" : onlyWithoutBf16 ? "!" : "✕";
  const outcome = h(`span.px-verdict.px-${met ? "exact" : "lossy"}`, {}, `${sign} ${headline}`);
  const heading = met ? "Repaired" : onlyWithoutBf16 ? "Without bf16" : "Best found";
  const show = (/** @type {number} */ value) => `${figure(value)} ms`;
  const timed = latency ? [{ title: "Latency", before: latency[0], after: latency[1], show }] : [];
  const ops = pins.map((/** @type {Json} */ pin) => pin.op);
  const figures = h(
    ".px-figures",
    {},
    h(".px-buttons", {}, outcome, ops.length > 0 && action("Apply as a what-if", () => apply(ops))),
    comparison(["Original", heading], [...driftRows(before, after), ...timed]),
    python(code),
  );
  const account = h(
    "div",
    {},
    summary.map((/** @type {string} */ text) => h("p", {}, text)),
    ops.length > 0 && [
      h(".px-label", {}, `${count(ops.length, "op")} to keep in float32`),
      byLayer(pins),
    ],
  );
  return h(".px-what-if.px-repair", {}, figures, account);
}

/** @param {{ op: string, layer: string }[]} pins */
function byLayer(pins) {
  /** @type {Map<string, string[]>} */
  const layers = new Map();
  for (const { op, layer } of pins) layers.set(layer, [...(layers.get(layer) ?? []), op]);
  const lines = [...layers].map(([layer, ops]) =>
    h("tr", {}, h("td", {}, layer || "No layer name"), h("td", {}, ops.join(", "))),
  );
  return h("table.px-layers", {}, lines);
}
