// A table that sorts and filters. Only the rows in view are in the page.
import { fill, h } from "./dom.js";
import { count } from "./format.js";

const ROW_HEIGHT = 26;
const ROWS_IN_PAGE = 24;
const ORDER = new Intl.Collator("en", { numeric: true });

/** The rows that hold at `position`: each has `from`, and `until` unless it lasts to the end. */
export function rowsAt(rows, position) {
  return rows.filter((row) => row.from <= position && !(row.until <= position));
}

/**
 * A column is { key, title, width, numeric, optional, show(row) }; only the first two are
 * required. An optional column is hidden while all its cells are empty. `noun` names a row,
 * and `onPick(row)` answers a click.
 */
export function createTable({ columns, noun, onPick }) {
  let content = { rows: [] };
  let listed = [];
  let used = columns;
  let sorting = null;

  const filter = h("input.px-filter", { type: "search", placeholder: "Filter", "aria-label": "Filter" });
  const total = h("span.px-total");
  const summary = h("span.px-table-summary");
  const body = h("tbody");
  const message = h(".px-empty");
  const headings = columns.map((column) => createHeading(column, () => sortBy(column)));
  const table = h("table.px-table", {}, h("thead", {}, h("tr", {}, headings)), body);
  const scroller = h(".px-scroller", { onscroll: draw }, table, message);
  filter.addEventListener("input", arrange);

  function sortBy(column) {
    const sign = sorting?.column === column ? -sorting.sign : 1;
    sorting = { column, sign };
    const direction = sign > 0 ? "ascending" : "descending";
    headings.forEach((th, i) => th.setAttribute("aria-sort", columns[i] === column ? direction : "none"));
    arrange();
  }

  function arrange() {
    const { rows, empty } = content;
    listed = matching(rows, columns, filter.value);
    if (sorting) listed = sorted(listed, sorting.column, sorting.sign);
    const part = listed.length < rows.length ? `${count(listed.length)} of ` : "";
    total.textContent = part + count(rows.length, noun);
    message.textContent = listed.length ? "" : rows.length ? "No row matches the filter." : empty;
    draw();
  }

  function draw() {
    const top = Math.floor(scroller.scrollTop / ROW_HEIGHT) - 4;
    const first = Math.max(0, Math.min(top, listed.length - ROWS_IN_PAGE));
    const rows = listed.slice(first, first + ROWS_IN_PAGE);
    const elements = rows.map((row) => createRow(row, used, content.isCurrent?.(row), onPick));
    fill(body, spacer(first), elements, spacer(listed.length - first - rows.length));
  }

  return {
    element: h(".px-table-frame", {}, h(".px-table-bar", {}, filter, total, summary), scroller),
    /** Takes { rows, empty, summary, isCurrent(row) }. `empty` is said when there are no rows. */
    show(next) {
      content = next;
      used = columns.filter(({ key, optional }) => !optional || next.rows.some((row) => row[key]));
      headings.forEach((heading, i) => (heading.hidden = !used.includes(columns[i])));
      fill(summary, next.summary);
      arrange();
    },
  };
}

function createHeading({ title, width, numeric }, onclick) {
  const heading = h(numeric ? "th.px-numeric" : "th", {}, h("button", { type: "button", onclick }, title));
  if (width) heading.style.width = width;
  return heading;
}

function createRow(row, columns, isCurrent, onPick) {
  const cells = columns.map(({ key, numeric, show }) =>
    h(numeric ? "td.px-numeric" : "td", { title: row[key] }, show ? show(row) : row[key]),
  );
  const onkeydown = (event) => event.key === "Enter" && onPick(row);
  const current = isCurrent ? "step" : null;
  return h("tr", { tabindex: 0, "aria-current": current, onclick: () => onPick(row), onkeydown }, cells);
}

function spacer(rows) {
  if (!rows) return null;
  const element = h("tr.px-spacer", { "aria-hidden": true });
  element.style.height = `${rows * ROW_HEIGHT}px`;
  return element;
}

function matching(rows, columns, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return rows;
  return rows.filter((row) => {
    const text = columns.map(({ key }) => row[key] ?? "").join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/** Empty cells come last in either direction. */
function sorted(rows, { key, numeric }, sign) {
  const compare = numeric ? (a, b) => Number(a) - Number(b) || 0 : ORDER.compare;
  const isEmpty = (row) => row[key] == null || row[key] === "";
  return [...rows].sort((a, b) => isEmpty(a) - isEmpty(b) || sign * compare(a[key], b[key]));
}
