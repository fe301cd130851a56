// Every quantisation scale, the worst first. The table shows at once, and its figures follow.
import { fill, h } from "../dom.js";
import { count, decibels, figure, percent, shortLayer } from "../format.js";
import { createRunner } from "../jobs.js";
import { createTable, rowsAt, visit } from "../table.js";
import { createMend } from "./scale_mend.js";
import { scaleView, showScale } from "./scale_view.js";

const known = (key, show) => (row) => (row[key] == null ? "" : show(row[key], row));
const number = (key, title, width, show = String, spare = 0) => ({ key, title, width, spare, numeric: true, show: known(key, show) });

const COLUMNS = [
  number("rank", "Rank", 62),
  { key: "name", title: "Tensor", width: 160, grows: true, show: showName },
  number("sqnr_db", "SQNR", 68, decibels),
  number("clipped", "Clipped", 72, showShare),
  { key: "flagged", title: "Flags", width: 132, optional: true, show: showFlags },
  { key: "consumer", title: "Consumer", width: 140, grows: true, spare: 2 },
  number("operand", "Operand", 70, String, 7),
  { key: "kind", title: "Kind", width: 78, terms: ["weight", "activation", "observer"], spare: 3 },
  number("bits", "Bits", 44, String, 5),
  number("scale", "Scale", 112, (_, row) => showScale(row), 1),
  number("step_size", "Step size", 76, (size) => figure(size), 6),
  number("seen_max", "Range seen", 120, (max, row) => `${figure(row.seen_min)} to ${figure(max)}`, 4),
  { key: "layer", title: "Layer", width: 150, grows: true, optional: true, spare: 8, show: (row) => shortLayer(row.layer) },
  number("step", "Step", 62),
];

export function create(app) {
  let all = null;
  let isMeasured = false;
  let chosen = null;
  const plots = new Map();
  const table = createTable({ columns: COLUMNS, noun: "scale", onPick: (row) => pick(row).catch(app.fail) });
  const view = h(".px-scale-view", { hidden: "" });
  const runner = createRunner(app, { cancellable: false });
  const mend = createMend(app);
  const element = h(".px-scales", {}, runner.element, table.element, view, mend.element);
  let measuring = null;

  async function measure() {
    const answer = await runner.run("scale_figures");
    if (!answer) return;
    [all, isMeasured] = [answer.rows, true];
    draw();
  }

  async function pick(row) {
    choose(row.id);
    // The step that deletes a scale's ops leaves only their consumer to select.
    if (row.deletedBy !== null) visit(app, row.consumer_id, row.deletedBy);
    // An export draws an op in another tab, which would hide the plots.
    else if (app.offline) app.select(row.op);
    else visit(app, row.op, null);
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
    mend.show(row);
    element.dataset.measured = isMeasured;
  }

  async function update() {
    all ??= (await app.request("scales")).rows;
    draw();
    measuring ??= measure().catch(app.fail);
  }
  return { element, update };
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
