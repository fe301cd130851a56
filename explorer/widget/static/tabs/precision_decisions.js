// The two views that follow the step: the map, over a table of decisions or of conversions.
import { fill, h, link } from "../dom.js";
import { count } from "../format.js";
import { createRunner } from "../jobs.js";
import { createTable, rowsAt, visit } from "../table.js";
import { oneAtATime } from "../transport.js";
import { createMap } from "./precision_map.js";
import { LAYER_COLUMN, chip, scaled } from "./precision_parts.js";

// The map waits for a pause in the stepping, which it would otherwise slow.
const SETTLE_MS = 120;

export const OP_COLUMNS = [
  { key: "op", title: "Op", width: 160 },
  { ...LAYER_COLUMN, width: 170, grows: true, spare: 4 },
  { key: "precision", title: "Precision", width: 84, terms: ["float32", "float16", "bfloat16", "int8"], show: (row) => chip(row.precision) },
];

const DECISION_COLUMNS = [
  ...OP_COLUMNS,
  { key: "cause", title: "Cause", width: 116, terms: [], spare: 1 },
  { key: "reason", title: "Reason", width: 240, grows: true, wraps: true },
  { key: "step", title: "Step", numeric: true, width: 62 },
];

const CONVERSION_COLUMNS = [
  { key: "op", title: "Conversion", width: 150, show: (row) => `${row.kind === "quantize" ? "▼" : "▲"} ${row.op}` },
  { key: "source", title: "From", width: 120, grows: true, spare: 2 },
  { key: "to", title: "To", width: 120, grows: true, spare: 1 },
  { key: "bytes", title: "Bytes", numeric: true, width: 70, spare: 3, show: (row) => (row.bytes === null ? "" : scaled(row.bytes, "B")) },
  { key: "reason", title: "Why it is there", width: 210, grows: true, wraps: true },
  { key: "made_at", title: "Step", numeric: true, width: 62 },
];

export function createDecisions(app, tab) {
  const table = createTable({ columns: DECISION_COLUMNS, noun: "compute op", onPick: (row) => visit(app, row.op_id, row.step) });
  const map = followMap(app, tab);
  function update() {
    const rows = rowsAt(tab.state.placements, app.position());
    table.show({
      rows,
      summary: totals(rows),
      empty: "This graph has no compute ops.",
      isCurrent: (row) => row.step === app.state.step,
    });
    map.update();
  }
  return { element: h(".px-precision-stack", {}, map.element, table.element), update };
}

export function createConversions(app, tab) {
  const table = createTable({ columns: CONVERSION_COLUMNS, noun: "conversion", onPick: (row) => visit(app, row.op_id, row.made_at) });
  const map = followMap(app, tab, async (position) => {
    const rows = await fetchConversions(app, tab, position);
    table.show({
      rows: rows.map((row) => ({ ...row, to: row.users.join(", ") })),
      empty: "There is no quantize or dequantize at this step.",
      isCurrent: (row) => row.made_at === app.state.step,
    });
  });
  return { element: h(".px-precision-stack", {}, map.element, table.element), update: map.update };
}

export async function fetchConversions(app, tab, position) {
  if (tab.state.conversions?.position === position) return tab.state.conversions.rows;
  const { rows } = await app.request("conversions", { position });
  tab.set({ conversions: { position, rows } });
  return rows;
}

function followMap(app, tab, alsoShow) {
  const map = createMap(app, { onPick: (picked) => tab.set({ picked }) });
  const runner = createRunner(app, { cancellable: false });
  const moment = h(".px-quiet.px-stored-at");
  const element = h(".px-map-frame", {}, runner.element, map.element, moment);
  let [counting, timer] = [null, null];
  const refresh = oneAtATime(async () => {
    if (!(await (counting ??= runner.run("workload")))) return;
    const position = app.position();
    const [outline] = await Promise.all([app.request("precision_map", { position }), alsoShow?.(position)]);
    map.show(outline);
    fill(moment, "storedAt" in outline && storedMoment(app, outline.storedAt));
    element.dataset.position = position;
    element.setAttribute("aria-busy", position !== app.position());
  }, app.fail);
  tab.watch(["picked"], ({ picked }) => map.pick(picked));

  function update() {
    clearTimeout(timer);
    const isStale = element.dataset.position !== String(app.position());
    element.setAttribute("aria-busy", isStale);
    timer = setTimeout(refresh, counting ? SETTLE_MS : 0);
  }
  return { element, update };
}

/** An export of a long trace holds the map and the conversions for some steps only. */
function storedMoment(app, position) {
  const moment = position ? link(`step ${count(position - 1)}`, () => app.go(position - 1)) : "the original model";
  return ["The map and the conversions are those of ", moment, ". This step's need the live widget."];
}

function totals(rows) {
  const counts = new Map();
  for (const { precision } of rows) counts.set(precision, (counts.get(precision) ?? 0) + 1);
  return [...counts].sort().map(([precision, n]) => chip(precision, `${count(n)} ${precision}`));
}
