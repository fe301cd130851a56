// @ts-check
// A table that sorts and filters. Only the rows in view are in the page.
import { fill, h, link } from "./dom.js";
import { count } from "./format.js";
import { drawOp } from "./pictures.js";
import { fitting, matching, sorted, widthOf } from "./table_logic.js";

/** @import { Column, Row } from "./table_logic.js" */
/** @import { App } from "./types.js" */

/**
 * @typedef {object} Content
 * @property {Row[]} rows
 * @property {string} [empty] What is said when there are no rows.
 * @property {unknown} [summary]
 * @property {(row: Row) => boolean} [isCurrent]
 */

const ROW_HEIGHT = 26;
const WRAPPED_ROW_HEIGHT = 34;
const ROWS_IN_PAGE = 24;
const SCROLLBAR = 12;

/**
 * The rows that hold at `position`: each has `from`, and `until` unless it lasts to the end.
 * @param {Row[]} rows
 * @param {number} position
 */
export function rowsAt(rows, position) {
  return rows.filter((row) => row.from <= position && !(row.until <= position));
}

/**
 * Where a row leads: to its step, or else to a drawing of its op.
 * @param {App} app
 * @param {number | null | undefined} op
 * @param {number | null | undefined} step
 */
export function visit(app, op, step) {
  if (step != null) {
    app.set({ drawnOp: null });
    app.go(step);
  }
  app.select(op ?? null);
  if (step == null && op != null) drawOp(app, op);
}

/**
 * `noun` names a row, and `onPick` answers a click.
 * @param {{ columns: Column[], noun: string, onPick: (row: Row) => unknown }} options
 */
export function createTable({ columns, noun, onPick }) {
  /** @type {Content} */
  let content = { rows: [] };
  /** @type {Row[]} */
  let listed = [];
  /** @type {{ column: Column, sign: number } | null} */
  let sorting = null;
  let used = columns;
  let room = Infinity;
  let showsAll = false;
  const rowHeight = columns.some(({ wraps }) => wraps) ? WRAPPED_ROW_HEIGHT : ROW_HEIGHT;

  const filter = /** @type {HTMLInputElement} */ (
    h("input.px-filter", { type: "search", placeholder: "Filter", "aria-label": "Filter" })
  );
  const total = h("span.px-total");
  const more = link("", () => {
    showsAll = !showsAll;
    arrange();
  });
  const summary = h("span.px-table-summary");
  const body = h("tbody");
  const message = h(".px-empty");
  const headings = columns.map((column) => createHeading(column, () => sortBy(column)));
  const table = h("table.px-table", {}, h("thead", {}, h("tr", {}, headings)), body);
  const scroller = h(".px-scroller", { onscroll: draw, tabindex: -1 }, table, message);
  const bar = h(".px-table-bar", {}, filter, total, more, summary);
  const element = h(".px-table-frame", { style: `--px-row: ${rowHeight}px` }, bar, scroller);
  filter.addEventListener("input", arrange);
  new ResizeObserver(([{ contentRect }]) => {
    if (!contentRect.width || contentRect.width === room) return;
    room = contentRect.width;
    // The bar's height may change, which an observer may not cause in its own frame.
    requestAnimationFrame(arrange);
  }).observe(element);

  /** @param {Column} column */
  function sortBy(column) {
    const sign = sorting?.column === column ? -sorting.sign : 1;
    sorting = { column, sign };
    const direction = sign > 0 ? "ascending" : "descending";
    headings.forEach((th, i) =>
      th.setAttribute("aria-sort", columns[i] === column ? direction : "none"),
    );
    arrange();
  }

  function chooseColumns() {
    const { rows } = content;
    const filled = columns.filter(({ key, optional }) => !optional || rows.some((row) => row[key]));
    const inSight = fitting(filled, room - SCROLLBAR);
    const leftOut = filled.filter((column) => !inSight.includes(column));
    used = showsAll ? filled : inSight;
    headings.forEach((heading, i) => (heading.hidden = !used.includes(columns[i])));
    sizeHeadings(headings, columns, used, room - SCROLLBAR);
    table.style.minWidth = `${widthOf(used)}px`;
    more.hidden = !leftOut.length || !rows.length;
    more.title = leftOut.map(({ title }) => title).join(", ");
    more.textContent = showsAll ? "Fewer columns" : `Show ${count(leftOut.length, "more column")}`;
  }

  function arrange() {
    const { rows, empty = "" } = content;
    chooseColumns();
    listed = matching(rows, used, filter.value, shownText);
    if (sorting) listed = sorted(listed, sorting.column, sorting.sign);
    const part = listed.length < rows.length ? `${count(listed.length)} of ` : "";
    total.textContent = part + count(rows.length, noun);
    message.textContent = listed.length ? "" : rows.length ? "No row matches the filter." : empty;
    draw();
  }

  function draw() {
    const top = Math.floor(scroller.scrollTop / rowHeight) - 4;
    const first = Math.max(0, Math.min(top, listed.length - ROWS_IN_PAGE));
    const rows = listed.slice(first, first + ROWS_IN_PAGE);
    const elements = rows.map((row, i) =>
      createRow(row, first + i, used, content.isCurrent?.(row), onPick),
    );
    const focused = body.querySelector(":scope > tr:focus-within")?.getAttribute("data-row");
    const below = listed.length - first - rows.length;
    fill(body, spacer(first * rowHeight), elements, spacer(below * rowHeight));
    // The focus would leave the widget with the row that had it, and take the keys along.
    if (focused) (elements[Number(focused) - first] ?? scroller).focus({ preventScroll: true });
  }

  return {
    element,
    /** @param {Content} next */
    show(next) {
      content = next;
      fill(summary, next.summary);
      arrange();
    },
  };
}

/** @type {WeakMap<Row, Map<Column, string>>} */
const shownTexts = new WeakMap();

/**
 * @param {Row} row
 * @param {Column} column
 */
function shownText(row, column) {
  const texts = shownTexts.get(row) ?? new Map();
  if (!texts.has(column)) {
    const parts = [cellOf(row, column)].flat(Infinity).filter((p) => p != null && p !== false);
    const words = parts.map((part) => (part instanceof Node ? part.textContent : part));
    shownTexts.set(row, texts.set(column, words.join(" ").toLowerCase()));
  }
  return texts.get(column);
}

/**
 * @param {Row} row
 * @param {Column} column
 */
function cellOf(row, { key, show }) {
  return show ? show(row) : row[key];
}

/**
 * @param {Column} column
 * @param {() => void} onclick
 */
function createHeading({ title, numeric }, onclick) {
  return h(numeric ? "th.px-numeric" : "th", {}, h("button", { type: "button", onclick }, title));
}

/**
 * The columns that grow share what is left, each in proportion to its least width.
 * @param {HTMLElement[]} headings
 * @param {Column[]} columns
 * @param {Column[]} used
 * @param {number} room
 */
function sizeHeadings(headings, columns, used, room) {
  const left = Number.isFinite(room) ? Math.max(0, room - widthOf(used)) : 0;
  const growth = left / (widthOf(used.filter(({ grows }) => grows)) || Infinity);
  columns.forEach(({ width, grows }, i) => {
    headings[i].style.width = `${Math.floor(width * (grows ? 1 + growth : 1))}px`;
  });
}

/**
 * @param {Row} row
 * @param {number} index
 * @param {Column[]} columns
 * @param {boolean | undefined} isCurrent
 * @param {(row: Row) => unknown} onPick
 */
function createRow(row, index, columns, isCurrent, onPick) {
  const cells = columns.map((column) => {
    const cell = cellOf(row, column);
    const inner = column.wraps ? h(".px-wrapped", {}, cell) : cell;
    return h(column.numeric ? "td.px-numeric" : "td", { title: row[column.key] }, inner);
  });
  const attributes = {
    tabindex: 0,
    "data-row": index,
    "aria-current": isCurrent ? "step" : null,
    onclick: () => onPick(row),
    onkeydown: (/** @type {KeyboardEvent} */ { key, target, currentTarget }) =>
      key === "Enter" && target === currentTarget && onPick(row),
  };
  return h("tr", attributes, cells);
}

/** @param {number} height */
function spacer(height) {
  return height ? h("tr.px-spacer", { "aria-hidden": true, style: `height: ${height}px` }) : null;
}
