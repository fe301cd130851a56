// Small plots. A frame draws the axes; marks are functions of its two scales.
import { h, svg } from "./dom.js";
import { count, figure } from "./format.js";

const MARGIN = { left: 46, right: 14, top: 16, bottom: 20 };

/**
 * `x` and `y` are { from, to, ticks, show(value) }, of which the first two are required.
 * `marks(toX, toY)` gives the SVG elements to draw.
 */
export function plot({ title, legend, x, y, marks, width = 420, height = 140 }) {
  const toX = linear(x, MARGIN.left, width - MARGIN.right);
  const toY = linear(y, height - MARGIN.bottom, MARGIN.top);
  const label = (axis, value, place) => svg("text", place, axis.show?.(value) ?? figure(value, digitsFor(axis)));
  const grid = ticksOf(y, 3).map((value) => [
    svg("path.px-plot-grid", { d: `M${toX(x.from)} ${toY(value)}H${toX(x.to)}` }),
    label(y, value, { x: MARGIN.left - 6, y: toY(value) + 3, "text-anchor": "end" }),
  ]);
  const base = ticksOf(x, 6).map((value) =>
    label(x, value, { x: toX(value), y: height - 6, "text-anchor": "middle" }),
  );
  const frame = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title };
  const heading = h(".px-plot-title", {}, h(".px-label", {}, title), h(".px-quiet", {}, legend));
  return h(".px-plot", {}, heading, svg("svg", frame, grid, base, marks(toX, toY)));
}

/**
 * Bars on a logarithmic count, so that a thin tail shows. Those past ±`limit` are marked.
 * With `isWhole`, each bar holds `width` integers. `size` is the plot's width and height.
 * @param {Record<string, any>} bars `start`, `width` and `counts`
 * @param {{ title: string, legend?: string, limit?: number, isWhole?: boolean, fromZero?: boolean, size?: number[] }} options
 */
export function histogram({ start: first, width, counts }, { title, legend, limit, isWhole, fromZero = true, size = [] }) {
  const start = isWhole ? first - 0.5 : first;
  const end = start + width * counts.length;
  const limits = limit > 0 && Number.isFinite(limit) ? [...(start < 0 ? [-limit] : []), limit] : [];
  const [low, high] = [Math.min(start, fromZero ? 0 : start, ...limits), Math.max(end, ...limits)];
  const margin = (high - low) * 0.03;
  const x = { from: low - margin, to: high + margin };
  if (isWhole) x.ticks = ticksOf(x, 6).filter(Number.isInteger);
  const span = (from, to) => {
    const ends = isWhole ? [from + 0.5, to - 0.5].map(String) : [from, to].map((at) => figure(at, digitsFor(x)));
    return isWhole && width === 1 ? ends[0] : ends.join(" to ");
  };
  const top = Math.max(1, Math.ceil(Math.log10(Math.max(...counts))));
  const powers = Array.from({ length: top + 1 }, (_, power) => power);
  const ticks = powers.filter((power) => top < 4 || (top - power) % 2 === 0);
  const y = { from: -0.4, to: top, ticks, show: (power) => (power < 6 ? count(10 ** power) : `1e${power}`) };
  const marks = (toX, toY) => [
    counts.map((n, index) => {
      const [from, to] = [start + index * width, start + (index + 1) * width];
      const isOutside = limits.length && (from > limit || to < -limit);
      const box = { left: toX(from), right: toX(to), top: toY(Math.log10(n)), bottom: toY(y.from) };
      return n > 0 && bar(box, `${span(from, to)}: ${count(n)}`, isOutside);
    }),
    limits.map((at) => [
      svg("path.px-plot-limit", { d: `M${toX(at)} ${toY(y.from)}V${toY(top) - 3}` }),
      svg("text.px-plot-limit-text", { x: toX(at), y: toY(top) - 6, "text-anchor": "middle" }, figure(at)),
    ]),
  ];
  return plot({ title, legend, x, y, marks, width: size[0], height: size[1] });
}

/**
 * A bar for each of `values`, `group` places wide, under a line through `limits` if given.
 * With `onPick`, a click anywhere above or on a bar picks it.
 * @param {number[]} values
 * @param {{ title: string, legend?: string, limits?: number[], group?: number, describe(index: number): string,
 *   onPick?(index: number): unknown, picked?: number, size?: number[] }} options
 */
export function barPlot(values, { title, legend, limits = [], group = 1, describe, onPick, picked, size = [] }) {
  const length = Math.max(values.length, limits.length);
  const top = Math.max(...[...values, ...limits].filter(Number.isFinite), 0) || 1;
  const x = { from: -0.5, to: length * group - 0.5 };
  x.ticks = ticksOf(x, 6).filter(Number.isInteger);
  const marks = (toX, toY) => {
    const edge = (index) => toX(index * group - 0.5);
    const level = (value) => toY(Number.isFinite(value) ? Math.max(value, 0) : top);
    const steps = limits.map((value, i) => `M${edge(i)} ${level(value)}H${edge(i + 1)}`);
    return [
      values.map((value, i) => {
        const box = { left: edge(i), right: edge(i + 1), top: level(value), bottom: toY(0) };
        return bar(box, describe(i), !Number.isFinite(value) || value > limits[i] * 1.01);
      }),
      svg("path.px-plot-line", { d: steps.join("") }),
      onPick &&
        values.map((_, i) => {
          const box = { x: edge(i), y: toY(top), width: edge(i + 1) - edge(i), height: toY(0) - toY(top) };
          const column = { ...box, "aria-current": i === picked ? "true" : null, onclick: () => onPick(i) };
          return svg("rect.px-bar-column", column, svg("title", {}, describe(i)));
        }),
    ];
  };
  return plot({ title, legend, x, y: { from: 0, to: top }, marks, width: size[0], height: size[1] });
}

function bar({ left, right, top, bottom }, hint, isMarked) {
  const width = Math.max(0.8, (right - left) * 0.88);
  const box = { x: left, y: top, width, height: bottom - top };
  return svg(isMarked ? "rect.px-bar.px-marked" : "rect.px-bar", box, svg("title", {}, hint));
}

/** An axis far from zero needs more digits to tell its ticks apart. */
function digitsFor({ from, to }) {
  const distance = Math.max(Math.abs(from), Math.abs(to)) / Math.abs(to - from);
  return Math.min(17, Math.max(3, Math.ceil(Math.log10(distance) || 0) + 2));
}

function linear({ from, to }, start, end) {
  return (value) => Math.round((start + ((value - from) / (to - from || 1)) * (end - start)) * 10) / 10;
}

/** At most about `most` round numbers. */
function ticksOf({ from, to, ticks }, most) {
  if (ticks || !(to > from)) return ticks ?? [from];
  const rough = (to - from) / most;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step + 0);
}
