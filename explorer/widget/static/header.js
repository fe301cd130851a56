// The model's name and the trace's totals.
import { fill, h } from "./dom.js";
import { count, decibels, percent, tally, verdictBadge } from "./format.js";

export function createHeader(app) {
  const { name, opsBefore, opsAfter, steps, notes } = app.overview;
  const outcome = h(".px-outcome");
  app.watch(["verdicts", "drifts", "finished"], (state) => {
    fill(outcome, progress(state, steps), totals(state, steps), drift(state.drifts.at(-1)));
  });
  return h(
    ".px-header",
    {},
    h("span.px-name", { title: name }, name),
    h("span.px-stat", {}, h("b", {}, `${count(opsBefore)} → ${count(opsAfter)}`), " ops"),
    h("span.px-stat", {}, h("b", {}, count(steps)), steps === 1 ? " step" : " steps"),
    outcome,
    notes.length > 0 && h(".px-notes", {}, notes.join(" ")),
  );
}

function progress({ verdicts, finished }, steps) {
  if (finished && verdicts.length === steps) return null;
  const bar = h("progress", { max: Math.max(steps, 1), value: verdicts.length });
  return h("span.px-stat", {}, bar, ` checked ${count(verdicts.length)} of ${count(steps)}`);
}

function totals({ verdicts }, steps) {
  if (!verdicts.length) return null;
  const { wrong, unchecked } = tally(verdicts);
  const isComplete = verdicts.length === steps;
  const text = `${count(wrong)} wrong${isComplete ? "" : " so far"}`;
  // A tick is earned only by finished checks, some of which could have failed.
  const kind = isComplete && unchecked < steps ? "exact" : "pending";
  return [
    unchecked > 0 && verdictBadge("unchecked", `${count(unchecked)} unchecked`),
    wrong
      ? verdictBadge("wrong", text)
      : h(`span.px-verdict.px-${kind}`, {}, kind === "exact" ? `✓ ${text}` : text),
  ];
}

function drift(measured) {
  if (!measured) return null;
  const { max_abs: largest, sqnr_db: sqnr, top1, simulated, text, note } = measured;
  const title = `Drift of the outputs from the original model's: ${text}`;
  if (largest === 0) return h("span.px-stat", { title }, "no drift", note && " (see note)");
  return h(
    "span.px-stat",
    { title },
    ["drift ", h("b", {}, decibels(sqnr))],
    top1 != null && [" · top-1 ", h("b", {}, percent(top1))],
    simulated && " (simulated)",
    note && " (see note)",
  );
}
