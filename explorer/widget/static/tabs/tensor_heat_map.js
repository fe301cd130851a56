// @ts-check
// The differences over two axes, as a picture in which a stronger colour is a larger difference.
/** @import { Json } from "../types.js" */
import { fill, h, svg } from "../dom.js";
import { figure } from "../format.js";

const SHADES = 16;

/**
 * @param {Json} map `axes`, `cells` and `spans`
 * @param {number[]} shape
 * @param {(index: number[]) => unknown} onPick gets the cell's first index on each of the axes
 */
export function heatMap({ axes, cells, spans }, shape, onPick) {
  /** @type {number[][]} */
  const rows = cells.map((/** @type {unknown[]} */ row) => row.map(Number));
  const [height, width] = [rows.length, rows[0].length];
  const peak = rows.flat().reduce((most, gap) => (gap < Infinity && gap > most ? gap : most), 0);
  // One path for each shade keeps the page small. The last is for NaNs and infinities.
  const paths = Array.from({ length: SHADES + 2 }, () => "");
  rows.forEach((row, y) =>
    row.forEach((gap, x) => {
      if (gap)
        paths[gap < Infinity ? Math.ceil((gap / peak) * SHADES) : SHADES + 1] +=
          `M${x} ${y}h1v1h-1z`;
    }),
  );
  const marks = paths.map(
    (d, shade) =>
      d &&
      svg(shade > SHADES ? "path.px-not-finite" : "path", {
        d,
        opacity: 0.08 + (0.92 * shade) / SHADES,
      }),
  );
  const reading = h(".px-tensor-reading");
  const ownSpans = spans.slice(2 - axes.length);

  /** @param {MouseEvent} event */
  function cellAt({ clientX, clientY }) {
    const box = picture.getBoundingClientRect();
    /** @type {(share: number, length: number) => number} */
    const within = (share, length) => Math.max(0, Math.min(length - 1, Math.floor(share * length)));
    const cell = [
      within((clientY - box.top) / box.height, height),
      within((clientX - box.left) / box.width, width),
    ];
    const first = cell.map((at, slot) => at * spans[slot]).slice(2 - axes.length);
    return { gap: rows[cell[0]][cell[1]], first };
  }
  /** @param {MouseEvent} event */
  function read(event) {
    const { gap, first } = cellAt(event);
    const places = first.map((from, slot) => {
      const last = Math.min(from + ownSpans[slot], shape[axes[slot]]) - 1;
      return `axis ${axes[slot]}: ${last > from ? `${from} to ${last}` : from}`;
    });
    fill(reading, [...places, gap ? `off by up to ${figure(gap)}` : "equal"].join(", "));
  }
  const picture = svg(
    "svg.px-heat-map",
    {
      viewBox: `0 0 ${width} ${height}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": "Heat map of the difference",
      onpointermove: read,
      onpointerleave: () => fill(reading),
      onclick: (/** @type {MouseEvent} */ event) => onPick(cellAt(event).first),
    },
    marks.filter(Boolean),
  );
  const legend = h(
    ".px-heat-legend",
    {},
    peak > 0 && ["off by 0", h("span.px-heat-scale"), figure(peak)],
    Boolean(paths[SHADES + 1]) && [h("span.px-heat-infinite"), "NaN or ∞ on one side"],
  );
  return [picture, legend, reading];
}
