// @ts-check
// Gives the selected scale another value, as a what-if, and shows what that does to the outputs.
import { fill, h } from "../dom.js";
import { decibels, figure } from "../format.js";
import { createRunner } from "../jobs.js";
import { showTrace } from "../what_if.js";
import { action, comparison, driftRows, python } from "./precision_parts.js";

/** @import { App, Json } from "../types.js" */

const CALIBRATE = "Find the value with which this tensor has the best SQNR on the samples";
const SAVE = "Write the model, before any pass, to a new folder in the format that it came in";

/**
 * `show(row)` sets the scale, or hides the controls if there is no row.
 * @param {App} app
 */
export function createMend(app) {
  const runner = createRunner(app);
  const field = /** @type {HTMLInputElement} */ (
    h("input", { type: "number", step: "any", required: "", "aria-label": "New scale" })
  );
  const setValue = () => field.reportValidity() && mend(field.valueAsNumber);
  const calibrate = action("Calibrate again", () => mend(null), CALIBRATE);
  calibrate.classList.add("px-primary");
  const label = h("span");
  const form = h(".px-form", {}, calibrate, label, field, action("Try it", setValue));
  const [refusal, result] = [h("p.px-quiet"), h("div")];
  const element = h(".px-mend.px-needs-kernel", {}, form, refusal, runner.element, result);
  /** @type {Map<string, Json>} By parameter. */
  const outcomes = new Map();
  /** @type {Json | undefined} */
  let row;

  /** @param {number | null} value */
  async function mend(value) {
    const parameter = row?.parameter;
    const found = await runner.run("mend", { parameter, value });
    if (found) outcomes.set(parameter, found);
    app.memory.family?.refresh();
    showOutcome();
    result.scrollIntoView({ block: "nearest" });
  }

  /** @param {Json} found */
  async function save(found) {
    found.saved = (await runner.run("save_model", { number: found.number })) ?? found.saved;
    showOutcome();
  }

  function showOutcome() {
    const found = outcomes.get(row?.parameter);
    fill(result, row && found && describe(app, found, row.channels, () => save(found)));
  }

  /** @param {Json | undefined} next */
  function show(next) {
    element.hidden = !next || app.offline;
    // Buttons that are rebuilt lose the focus, and a click that has begun.
    if (next?.id === row?.id) return;
    row = next;
    if (!runner.isRunning()) runner.cancel();
    if (!row) return;
    form.hidden = Boolean(row.whyFixed);
    refusal.textContent = row.whyFixed ? `This scale cannot be changed: ${row.whyFixed}.` : "";
    calibrate.hidden = row.holdsIntegers;
    const subject = row.channels > 1 ? "the largest scale" : "the scale";
    label.textContent = `${row.holdsIntegers ? "Set" : "or set"} ${subject} to`;
    field.value = "";
    showOutcome();
  }

  element.hidden = true;
  field.addEventListener("keydown", (event) => event.key === "Enter" && setValue());
  if (!app.offline) {
    app.request("mends").then(({ mends }) => {
      for (const [parameter, found] of Object.entries(mends)) outcomes.set(parameter, found);
      showOutcome();
    }, app.fail);
  }
  return { element, show };
}

/**
 * @param {App} app
 * @param {Json} found
 * @param {number} channels
 * @param {() => void} save
 */
function describe(app, found, channels, save) {
  const { number, before, after, saved } = found;
  const rows = [
    {
      title: channels > 1 ? "Largest scale" : "Scale",
      before: found.old,
      after: found.new,
      show: (/** @type {number} */ value) => figure(value, 4),
    },
    ...driftRows(before, after),
    {
      title: `SQNR before ${before.saturated ?? after.saturated}`,
      before: before.logits_sqnr_db,
      after: after.logits_sqnr_db,
      show: decibels,
      sign: 1,
    },
  ];
  const isOnShow = number === app.memory.family?.state.shown;
  const account = h(
    ".px-figures",
    {},
    h("p", {}, `The model's outputs, before any pass, against ${found.reference}. Simulated.`),
    found.remarks.map((/** @type {string} */ text) => h("p.px-note", {}, text)),
    h(
      ".px-buttons",
      {},
      !isOnShow && action(`Show what-if ${number}`, () => showTrace(app, { number })),
      action("Save the model", save, SAVE),
    ),
    saved && h("p", { role: "status" }, "Written to ", h("code", {}, saved.path)),
    saved?.warning && h("p.px-note", {}, saved.warning),
    found.code && python(found.code),
  );
  return h(".px-what-if", {}, h(".px-figures", {}, comparison(["Before", "After"], rows)), account);
}
