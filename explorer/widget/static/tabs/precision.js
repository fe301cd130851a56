// The precision of each compute op, and the reason for it.
import { h } from "../dom.js";
import { count, shortLayer } from "../format.js";
import { createTable, rowsAt } from "../table.js";

const COLUMNS = [
  { key: "op", title: "Op", width: "190px" },
  { key: "layer", title: "Layer", width: "26%", optional: true, show: (row) => shortLayer(row.layer) },
  { key: "precision", title: "Precision", width: "100px", show: (row) => chip(row.precision) },
  { key: "reason", title: "Reason" },
  { key: "step", title: "Step", numeric: true, width: "70px" },
];

export function create(app) {
  let all = null;
  const onPick = (row) => {
    if (row.step !== null) app.go(row.step);
    app.select(row.op_id);
  };
  const table = createTable({ columns: COLUMNS, noun: "compute op", onPick });

  async function update() {
    all ??= (await app.request("placements")).rows;
    const rows = rowsAt(all, app.position());
    table.show({
      rows,
      summary: totals(rows),
      empty: "This graph has no compute ops.",
      isCurrent: (row) => row.step === app.state.step,
    });
  }
  return { element: table.element, update };
}

function chip(precision, text = precision) {
  return h("span.px-chip", { "data-precision": precision }, text);
}

function totals(rows) {
  const counts = new Map();
  for (const { precision } of rows) counts.set(precision, (counts.get(precision) ?? 0) + 1);
  return [...counts].sort().map(([precision, n]) => chip(precision, `${count(n)} ${precision}`));
}
