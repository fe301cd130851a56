// @ts-check
// Which rows and columns a table shows, and in what order.

/**
 * @typedef {Record<string, any>} Row
 *
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {number} width In pixels.
 * @property {boolean} [grows] It shares the room that is left, so `width` is its least.
 * @property {boolean} [wraps] It holds a sentence, which gets two lines.
 * @property {boolean} [numeric]
 * @property {boolean} [optional] It is hidden while all its cells are empty.
 * @property {number} [spare] It gives way when there is no room, the highest number first.
 * @property {string[]} [terms] Its cells are terms of a fixed set: these, and any that it holds.
 * @property {(row: Row) => unknown} [show]
 */

const ORDER = new Intl.Collator("en", { numeric: true });

/**
 * The columns that `room` pixels hold. Those that are not spare stay in any case.
 * @param {Column[]} columns
 * @param {number} room
 */
export function fitting(columns, room) {
  const kept = new Set(columns);
  const spare = columns.filter((column) => column.spare);
  for (const column of spare.sort((a, b) => Number(b.spare) - Number(a.spare))) {
    if (widthOf([...kept]) > room) kept.delete(column);
  }
  return [...kept];
}

/** @param {Column[]} columns */
export function widthOf(columns) {
  return columns.reduce((total, { width }) => total + width, 0);
}

/**
 * The rows that show every word of `query`. A term, such as "float32", counts only in its own
 * column, since sentences mention it in passing. Several words may also be a phrase of one cell.
 * @param {Row[]} rows
 * @param {Column[]} columns
 * @param {string} query
 * @param {(row: Row, column: Column) => string} textOf What a cell shows, in lower case.
 */
export function matching(rows, columns, query, textOf) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return rows;
  /** @type {((row: Row) => boolean)[]} */
  const tests = words.map((word) => {
    const own = columns.find(
      (column) =>
        column.terms &&
        (column.terms.includes(word) || rows.some((r) => textOf(r, column) === word)),
    );
    if (own) return (row) => textOf(row, own) === word;
    const pattern = patternOf(word);
    return (row) => columns.some((column) => pattern.test(textOf(row, column)));
  });
  const phrase = words.length > 1 ? patternOf(words.join(" ")) : null;
  return rows.filter(
    (row) =>
      tests.every((test) => test(row)) ||
      (phrase && columns.some((column) => phrase.test(textOf(row, column)))),
  );
}

/**
 * "6.4%" is not found in "66.4%", nor "#1" in "#12".
 * @param {string} text
 */
function patternOf(text) {
  const start = /^\d/.test(text) ? "(?<![\\d.])" : "";
  const end = /#\d+$/.test(text) ? "(?!\\d)" : "";
  return new RegExp(start + text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + end);
}

/**
 * Empty cells come last in either direction.
 * @param {Row[]} rows
 * @param {Column} column
 * @param {number} sign
 */
export function sorted(rows, { key, numeric }, sign) {
  /** @type {(a: any, b: any) => number} */
  const compare = numeric ? (a, b) => Number(a) - Number(b) || 0 : ORDER.compare;
  const isEmpty = (/** @type {Row} */ row) => Number(row[key] == null || row[key] === "");
  return rows.toSorted((a, b) => isEmpty(a) - isEmpty(b) || sign * compare(a[key], b[key]));
}
