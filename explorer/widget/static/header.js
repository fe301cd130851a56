// The model's name and the trace's totals.
import { fill, h } from "./dom.js";
import { createExportMenu } from "./export_menu.js";
import { createFindings, outcomeBadge } from "./findings.js";
import { count, decibels, percent, tally, verdictBadge } from "./format.js";
import { createRemedies } from "./remedies.js";

const ENDINGS = { error: "failed", crash: "crashed", hang: "hung" };

export function createHeader(app) {
  const { name, opsBefore, opsAfter, steps, notes, backend, failure, isSeeded, ranPredictor, isForTeaching } = app.overview;
  const outcome = h(".px-outcome");
  const measured = h(".px-notes.px-measured");
  // The what-if's bar says what is switched off.
  const told = notes.filter((note) => note.toLowerCase() !== `${app.overview.change}.`.toLowerCase());
  app.watch(["verdicts", "drifts", "outcome", "finished"], (state) => {
    fill(outcome, progress(state, steps), totals(state), drift(state.drifts.at(-1), isSeeded, ranPredictor));
    measured.textContent = state.outcome?.measured ?? "";
    measured.hidden = !measured.textContent;
  });
  return h(
    ".px-header",
    {},
    h("span.px-name", { title: name }, name),
    h("span.px-stat", {}, h("b", {}, `${count(opsBefore)} → ${count(opsAfter)}`), " ops"),
    h("span.px-stat", {}, h("b", {}, count(steps)), steps === 1 ? " step" : " steps"),
    outcome,
    createExportMenu(app),
    createFindings(app),
    measured,
    failure && createFailure(app, failure),
    backend === "paddle" && !ranPredictor && kernelsNote(),
    told.length > 0 && h(".px-notes", {}, told.join(" ")),
    isForTeaching && teachingNote(),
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

function teachingNote() {
  const argumentsToAdd = h("code", {}, 'target="onednn", backend="paddle"');
  return h(".px-notes.px-teaching", {}, "These passes are a teaching pipeline. For your predictor's, use ", argumentsToAdd, ".");
}

function progress({ verdicts, finished }, steps) {
  if (finished && verdicts.length === steps) return null;
  const bar = h("progress", { max: Math.max(steps, 1), value: verdicts.length });
  if (!finished && verdicts.length === steps) return h("span.px-stat", {}, h("progress"), " measuring the outputs");
  return h("span.px-stat", {}, bar, ` checked ${count(verdicts.length)} of ${count(steps)}`);
}

function totals({ verdicts, outcome }) {
  const { wrong, unchecked } = tally(verdicts);
  const text = `${count(wrong)} wrong${outcome ? "" : " so far"}`;
  // Only the outcome earns a tick, since there are faults that no step shows.
  return [
    outcome && outcomeBadge(outcome.name, outcome.headline),
    verdicts.length > 0 && (wrong ? verdictBadge("wrong", text) : h("span.px-verdict.px-pending", {}, text)),
    unchecked > 0 && verdictBadge("unchecked", `${count(unchecked)} unchecked`),
  ];
}

function drift(measured, isSeeded, ranPredictor) {
  if (!measured) return null;
  const { max_abs: largest, sqnr_db: sqnr, top1, simulated, text, note, saturated, boxes, logits_sqnr_db: before } = measured;
  const caveat = [ranPredictor && !simulated && " in numpy", note ? " (see note)" : isSeeded && " (seeded inputs)"];
  const title = `Drift of the outputs from the original model's: ${text}`;
  if (largest === "NaN") return h("span.px-stat", { title }, "drift not measured");
  if (largest === 0 && !saturated) return h("span.px-stat", { title }, "no drift", caveat);
  return h(
    "span.px-stat",
    { title },
    ["drift ", h("b", {}, decibels(sqnr))],
    saturated && [" · ", h("b", {}, decibels(before)), ` before ${saturated}`],
    measured.measured_at && ` entering ${measured.measured_at}`,
    boxes && ` · boxes: ${count(boxes.kept)} kept, ${count(boxes.lost)} lost, ${count(boxes.gained)} gained`,
    top1 != null && [" · top-1 ", h("b", {}, percent(top1))],
    simulated && " (simulated)",
    caveat,
  );
}
