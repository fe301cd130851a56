// @ts-check
// A tensor's elements, a page at a time, with a way to move along each axis.
/** @import { App, Json } from "../types.js" */
/** @import { Place } from "./tensor_paging.js" */
import { button, fill, h } from "../dom.js";
import { count } from "../format.js";
import { createRunner } from "../jobs.js";
import { firstPlace, holding, indexAt, movedTo, pageLength, withAxis } from "./tensor_paging.js";
import { axisChoice, keepingFocus } from "./tensor_parts.js";
import { indexText } from "./tensor_words.js";

const ROWS = 10;
const COLUMN_PX = 92;
const HEADING_PX = 70;

/** @param {App} app */
export function createGrid(app) {
  const runner = createRunner(app, { cancellable: false });
  const controls = h(".px-tensor-axes");
  const table = h("table.px-tensor-grid");
  const reading = h(".px-tensor-reading");
  const element = h(".px-tensor-elements", {}, controls, table, reading, runner.element);
  /** @type {Json} */
  let source = {};
  let place = firstPlace([]);
  let size = [ROWS, 8];
  let peak = 0;
  /** @type {number[] | null} */
  let marked = null;

  /** @param {Place} wanted */
  async function turnTo(wanted) {
    place = wanted;
    keepingFocus(controls, () => fill(controls, axisControls()));
    const { start, axes } = place;
    const page = await runner.run("tensor_page", { source, start, axes, size });
    if (!page) return;
    fill(reading);
    drawPage(page.rows);
    table.dataset.start = indexText(start);
  }

  function axisControls() {
    const { shape, axes } = place;
    const choices = ["Rows", "Columns"].map((label, slot) => {
      /** @param {number} axis */
      const choose = (axis) => turnTo({ ...place, axes: withAxis(axes, slot, axis) });
      return axes.length === 2 && axisChoice(label, shape, axes[slot], choose);
    });
    return [choices, shape.map((length, axis) => length > 1 && stepper(axis, length))];
  }

  /**
   * @param {number} axis
   * @param {number} length
   */
  function stepper(axis, length) {
    const [at, stride] = [place.start[axis], pageLength(place, axis, size)];
    if (!at && length <= stride) return null;
    /** @param {number} index */
    const move = (index) => turnTo(movedTo(place, axis, index));
    const back = button("‹", `Back along axis ${axis}`, () => at > 0 && move(at - stride));
    const on = button(
      "›",
      `On along axis ${axis}`,
      () => at + stride < length && move(at + stride),
    );
    back.setAttribute("aria-disabled", String(at === 0));
    on.setAttribute("aria-disabled", String(at + stride >= length));
    const field = h("input", {
      "aria-label": `Index on axis ${axis}`,
      inputmode: "numeric",
      size: String(length).length,
      value: at,
      onchange: (/** @type {{ target: HTMLInputElement }} */ { target }) =>
        move(Number(target.value.replaceAll(",", ""))),
    });
    return h(".px-tensor-field", {}, `Axis ${axis}`, back, field, on, `of ${count(length)}`);
  }

  /** @param {[string, string][][]} rows */
  function drawPage(rows) {
    const { axes } = place;
    /** @type {(row: number, column: number) => number[]} */
    const at = (row, column) => indexAt(place, row, column, size);
    const isWrapped = axes.length < 2;
    const top = rows[0].map((_, column) =>
      h("th", { scope: "col" }, isWrapped ? `+${column}` : at(0, column)[axes[1]]),
    );
    const lines = rows.map((cells, row) => [
      h("th", { scope: "row" }, at(row, 0)[axes[0]] ?? 0),
      cells.map((texts, column) => cell(texts, at(row, column))),
    ]);
    const body = lines.map((line) => h("tr", {}, line));
    fill(table, h("thead", {}, h("tr", {}, h("td"), top)), h("tbody", {}, body));
  }

  /**
   * @param {[string, string]} texts
   * @param {number[]} index
   */
  function cell([short, full], index) {
    const number = full === "true" ? 1 : Number(full) || 0;
    const title = `${indexText(index)} = ${full}`;
    const isMarked = marked !== null && indexText(marked) === indexText(index);
    if (isMarked) fill(reading, title);
    const kind = /NaN|∞/.test(full) ? ".px-not-finite" : number < 0 ? ".px-negative" : "";
    const attributes = {
      title,
      style: `--share: ${peak ? Math.abs(number) / peak : 0}`,
      "aria-current": isMarked ? "true" : null,
      onpointerenter: () => fill(reading, title),
    };
    return h(`td${kind}`, attributes, short);
  }

  /** @param {number[]} index */
  function reveal(index) {
    marked = index;
    return turnTo(holding(place, index, size));
  }

  /**
   * A tensor of the same shape as the last one opens at the same place, so the two can be compared.
   * @param {Json} wanted the source
   * @param {Json} summary
   * @param {{ channelAxis?: number | null, index?: number[] | null }} options
   */
  function show(wanted, { shape, statistics }, { channelAxis, index }) {
    source = wanted;
    peak = statistics ? Math.max(-statistics.min, statistics.max) : 0;
    const columns = Math.floor((element.clientWidth - HEADING_PX) / COLUMN_PX);
    size = [ROWS, Math.max(2, Math.min(10, columns))];
    if (indexText(shape) !== indexText(place.shape)) {
      [place, marked] = [firstPlace(shape, channelAxis), null];
    }
    return index?.length === shape.length ? reveal(index ?? []) : turnTo(place);
  }

  function forget() {
    runner.cancel();
    [place, marked] = [firstPlace([]), null];
    delete table.dataset.start;
    for (const part of [controls, table, reading]) fill(part);
  }
  return { element, show, reveal, forget };
}
