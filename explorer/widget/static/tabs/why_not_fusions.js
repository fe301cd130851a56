// @ts-check
// What did not fuse: a row for each reason, with its ops and their share of the multiply-adds.
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { createPicker, opChips } from "./why_not_refusals.js";

/** @import { App, Json } from "../types.js" */
/** @typedef {ReturnType<typeof createPicker>} Picker */

/**
 * @param {App} app
 * @param {ReturnType<typeof import("./why_not_drawing.js").createSpotlight>} spotlight
 */
export function createMissedFusions(app, spotlight) {
  const element = h(".px-scroller", {}, h(".px-empty", {}, "Counting the multiply-adds…"));
  const pick = createPicker(element, spotlight);
  /** @type {Json} */
  let report;

  /** @param {boolean} isOpening */
  async function update(isOpening) {
    const isNew = !report;
    if (isNew) {
      report = await app.request("missed_fusions");
      fill(
        element,
        h(".px-why-heading", {}, report.summary),
        report.rows.length > 0 && table(report.rows, pick),
      );
    }
    if (!element.isConnected || !(isOpening || isNew)) return;
    if (!report.rows.length) spotlight.clear("");
    else if (!pick.again()) clickFirst(element);
  }
  return { element, update };
}

/**
 * @param {Json[]} rows
 * @param {Picker} pick
 */
function table(rows, pick) {
  const share = h(
    "th",
    { title: "The share of the model's multiply-adds that these ops do, on the first sample" },
    "Multiply-adds",
  );
  const head = h("tr", {}, share, h("th", {}, "Places"), h("th", {}, "What did not fuse, and why"));
  return h(
    "table.px-why-fusions",
    {},
    h("thead", {}, head),
    h(
      "tbody",
      {},
      rows.map((row) => tableRow(row, pick)),
    ),
  );
}

/**
 * @param {Json} row
 * @param {Picker} pick
 */
function tableRow({ fusion, reason, share, count: total, ops }, pick) {
  const caption = (/** @type {Json} */ op) => [
    h("b", {}, op.label),
    ` did not fuse: ${op.reason}.`,
  ];
  const chips = opChips(ops, total, pick, caption);
  const onclick = (/** @type {{ target: Element }} */ { target }) =>
    target.closest("button") || clickFirst(chips);
  const why = h(
    ".px-why-reason",
    {},
    h("b.px-mark.px-involved", {}, "!"),
    h("span", {}, h("b", {}, fusion), `: ${reason}.`),
  );
  return h(
    "tr",
    { onclick },
    h("td", {}, share),
    h("td", {}, count(total)),
    h("td", {}, why, chips),
  );
}

/** @param {Element} inside holds the buttons of some ops */
function clickFirst(inside) {
  inside.querySelector("button")?.click();
}
