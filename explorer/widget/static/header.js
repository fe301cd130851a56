// @ts-check
// The model's name, the trace's totals and its answer.
/** @import { App, Json } from "./types.js" */
import { fill, h } from "./dom.js";
import { createExportMenu } from "./export_menu.js";
import { createAnswer } from "./findings.js";
import { agreement, count, decibels } from "./format.js";
import { createRemedies } from "./remedies.js";

/** @type {Record<string, string>} */
const ENDINGS = { error: "failed", crash: "crashed", hang: "hung" };

/** @param {App} app */
export function createHeader(app) {
  const { name, opsBefore, opsAfter, steps, backend, failure, ranPredictor } = app.overview;
  const { isForTeaching } = app.overview;
  // The what-if's bar says what is switched off.
  const change = `${app.overview.change}.`.toLowerCase();
  const told = app.overview.notes.filter((note) => note.toLowerCase() !== change);
  const notes = [
    ...told.map((note) => `${note} `),
    ...(isForTeaching ? [teachingNote(app.overview.isLegacy)] : []),
  ];
  const groups = app.story.groups.length;
  const title = h(
    ".px-title",
    {},
    h("span.px-name", { title: name }, name),
    h("span.px-stat", {}, h("b", {}, `${count(opsBefore)} → ${count(opsAfter)}`), " ops"),
    h(
      "span.px-stat",
      {},
      [h("b", {}, count(steps)), steps === 1 ? " step" : " steps"],
      groups < steps && h("span.px-group-total", {}, ` in ${count(groups, "group")}`),
    ),
    createDrift(app),
    createExportMenu(app),
  );
  return h(
    ".px-header",
    {},
    title,
    createAnswer(app),
    createMeasured(app),
    failure && createFailure(app, failure),
    backend === "paddle" && !ranPredictor && kernelsNote(),
    notes.length > 0 && h(".px-notes", {}, notes),
  );
}

/**
 * What the real predictor gave. It has its room from the start if the predictor is known to run.
 * @param {App} app
 */
function createMeasured(app) {
  const element = h(".px-notes.px-measured");
  app.watch(["outcome"], ({ outcome }) => {
    element.textContent = outcome?.measured ?? "";
    element.hidden = !app.overview.ranPredictor && !element.textContent;
  });
  return element;
}

/**
 * @param {App} app
 * @param {Json} failure
 */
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
  return h(".px-kernels-note", {}, h("b", {}, "Paddle's kernels were not run"), [
    ", only its passes. ",
    h("code", {}, "trace.run_predictor()"),
    " tries them too.",
  ]);
}

/** @param {boolean} isLegacy */
function teachingNote(isLegacy) {
  const argumentsToAdd = h("code", {}, `target="onednn"${isLegacy ? ', backend="paddle"' : ""}`);
  return h(
    "span.px-teaching",
    {},
    "These passes are a teaching pipeline. For your predictor's, use ",
    argumentsToAdd,
    ".",
  );
}

/** @param {App} app */
function createDrift(app) {
  const element = h("span.px-stat.px-drift");
  app.watch(["drifts"], ({ drifts }) => {
    const measured = drifts.at(-1);
    if (!measured) return;
    element.title = `Drift of the outputs from the original model's: ${measured.text}`;
    fill(element, driftWords(measured, app.overview));
  });
  return element;
}

/**
 * The caveats come before the details, which a narrow window may cut off.
 * @param {Json} measured
 * @param {Json} overview
 */
function driftWords(measured, { isSeeded, ranPredictor }) {
  const { max_abs: largest, sqnr_db: sqnr, top1, simulated, note, saturated, boxes } = measured;
  const limits = [simulated && "simulated", note ? "see note" : isSeeded && "seeded inputs"];
  const told = limits.filter(Boolean).join(", ");
  const caveat = [ranPredictor && !simulated && " in numpy", told && ` (${told})`];
  if (largest === "NaN") return "drift not measured";
  if (largest === 0 && !saturated) return ["no drift", caveat];
  return [
    ["drift ", h("b", {}, decibels(sqnr))],
    measured.measured_at && ` entering ${measured.measured_at}`,
    caveat,
    saturated && [" · ", h("b", {}, decibels(measured.logits_sqnr_db)), ` before ${saturated}`],
    boxes &&
      ` · boxes: ${count(boxes.kept)} kept, ${count(boxes.lost)} lost, ${count(boxes.gained)} gained`,
    top1 != null && [" · top-1 ", h("b", {}, agreement(top1))],
  ];
}
