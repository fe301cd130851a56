// @ts-check
// Narrows the steps to those with one verdict, or at some ops. Stepping then follows it.
/** @import { App, Filter } from "./types.js" */
import { h } from "./dom.js";
import { VERDICTS, count } from "./format.js";
import { goIfAny } from "./moves.js";
import { leaveField } from "./navigation.js";
import { TRANSLATION } from "./story.js";

export const NO_FILTER = { standing: "", text: "" };

/**
 * Keeps `state.kept` in line with the filter, and with the verdicts as they come.
 * @param {App} app
 */
export function followFilter(app) {
  let known = NO_FILTER;
  app.watch(["filter", "verdicts"], ({ filter, verdicts }) => {
    if (filter === known && !filter.standing) return;
    known = filter;
    app.set({ kept: app.story.keptBy(filter, verdicts) });
  });
}

/**
 * Sets the filter, and goes to the first step that it keeps unless it keeps this one.
 * @param {App} app
 * @param {Filter} filter
 */
export function showOnly(app, filter) {
  app.set({ filter });
  const { kept, wanted } = app.state;
  if (kept && !kept.has(wanted)) goIfAny(app, kept.values().next().value);
}

/** @param {App} app */
export function createFilter(app) {
  const standings = Object.keys(VERDICTS).reverse();
  if (app.story.groups.some((group) => group.isTranslation)) standings.push(TRANSLATION);
  const choice = /** @type {HTMLSelectElement} */ (
    h(
      "select",
      { "aria-label": "Only steps with this verdict" },
      h("option", { value: "" }, "Any verdict"),
      standings.map((name) => h("option", { value: name }, name)),
    )
  );
  const field = /** @type {HTMLInputElement} */ (
    h("input", {
      type: "search",
      placeholder: "Op or layer",
      title: "A kind of op, an id such as #12, or a part of a layer's name",
      "aria-label": "Only steps at this op or layer",
    })
  );
  const read = () => ({ standing: choice.value, text: field.value });
  let isByKeys = false;
  choice.addEventListener("keydown", () => (isByKeys = true));
  choice.addEventListener("pointerdown", () => (isByKeys = false));
  choice.addEventListener("change", () => {
    showOnly(app, read());
    // The arrows change a closed list, so one who uses them stays in it.
    if (!isByKeys) leaveField(choice);
  });
  field.addEventListener("input", () => app.set({ filter: read() }));
  field.addEventListener("keydown", ({ key }) => {
    if (key !== "Enter") return;
    showOnly(app, read());
    leaveField(field);
  });
  app.watch(["filter"], ({ filter }) => {
    choice.value = filter.standing;
    if (field.value !== filter.text) field.value = filter.text;
  });
  return h(".px-step-filter", {}, choice, field);
}

/**
 * Says that a filter is on, since the list that holds its fields may be out of sight.
 * @param {App} app
 */
export function createFilterSign(app) {
  const onclick = () => app.set({ filter: NO_FILTER });
  const title = "Stepping follows the filter. Click to clear it.";
  const sign = h("button.px-button.px-filter-sign", { type: "button", title, onclick });
  app.watch(["kept"], ({ kept }) => {
    sign.hidden = !kept;
    sign.textContent = `Filter: ${count(kept?.size ?? 0, "step")} ✕`;
  });
  return sign;
}
