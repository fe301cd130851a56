// Every quantisation scale, the worst first. The table shows at once, and its figures follow.
import { fill, h } from "../dom.js";
import { count, decibels, figure, percent, shortLayer } from "../format.js";
import { createRunner } from "../jobs.js";
import { createTable, rowsAt } from "../table.js";
import { scaleView, showScale } from "./scale_view.js";

const known = (key, show) => (row) => (row[key] == null ? "" : show(row[key], row));
const number = (key, title, width, show = String) => ({ key, title, width, numeric: true, show: known(key, show) });

const COLUMNS = [
  number("rank", "Rank", "58px"),
  { key: "name", title: "Tensor", show: showName },
  number("sqnr_db", "SQNR", "68px", decibels),
  number("clipped", "Clipped", "72px", showShare),
  { key: "flagged", title: "Flags", width: "132px", optional: true, show: showFlags },
  { key: "consumer", title: "Consumer", width: "13%" },
  number("operand", "Operand", "66px"),
  { key: "kind", title: "Kind", width: "78px" },
  number("bits", "Bits", "40px"),
  number("scale", "Scale", "112px", (_, row) => showScale(row)),
  number("step_size", "Step size", "74px", (size) => figure(size)),
  number("seen_max", "Range seen", "108px", (max, row) => `${figure(row.seen_min)} to ${figure(max)}`),
  { key: "layer", title: "Layer", optional: true, show: (row) => shortLayer(row.layer) },
  number("step", "Step", "58px"),
];

export function create(app) {
  let all = null;
  let isMeasured = false;
  let chosen = null;
  const plots = new Map();
  const table = createTable({ columns: COLUMNS, noun: "scale", onPick: (row) => pick(row).catch(app.fail) });
  const view = h(".px-scale-view", { hidden: "" });
  const runner = createRunner(app, { cancellable: false });
  const element = h(".px-scales", {}, runner.element, table.element, view);
  let measuring = null;

  async function measure() {
    const answer = await runner.run("scale_figures");
    if (!answer) return;
    [all, isMeasured] = [answer.rows, true];
    draw();
  }

  async function pick(row) {
    choose(row.id);
    find(app, row);
    await measuring;
    if (!plots.has(row.id)) plots.set(row.id, await app.request("scale_plot", { scale: row.id }));
    draw();
  }

  function choose(id) {
    chosen = id;
    draw();
  }

  function draw() {
    const rows = ranked(rowsAt(all, app.position()));
    const row = rows.find(({ id }) => id === chosen);
    table.show({
      rows,
      summary: summary(rows, isMeasured),
      empty: all.length ? "There are no scales at this step." : "This model has no scales: it is not quantised.",
      isCurrent: (each) => (row ? each === row : each.step === app.state.step),
    });
    view.hidden = !row;
    fill(view, row && scaleView(row, plots.get(chosen), () => choose(null)));
    element.dataset.measured = isMeasured;
  }

  async function update() {
    all ??= (await app.request("scales")).rows;
    draw();
    measuring ??= measure().catch(app.fail);
  }
  return { element, update };
}

/** Goes to the step that deletes the scale's ops, or else draws them where they stand. */
function find(app, row) {
  if (row.deletedBy !== null) app.go(row.deletedBy);
  else if (row.op !== null) app.set({ expanded: [row.op] });
  app.select(row.deletedBy === null ? row.op : row.consumer_id);
}

/** Ranks come counted over all the steps' rows, so they are counted again among these. */
function ranked(rows) {
  const sorted = [...rows].sort((a, b) => a.rank - b.rank || 0);
  return sorted.map((row, index) => ({
    ...row,
    rank: row.rank && index + 1,
    name: [sourceName(row), row.tensor].join(" ").trim(),
    kind: row.observer ? "observer" : row.kind,
    flagged: row.flags.join(", "),
  }));
}

/** A PIR value has only a number, but its scale is named after the tensor that it was. */
function sourceName({ tensor, parameter }) {
  return tensor.startsWith("%") ? parameter.replace(/[@.]scale$/, "") : "";
}

function summary(rows, isMeasured) {
  if (!rows.length || !isMeasured) return null;
  const total = (test) => rows.filter(test).length;
  const [flagged, observers] = [total((row) => row.flagged), total((row) => row.observer)];
  const parts = [
    `${count(total((row) => row.step != null))} deleted so far`,
    observers && `${count(observers)} only ${observers === 1 ? "observes" : "observe"}`,
    !flagged && "none flagged",
  ];
  return [parts.filter(Boolean).join(" · "), flagged > 0 && flag(`${count(flagged)} flagged`)];
}

function showName(row) {
  const source = sourceName(row);
  return source ? [source, " ", h("span.px-quiet", {}, row.tensor)] : row.tensor;
}

function showShare(share) {
  return share > 0 && share < 1e-4 ? "<0.01%" : percent(Number(share.toFixed(4)));
}

function showFlags(row) {
  return row.flags.map((name) => flag(name, row.note));
}

function flag(text, title) {
  return h("span.px-chip.px-flag", { title }, text);
}
