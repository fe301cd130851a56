// The matches that are available before or after the step on show, to apply in any order.
import { h } from "../dom.js";
import { count, shortPassName } from "../format.js";
import { createRunner } from "../jobs.js";
import { createSegments, sideLabel } from "../segments.js";
import { createTable } from "../table.js";
import { showTrace } from "../what_if.js";

export function createMatches(app, spotlight, { isUnfinished }) {
  const runner = createRunner(app);
  // After a match by hand, the next is chosen from what that one left.
  let isAfter = isUnfinished;
  let listed = { position: null, rows: [] };
  let wanted = null;

  async function propose(job, parameters) {
    const result = await runner.run(job, parameters);
    if (!result) return;
    app.memory.whyNotStep = result.step;
    showTrace(app, { whatIf: true });
  }

  const apply = ({ index }) => action("Apply", () => propose("apply_match", { position: listed.position, index }));
  const columns = [
    { key: "op", title: "Op", width: 150 },
    { key: "rule", title: "Rule", width: 160, spare: 1, show: (row) => h("code", { title: row.pass }, row.rule) },
    { key: "summary", title: "Would do", width: 220, grows: true, wraps: true, show: (row) => [row.isNext && h("span.px-chip", { title: "The step that this trace takes" }, "next"), row.summary] },
    !app.offline && { key: "action", title: "", width: 80, show: apply },
  ].filter(Boolean);
  const table = createTable({ columns, noun: "row", onPick: pick });

  function pick(picked) {
    const moment = listed.position ? `after step ${count(listed.position - 1)}` : "in the original model";
    const summary = listed.isStandIn && `This file lists them only between passes: ${moment}.`;
    const empty = "No rule matches anywhere in this graph.";
    table.show({ rows: listed.rows, empty, summary, isCurrent: (row) => row === picked });
    if (!picked) return spotlight.clear("");
    const text = [h("span.px-quiet", {}, `${shortPassName(picked.pass)}: `), picked.summary];
    return spotlight.show({ at: listed.position, ops: picked.ops }, text);
  }

  const sides = createSegments(["before", "after"], (side) => {
    isAfter = side === "after";
    update().catch(app.fail);
  });

  async function update(isOpening) {
    sides.show(isAfter ? "after" : "before", (side) => sideLabel(side, app.state.step));
    const position = isAfter ? app.position() : app.state.step;
    if (position === wanted && !isOpening) return;
    wanted = position;
    const { rows, storedAt } = await app.request("matches", { position });
    if (position !== wanted || !table.element.isConnected) return;
    listed = { position: storedAt ?? position, isStandIn: storedAt != null, rows: rows.map((row, index) => ({ ...row, index })) };
    table.element.dataset.position = listed.position;
    pick(listed.rows.find((row) => row.isNext) ?? listed.rows[0]);
  }

  const extras = [
    runner.element,
    isUnfinished && action("Let the passes finish", () => propose("finish_passes")),
    app.overview.steps > 0 && sides.element,
  ];
  return { element: table.element, extras, update };
}

function action(label, onclick) {
  return h("button.px-button.px-needs-kernel", { type: "button", onclick }, label);
}
