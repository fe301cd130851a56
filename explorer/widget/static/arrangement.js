// @ts-check
// Chooses how large a step's drawings are, and whether they stand side by side or stacked.

/**
 * @typedef {{ width: number, height: number }} Size
 * @typedef {Size & { x: number, y: number }} Box
 * @typedef {Size & { core: Box }} Side `core` is the part that holds the step's own ops.
 * @typedef {{ isStacked: boolean, scale: number, panes: Size[] }} Arrangement
 */

// The smallest text in a drawing is 11 px, so this keeps it at 10 px.
const READABLE = 0.91;
const LARGEST = 1.15;
// A pane grows up to this. A taller drawing is panned.
const TALLEST = 1200;

/**
 * The drawings fit `room` if they can be read that way. Otherwise the panes grow downwards.
 * @param {Side[]} sides
 * @param {Size} room
 * @param {{ smallest?: number, largest?: number }} limits of the scale
 * @returns {Arrangement}
 */
export function arrange(sides, room, { smallest = READABLE, largest = LARGEST } = {}) {
  const widths = sides.map((side) => side.width);
  const tallest = Math.max(...sides.map((side) => side.height));
  const isStacked = sides.length > 1 && sum(widths) * READABLE > room.width;
  const across = room.width / (isStacked ? Math.max(...widths) : sum(widths));
  const down = Math.max(room.height / (isStacked ? 2 : 1) / tallest, READABLE);
  const scale = Math.max(smallest, Math.min(largest, across, down, TALLEST / tallest));
  const heightOf = (/** @type {number} */ size) => Math.min(TALLEST, Math.ceil(size * scale));
  if (isStacked) {
    const panes = sides.map((side) => ({ width: room.width, height: heightOf(side.height) }));
    return { isStacked, scale, panes };
  }
  // Equal panes where they will do, so that the line between them stays put from step to step.
  const share = room.width / sides.length;
  const areEqual = widths.every((width) => width * scale <= share);
  const panes = widths.map((width) => ({
    width: areEqual ? share : (room.width * width) / sum(widths),
    height: heightOf(tallest),
  }));
  return { isStacked, scale, panes };
}

/**
 * Where a drawing starts along one axis: in the middle if it fits, or else around its core.
 * @param {number} room
 * @param {number} size
 * @param {[number, number]} core its start and length
 */
export function offset(room, size, [start, length]) {
  if (size <= room) return (room - size) / 2;
  const aroundCore = Math.max(0, (room - length) / 2) - start;
  return Math.max(room - size, Math.min(0, aroundCore));
}

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}
