// @ts-check
// Which part of a tensor is on show. A page starts at one element, and runs down and across
// two axes. A single axis is wrapped like text.

/** @typedef {{ shape: number[], axes: number[], start: number[] }} Place */

/**
 * The first page: an image's height and width if it has them, and else the last two long axes.
 * @param {number[]} shape
 * @param {number | null} [channelAxis]
 * @returns {Place}
 */
export function firstPlace(shape, channelAxis = null) {
  const long = shape.map((_, axis) => axis).filter((axis) => shape[axis] > 1);
  const channels = channelAxis === -1 ? shape.length - 1 : channelAxis;
  const spatial = long.filter((axis) => axis !== 0 && axis !== channels);
  const axes = (spatial.length >= 2 ? spatial : long).slice(-2);
  return { shape, axes, start: shape.map(() => 0) };
}

/**
 * How many indices of `axis` one page holds.
 * @param {Place} place
 * @param {number} axis
 * @param {number[]} size
 */
export function pageLength({ axes }, axis, [rows, columns]) {
  if (!axes.includes(axis)) return 1;
  return axes.length === 1 ? rows * columns : axis === axes[0] ? rows : columns;
}

/**
 * The page that starts at `index` of `axis`, or as near as there is one.
 * @param {Place} place
 * @param {number} axis
 * @param {number} index
 * @returns {Place}
 */
export function movedTo(place, axis, index) {
  const within = Math.max(0, Math.min(place.shape[axis] - 1, Math.trunc(index) || 0));
  return { ...place, start: place.start.with(axis, within) };
}

/**
 * The page that holds an element.
 * @param {Place} place
 * @param {number[]} index
 * @param {number[]} size
 * @returns {Place}
 */
export function holding(place, index, size) {
  return { ...place, start: index.map((at, axis) => at - (at % pageLength(place, axis, size))) };
}

/**
 * `axes` with `axis` in one slot. If the other slot had it, the two change places.
 * @param {number[]} axes
 * @param {number} slot
 * @param {number} axis
 */
export function withAxis(axes, slot, axis) {
  return axes.map((each, at) => (at === slot ? axis : each === axis ? axes[slot] : each));
}

/**
 * The index of the element in a cell of the page.
 * @param {Place} place
 * @param {number} row
 * @param {number} column
 * @param {number[]} size
 */
export function indexAt({ axes, start }, row, column, size) {
  const offsets = axes.length === 2 ? [row, column] : [row * size[1] + column];
  return start.map((at, axis) => at + (offsets[axes.indexOf(axis)] ?? 0));
}
