// The model's name and the trace's totals.
import { fill, h } from "./dom.js";
import { createExportMenu } from "./export_menu.js";
import { count, decibels, percent, tally, verdictBadge } from "./format.js";
import { createRemedies } from "./remedies.js";

const ENDINGS = { error: "failed", crash: "crashed", hang: "hung" };

export function createHeader(app) {
  const { name, opsBefore, opsAfter, steps, notes, backend, failure } = app.overview;
  const outcome = h(".px-outcome");
  // The what-if's bar says what is switched off.
  const told = notes.filter((note) => note.toLowerCase() !== `${app.overview.change}.`.toLowerCase());
  app.watch(["verdicts", "drifts", "finished"], (state) => {
    fill(outcome, progress(state, steps), totals(state, steps, failure), drift(state.drifts.at(-1)));
  });
  return h(
    ".px-header",
    {},
    h("span.px-name", { title: name }, name),
    h("span.px-stat", {}, h("b", {}, `${count(opsBefore)} → ${count(opsAfter)}`), " ops"),
    h("span.px-stat", {}, h("b", {}, count(steps)), steps === 1 ? " step" : " steps"),
    outcome,
    createExportMenu(app),
    failure && createFailure(app, failure),
    backend === "paddle" && kernelsNote(),
    told.length > 0 && h(".px-notes", {}, told.join(" ")),
  );
}

function createFailure(app, { pass_name: pass, message, ending }) {
  const remedies = createRemedies(app);
  remedies.show({ step: null, isFault: true, kinds: ["pass"] });
  return h(
    ".px-failure",
    { role: "alert" },
    h("b", {}, `✕ Paddle ${ENDINGS[ending]} in ${pass}.`),
    " The steps before that pass are kept.",
    h("code", {}, message),
    remedies.element,
  );
}

function kernelsNote() {
  return h(
    ".px-kernels-note",
    {},
    h("b", {}, "Paddle's kernels were not run"),
    [", only its passes. ", h("code", {}, "trace.run_predictor()"), " tries them too."],
  );
}

function progress({ verdicts, finished }, steps) {
  if (finished && verdicts.length === steps) return null;
  const bar = h("progress", { max: Math.max(steps, 1), value: verdicts.length });
  return h("span.px-stat", {}, bar, ` checked ${count(verdicts.length)} of ${count(steps)}`);
}

function totals({ verdicts }, steps, failure) {
  if (!verdicts.length) return null;
  const { wrong, unchecked } = tally(verdicts);
  const isComplete = verdicts.length === steps;
  const text = `${count(wrong)} wrong${isComplete ? "" : " so far"}`;
  // A tick is earned only by finished checks, some of which could have failed.
  const kind = isComplete && unchecked < steps && !failure ? "exact" : "pending";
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
