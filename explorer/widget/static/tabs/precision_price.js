// What bf16 costs: in the outputs, along the model, and op by op.
import { fill, h, svg } from "../dom.js";
import { count, decibels, figure } from "../format.js";
import { createRunner } from "../jobs.js";
import { plot } from "../plot.js";
import { createTable, rowsAt, visit } from "../table.js";
import { OP_COLUMNS } from "./precision_decisions.js";
import { DRIFT_FIGURES, onWidth } from "./precision_parts.js";

const DECADES = 6;
const LABELLED_RANKS = 3;
const BADGE_PITCH = 16;

const measure = (key, title, width, show, spare = 0) => ({ key, title, width, spare, numeric: true, show: (row) => (row[key] == null ? "" : show(row[key])) });
const error = (value) => (Number(value) ? Number(value).toExponential(1).replace("Infinity", "∞") : figure(value));
const COLUMNS = [
  measure("rank", "Rank", 62, count),
  ...OP_COLUMNS,
  measure("own_error", "Own error", 80, error, 2),
  measure("own_sqnr_db", "Own SQNR", 86, decibels),
  measure("accumulated_error", "Accumulated error", 130, error, 3),
  measure("accumulated_sqnr_db", "Accumulated SQNR", 136, decibels, 1),
  measure("output_sqnr_db", "Outputs, alone", 118, decibels),
];

export function createPrice(app, tab) {
  const pick = (row) => tab.set({ picked: row.op_id });
  function open(row) {
    const decision = rowsAt(tab.state.placements, app.overview.steps).find((each) => each.op_id === row.op_id);
    pick(row);
    visit(app, row.op_id, decision?.step);
  }
  const table = createTable({ columns: COLUMNS, noun: "op", onPick: open });
  const runner = createRunner(app, { cancellable: false });
  const [outputs, chart] = [h(".px-outputs"), h(".px-price-plot")];
  let width = 0;

  function show() {
    const { prices, picked } = tab.state;
    table.element.hidden = !prices;
    if (!prices) return;
    fill(outputs, describeOutputs(prices.accuracy));
    if (!prices.rows.some((row) => row.rank)) fill(chart, h(".px-empty", {}, "No op ran in bf16, so none has a price."));
    else if (width) fill(chart, plotErrors(prices.rows, picked, width, pick));
    table.show({
      rows: prices.rows.toSorted((a, b) => (a.rank ?? Infinity) - (b.rank ?? Infinity) || 0),
      empty: "The result has no op with a price.",
      isCurrent: (row) => row.op_id === picked,
    });
  }
  tab.watch(["prices", "picked"], show);
  onWidth(app, chart, (next) => {
    width = next;
    show();
  });
  runner.run("prices").then((prices) => tab.set({ prices }));
  return { element: h(".px-precision-stack", {}, h("div", {}, runner.element, outputs, chart), table.element) };
}

function describeOutputs({ overall, worst, worstSample, samples }) {
  const line = (heading, drift) => [
    h("span.px-label", {}, heading),
    h("span", {}, DRIFT_FIGURES.filter(({ key }) => drift[key] != null).map(({ title, key, show }) => h("span.px-stat", {}, `${title} `, h("b", {}, show(drift[key])))), drift.note),
  ];
  if (samples === 1) return line("Outputs, one sample", overall);
  return [line(`Outputs, ${count(samples)} samples`, overall), line(`The worst, sample ${worstSample}`, worst)];
}

function plotErrors(rows, picked, width, onPick) {
  const errors = rows.flatMap((row) => [row.own_error, row.accumulated_error]).filter((e) => Number.isFinite(e) && e > 0);
  if (!errors.length) return null;
  const top = Math.ceil(Math.log10(errors.reduce((a, b) => Math.max(a, b))));
  const least = Math.floor(Math.log10(errors.reduce((a, b) => Math.min(a, b))));
  const bottom = Math.min(top - 1, Math.max(least, top - DECADES));
  const ticks = Array.from({ length: top - bottom + 1 }, (_, i) => top - i).filter((_, i) => top - bottom < 5 || i % 2 === 0);
  const y = { from: bottom, to: top, ticks, show: (power) => `1e${power}` };
  // An error that is not finite is off the top of the scale.
  const level = (value) => (Number.isFinite(value) ? Math.max(bottom, Math.log10(value)) : top);

  let toColumn;
  const marks = (toX, toY) => {
    toColumn = (x) => Math.round(((x - toX(0)) / (toX(rows.length) - toX(0))) * rows.length);
    const stem = (row, i) => (row.own_error ? `M${toX(i)} ${toY(bottom)}V${toY(level(row.own_error))}` : "");
    const thickness = Math.max(0.8, Math.min(14, ((toX(rows.length) - toX(0)) / rows.length) * 0.7));
    const stems = (name, wanted, thinnest = 0) =>
      svg(`path.${name}`, { d: rows.map((row, i) => (wanted(row) ? stem(row, i) : "")).join(""), "stroke-width": Math.max(thinnest, thickness) });
    const points = rows.flatMap((row, i) => (row.accumulated_error == null ? [] : `${toX(i)},${toY(level(row.accumulated_error))}`));
    const isTop = (row) => row.rank != null && row.rank <= LABELLED_RANKS;
    const tips = rows.flatMap((row, i) => (isTop(row) ? { row, x: toX(i), y: toY(level(row.own_error ?? 0)) } : []));
    const chosen = rows.findIndex((row) => row.op_id === picked);
    return [
      stems("px-price-stems", () => true),
      stems("px-price-stems.px-marked", isTop, 2),
      svg("polyline.px-plot-line", { points: points.join(" ") }),
      chosen >= 0 && svg("path.px-plot-limit", { d: `M${toX(chosen)} ${toY(bottom)}V${toY(top)}` }),
      rankBadges(tips, toY(top), onPick),
    ];
  };
  const x = { from: -0.5, to: rows.length - 0.5, show: (index) => (Number.isInteger(index) ? count(index) : "") };
  const element = plot({ title: "Error along the model, op by op", legend: "▮ own   ━ accumulated   ① rank", x, y, marks, width, height: 126 });
  element.querySelector("svg").addEventListener("click", (event) => {
    const row = rows[toColumn(event.clientX - event.currentTarget.getBoundingClientRect().left)];
    if (row) onPick(row);
  });
  return element;
}

/** Badges stand in a row at the top, pushed apart, each with a line to its bar. */
function rankBadges(bars, top, onPick) {
  let x = -Infinity;
  return bars.map((bar) => {
    x = Math.max(bar.x, x + BADGE_PITCH);
    const onclick = (event) => {
      event.stopPropagation();
      onPick(bar.row);
    };
    return svg(
      "g.px-rank",
      { onclick },
      svg("title", {}, bar.row.op),
      svg("path", { d: `M${x} ${top}L${bar.x} ${Math.min(bar.y, top + BADGE_PITCH)}V${bar.y}` }),
      svg("circle", { cx: x, cy: top - 5, r: 7 }),
      svg("text", { x, y: top - 1.5 }, String(bar.row.rank)),
    );
  });
}
