// What the Precision tab's views have in common.
import { h } from "../dom.js";
import { agreement, decibels, figure, shortLayer } from "../format.js";

export const LAYER_COLUMN = { key: "layer", title: "Layer", optional: true, show: (row) => shortLayer(row.layer) };

/** The figures of a drift. `sign` is 1 where more is better. */
export const DRIFT_FIGURES = [
  { title: "SQNR", key: "sqnr_db", show: decibels, sign: 1 },
  { title: "Largest difference", key: "max_abs", show: figure, sign: -1 },
  { title: "Top-1 agreement", key: "top1", show: agreement, sign: 1 },
];

export function chip(precision, text = precision) {
  return h("span.px-chip", { "data-precision": precision }, text);
}

export function action(label, onclick, title = /** @type {string | null} */ (null)) {
  return h("button.px-button.px-needs-kernel", { type: "button", title, onclick }, label);
}

export function sum(totals) {
  return Object.values(totals).reduce((a, b) => a + b, 0);
}

/** 1,500,000 as "1.5 M". */
export function scaled(number, unit = "") {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log10(number * 1.0005) / 3)));
  return `${figure(number / 1000 ** power)} ${["", "k", "M", "G", "T"][power]}${unit}`.trim();
}

export function sentence(text) {
  return `${text.replace(/^(it|no|its|step) /, (word) => word[0].toUpperCase() + word.slice(1))}.`;
}

export function python(code) {
  return h("code.px-python", { title: "The same from Python" }, code);
}

/** Rows of { title, before, after, show, sign }. A row with no `sign` is not judged. */
export function comparison(headings, rows) {
  const line = ({ title, before, after, show, sign }) => {
    const rise = Math.sign(Number(after) - Number(before)) || 0;
    const tone = !sign ? "px-pending" : rise === sign ? "px-exact" : "px-wrong";
    const word = !sign ? "" : rise === sign ? " better" : " worse";
    const isChanged = rise !== 0 && show(before) !== show(after);
    return h(
      "tr",
      {},
      h("th", {}, title),
      h("td", {}, show(before)),
      h("td", {}, h("b", {}, show(after))),
      h(`td.${tone}`, {}, isChanged && `${rise > 0 ? "↑" : "↓"}${word}`),
    );
  };
  const head = h("tr", {}, ["", ...headings, ""].map((title) => h("td.px-quiet", {}, title)));
  return h("table.px-comparison", {}, head, rows.filter((row) => row.before != null && row.after != null).map(line));
}

export function driftRows(before, after) {
  return DRIFT_FIGURES.map((row) => ({ ...row, before: before[row.key], after: after[row.key] }));
}

/** Calls `draw(width)` when `element` gets a new width. */
export function onWidth(app, element, draw) {
  let known = 0;
  const observer = new ResizeObserver(([entry]) => {
    const width = Math.floor(entry.contentRect.width);
    if (!width || width === known) return;
    known = width;
    // Drawing changes the element's height, which an observer may not do in its own frame.
    requestAnimationFrame(() => draw(width));
  });
  observer.observe(element);
  app.signal.addEventListener("abort", () => observer.disconnect());
}
