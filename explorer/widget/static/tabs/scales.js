// The quantisation scales recorded so far.
import { count, figure, shortLayer } from "../format.js";
import { createTable, rowsAt } from "../table.js";

const COLUMNS = [
  { key: "tensor", title: "Tensor" },
  { key: "layer", title: "Layer", optional: true, show: (row) => shortLayer(row.layer) },
  { key: "consumer", title: "Consumer" },
  { key: "operand", title: "Operand", numeric: true, width: "80px" },
  { key: "kind", title: "Kind", width: "90px" },
  { key: "bits", title: "Bits", numeric: true, width: "56px" },
  { key: "scale", title: "Scale", numeric: true, width: "150px", show: showScale },
  { key: "channels", title: "Channels", numeric: true, width: "86px" },
  { key: "step", title: "Step", numeric: true, width: "64px" },
  { key: "note", title: "Note", width: "120px", optional: true },
];

export function create(app) {
  let all = null;
  const onPick = (row) => {
    app.go(row.step);
    app.select(row.consumer_id);
  };
  const table = createTable({ columns: COLUMNS, noun: "scale", onPick });

  async function update() {
    all ??= (await app.request("scales")).rows;
    const rows = rowsAt(all, app.position());
    const later = all.length - rows.length;
    table.show({
      rows,
      summary: later > 0 && `${count(later)} more come in later steps`,
      empty: later ? "No scale has been recorded yet." : "These passes record no scales for this model.",
      isCurrent: (row) => row.step === app.state.step,
    });
  }
  return { element: table.element, update };
}

function showScale({ smallest, scale }) {
  return smallest === scale ? figure(scale, 4) : `${figure(smallest)} to ${figure(scale)}`;
}
