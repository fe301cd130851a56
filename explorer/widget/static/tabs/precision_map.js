// The model as a ribbon that wraps like text: a cell for each compute op, in program order.
import { fill, h, svg } from "../dom.js";
import { count, percent, shortLayer } from "../format.js";
import { onWidth, scaled, sum } from "./precision_parts.js";

const WIDEST_CELL = 96;
const LETTER_WIDTH = 6.2;
const ARROWS = { quantize: "▼", dequantize: "▲" };

/** `onPick(op)` answers a click on an op or a conversion. `height` is about what it may fill. */
export function createMap(app, { title, onPick, height = 104 }) {
  const [totals, drawing, hint] = [h(".px-map-totals"), h(".px-map-drawing"), h(".px-map-hint")];
  let [map, width, picked, highlight] = [null, 0, null, null];
  let changed = new Set();

  function draw() {
    if (!map || !width) return;
    const grid = layOut(map.cells.length, width, height);
    const [hovered, chosen] = [svg("path.px-map-region"), svg("path.px-map-picked")];
    const point = (event) => {
      const target = targetOf(event, map, grid);
      hovered.setAttribute("d", target?.region === undefined ? "" : outline(map, grid, (cell) => cell[2] === target.region));
      fill(hint, target ? describe(target, map) : legend(map));
    };
    const frame = {
      width,
      height: grid.height,
      role: "img",
      "aria-label": title ?? "Precision map",
      onpointermove: point,
      onpointerleave: point,
      onclick: (event) => {
        const target = targetOf(event, map, grid);
        if (target) onPick(target.op);
      },
    };
    const rings = svg("path.px-map-picked", { d: outline(map, grid, ([op]) => changed.has(op)) });
    highlight = () => chosen.setAttribute("d", pickedPath(map, grid, picked));
    highlight();
    fill(drawing, svg("svg", frame, runs(map, grid), arrows(map, grid), rings, hovered, chosen));
    fill(hint, legend(map));
  }
  onWidth(app, drawing, (next) => {
    width = next;
    draw();
  });

  return {
    element: h(".px-map", {}, totals, drawing, hint),
    /** The ops whose precision is not as in `other` are outlined. */
    show(next, other = next) {
      [map, changed] = [next, differences(next, other)];
      const note = changed.size > 0 && h("span.px-quiet", {}, `${count(changed.size, "op")} changed, outlined`);
      fill(totals, title ? [h(".px-label", {}, title), note] : summarise(map));
      draw();
    },
    pick(op) {
      picked = op;
      highlight?.();
    },
  };
}

function differences(map, other) {
  const was = new Map(other.cells.map(([op, , region]) => [op, other.regions[region][0]]));
  return new Set(map.cells.filter(([op, , region]) => was.get(op) !== map.regions[region][0]).map(([op]) => op));
}

/** The largest cells that fit in `room`. Where even the smallest do not, the ribbon grows. */
function layOut(cells, width, room) {
  let rows = 1;
  const pitchOf = (n) => Math.max(9, Math.min(30, Math.floor(room / n)));
  const cellOf = (n) => width / Math.max(1, Math.ceil(cells / n));
  while (cellOf(rows) < (rows < room / 26 ? 24 : Math.max(2, pitchOf(rows) * 0.28))) rows += 1;
  const [pitch, cell] = [pitchOf(rows), Math.min(cellOf(rows), WIDEST_CELL)];
  const columns = Math.max(1, Math.ceil(cells / rows));
  const arrow = Math.min(5, Math.round(pitch * 0.2));
  const place = (index) => ({ x: (index % columns) * cell, y: Math.floor(index / columns) * pitch + arrow });
  const height = Math.ceil(cells / columns) * pitch;
  return { columns, cell, pitch, arrow, place, height, bar: pitch - 2 * arrow - (pitch > 12 ? 2 : 0) };
}

/** [first cell, length] of each stretch of one row in which `keyOf(cell)` does not change. */
function stretches({ cells }, { columns }, keyOf) {
  const found = [];
  cells.forEach((cell, index) => {
    if (index % columns && keyOf(cell) === keyOf(cells[index - 1])) found.at(-1)[1] += 1;
    else found.push([index, 1]);
  });
  return found;
}

function box(grid, first, length) {
  const { x, y } = grid.place(first);
  return { x, y, width: length * grid.cell - Math.min(1.5, grid.cell / 5), height: grid.bar };
}

function boxPath({ x, y, width, height }) {
  return `M${x} ${y}h${width}v${height}h${-width}z`;
}

/** bf16 is solid and the rest is hollow, so that they differ by more than colour. */
function runs(map, grid) {
  const isRoomy = grid.cell >= 40;
  const precisionOf = (cell) => map.regions[cell[2]][0];
  return stretches(map, grid, isRoomy ? (cell) => cell[0] : precisionOf).map(([first, length]) => {
    const shape = box(grid, first, length);
    const precision = precisionOf(map.cells[first]);
    const names = length === 1 ? [map.cells[first][1]] : [];
    const short = precision.replace("bfloat", "bf").replace("float", "f");
    const label = [...names, short].find((text) => text.length * LETTER_WIDTH + 4 < shape.width);
    const centre = { x: shape.x + shape.width / 2, y: shape.y + shape.height / 2 + 3.5 };
    return svg(
      "g.px-map-run",
      { "data-precision": precision },
      svg("rect", { ...shape, rx: Math.min(3, grid.bar / 4) }),
      label && grid.bar >= 12 ? svg("text", centre, label) : null,
    );
  });
}

/** A quantize points down at the op after it, and a dequantize up at the op before it. */
function arrowOf([, kind, before], { cells }, grid) {
  const isDown = kind === "quantize";
  const index = Math.max(0, Math.min(cells.length - 1, isDown ? before : before - 1));
  const { x, y } = grid.place(index);
  const [half, size] = [Math.min(grid.arrow * 0.7, grid.cell / 2), grid.arrow - 0.5];
  const tip = isDown ? `${x + half} ${y}` : `${x + grid.cell - half - 1} ${y + grid.bar}`;
  return { index, d: `M${tip}l${-half} ${isDown ? -size : size}h${2 * half}z` };
}

function arrows(map, grid) {
  if (!map.cells.length) return null;
  return svg("path.px-map-arrows", { d: map.conversions.map((each) => arrowOf(each, map, grid).d).join("") });
}

function outline(map, grid, isWanted) {
  return stretches(map, grid, isWanted)
    .filter(([first]) => isWanted(map.cells[first]))
    .map(([first, length]) => boxPath(box(grid, first, length)))
    .join("");
}

function pickedPath(map, grid, op) {
  const index = map.cells.findIndex(([id]) => id === op);
  if (index >= 0) return boxPath(box(grid, index, 1));
  const conversion = map.conversions.find(([id]) => id === op);
  return conversion ? arrowOf(conversion, map, grid).d : "";
}

function targetOf(event, map, grid) {
  if (event.type === "pointerleave") return null;
  const { left, top } = event.currentTarget.getBoundingClientRect();
  const [column, y] = [Math.floor((event.clientX - left) / grid.cell), event.clientY - top];
  const index = Math.floor(y / grid.pitch) * grid.columns + column;
  if (column >= grid.columns || !map.cells[index]) return null;
  const depth = (y % grid.pitch) - grid.arrow;
  const edge = depth < 0 ? "quantize" : depth > grid.bar ? "dequantize" : null;
  const conversion = map.conversions.find((each) => each[1] === edge && arrowOf(each, map, grid).index === index);
  if (conversion) return { op: conversion[0], kind: edge };
  const [op, kind, region] = map.cells[index];
  return { op, kind, region };
}

function describe({ op, kind, region }, map) {
  const label = h("b", {}, `${kind} #${op}`);
  if (region === undefined) return [`${ARROWS[kind]} `, label];
  const [precision, ops, layer] = map.regions[region];
  const noun = precision === "bfloat16" ? "region" : "island";
  return [label, ` · ${precision} ${noun} of ${count(ops, "op")}`, layer && ` in ${shortLayer(layer)}`];
}

function legend({ ops, conversions }) {
  const key = (precision) => h("span.px-map-key", {}, h("i", { "data-precision": precision }), precision);
  const marks = Object.entries(ARROWS).map(([kind, arrow]) => h("span.px-map-key", {}, `${arrow} ${kind}`));
  return [Object.keys(ops).sort().map(key), conversions.length > 0 && marks, "in program order"];
}

function summarise({ ops, multiplyAdds, conversions, bytes, regions }) {
  const stat = (figure, ...rest) => h("span.px-stat", {}, h("b", {}, figure), rest);
  const work = sum(multiplyAdds);
  const islands = regions.filter(([precision]) => precision === "float32").length;
  const measured = "On the first sample";
  return [
    stat(`${count(ops.bfloat16 ?? 0)} of ${count(sum(ops))}`, " ops in bf16"),
    work > 0 && h("span", { title: measured }, stat(percent((multiplyAdds.bfloat16 ?? 0) / work), ` of ${scaled(work)} multiply-adds`)),
    ops.bfloat16 > 0 && stat(count(islands), islands === 1 ? " float32 island" : " float32 islands"),
    stat(count(conversions.length), conversions.length === 1 ? " conversion" : " conversions"),
    bytes > 0 && h("span", { title: measured }, stat(scaled(bytes, "B"), " converted")),
  ];
}
