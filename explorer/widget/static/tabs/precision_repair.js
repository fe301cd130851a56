// Looks for a few ops to keep in float32, so that the outputs meet a limit on their drift.
import { fill, h } from "../dom.js";
import { count, decibels, figure } from "../format.js";
import { createRunner } from "../jobs.js";
import { action, comparison, driftRows, python } from "./precision_parts.js";

// The limit first offered halves the error.
const LIMITS = {
  sqnr_db: { title: "SQNR of at least", unit: "dB", show: decibels, suggest: (now) => Math.ceil(now + 6) },
  max_abs: { title: "largest difference of at most", unit: "", show: figure, suggest: (now) => figure(now / 2, 2) },
};

export function createRepair(app, tab) {
  const options = Object.entries(LIMITS).map(([value, { title }]) => h("option", { value }, title));
  const kind = h("select", { "aria-label": "Kind of limit", onchange: () => suggest(true) }, options);
  const limit = h("input", { type: "number", step: "any", required: "", "aria-label": "Drift limit" });
  const seconds = h("input", { type: "number", min: 1, value: 60, required: "", "aria-label": "Seconds" });
  const [unit, now, result] = [h("span"), h("span.px-stat"), h("div")];
  const [runner, measuring] = [createRunner(app), createRunner(app, { cancellable: false })];
  let drift = null;

  function suggest(overwrite) {
    const { unit: text, show, suggest: from } = LIMITS[kind.value];
    const value = drift?.[kind.value];
    unit.textContent = text;
    fill(now, drift && ["The original has ", h("b", {}, show(value))]);
    if (overwrite || !limit.value) limit.value = Number.isFinite(value) ? from(value) : "";
  }
  async function start() {
    if (!limit.reportValidity() || !seconds.reportValidity()) return;
    fill(result);
    const found = await runner.run("repair", { [kind.value]: limit.valueAsNumber, seconds: seconds.valueAsNumber });
    if (found) app.memory.repair = found;
    if (found || !runner.isRunning()) show(found);
  }
  const show = (found) => fill(result, found ? describe(found, tab) : h(".px-empty", {}, "A repair looks for a few ops to keep in float32 so that the outputs meet the limit. It runs the passes again to measure what it finds."));

  limit.addEventListener("keydown", (event) => event.key === "Enter" && start());
  measuring.run("drift").then((accuracy) => {
    drift = accuracy?.overall;
    suggest(false);
  });
  suggest(false);
  show(app.memory.repair);
  const go = action("Find a repair", start);
  go.classList.add("px-primary");
  const form = h(".px-form", {}, "Outputs with", kind, limit, unit, h("label", {}, "within ", seconds, " s"), go, measuring.element, now);
  return { element: h(".px-precision-page", {}, form, runner.element, result) };
}

function describe({ met, pins, before, after, summary, code }, tab) {
  const apply = () => {
    tab.pins.set(pins.map(({ op }) => op));
    tab.open("What if");
  };
  const outcome = met ? h("span.px-verdict.px-exact", {}, "✓ The limit is met") : h("span.px-verdict.px-lossy", {}, "✕ The limit is not met");
  const figures = h(
    ".px-figures",
    {},
    h(".px-buttons", {}, outcome, pins.length > 0 && action("Apply as the what-if", apply)),
    comparison(["Original", met ? "Repaired" : "Best found"], driftRows(before, after)),
    python(code),
  );
  const account = h(
    "div",
    {},
    summary.map((text) => h("p", {}, text)),
    pins.length > 0 && [h(".px-label", {}, `${count(pins.length, "op")} to keep in float32`), byLayer(pins)],
  );
  return h(".px-what-if.px-repair", {}, figures, account);
}

function byLayer(pins) {
  const layers = new Map();
  for (const { op, layer } of pins) layers.set(layer, [...(layers.get(layer) ?? []), op]);
  const line = ([layer, ops]) => h("tr", {}, h("td", {}, layer || "No layer name"), h("td", {}, ops.join(", ")));
  return h("table.px-layers", {}, [...layers].map(line));
}
