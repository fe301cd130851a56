// The picked op: its decision, history and price, and the ways to pin it.
import { facts, fill, h, link } from "../dom.js";
import { count, decibels } from "../format.js";
import { rowsAt } from "../table.js";
import { oneAtATime } from "../transport.js";
import { fetchConversions } from "./precision_decisions.js";
import { action, chip, scaled, sentence } from "./precision_parts.js";

export function createInspector(app, tab) {
  const element = h("aside.px-inspector");
  const histories = new Map();

  const update = oneAtATime(async () => {
    const { picked, placements, view } = tab.state;
    if (!placements || element.hidden) return;
    const position = view === "Price" ? app.overview.steps : app.position();
    const rows = rowsAt(placements, position);
    const row = rows.find((each) => each.op_id === picked);
    if (row) {
      if (!histories.has(picked)) histories.set(picked, (await app.request("precision_history", { op: picked })).entries);
      fill(element, describeOp(app, tab, row, histories.get(picked)), pinControls(app, tab, row));
    } else {
      const isOther = picked !== null && !placements.some((each) => each.op_id === picked);
      const conversions = isOther ? await fetchConversions(app, tab, position) : [];
      const conversion = conversions.find((each) => each.op_id === picked);
      fill(element, conversion ? describeConversion(app, conversion) : describeCauses(rows));
    }
  }, app.fail);
  tab.watch(["picked", "prices", "pinned"], update);
  return { element, update };
}

function heading(tab, label, badge) {
  const close = h("button.px-quiet", { type: "button", "aria-label": "Close", onclick: () => tab.set({ picked: null }) }, "✕");
  return h(".px-inspector-title", {}, h("b", {}, label), badge, close);
}

function describeOp(app, tab, { op, op_id: id, precision, reason, layer }, entries) {
  const price = tab.state.prices?.rows.find((row) => row.op_id === id);
  return [
    heading(tab, op, chip(precision)),
    layer && h(".px-quiet.px-inspector-layer", { title: layer }, h("bdi", {}, layer)),
    h("p", {}, sentence(reason)),
    price?.rank != null && h("p", {}, describePrice(price)),
    entries.length > 0 && [h(".px-label", {}, "History"), h(".px-history", {}, entries.map((entry) => historyLine(app, entry)))],
  ];
}

function describePrice({ rank, own_sqnr_db: own, accumulated_sqnr_db: accumulated, output_sqnr_db: alone }) {
  const measured = [own != null && `own SQNR ${decibels(own)}`, accumulated != null && `accumulated ${decibels(accumulated)}`];
  const effect = alone != null && ` With only this op in bf16, the outputs have ${decibels(alone)}.`;
  return [h("b", {}, `Rank ${count(rank)}: `), `${measured.filter(Boolean).join(", ")}.`, effect];
}

function historyLine(app, { text, step, last_step: last, flips }) {
  const to = (index) => link(count(index), () => app.go(index));
  const when = step === null ? "–" : [to(step), last !== null && last !== step && ["–", to(last)]];
  const tone = step > app.state.step && step !== null ? ".px-quiet" : "";
  return [h("span", {}, when), h(`span${tone}`, {}, flips ? "⇄ " : "", text)];
}

function describeConversion(app, { op, source, users, bytes, reason, made_at: step }) {
  const pairs = [
    ["from", source],
    ["to", users.join(", ")],
    bytes !== null && ["size", scaled(bytes, "B")],
    step !== null && ["made at", link(`step ${count(step)}`, () => app.go(step))],
  ];
  return [h(".px-inspector-title", {}, h("b", {}, op)), h("p", {}, sentence(reason)), facts(pairs.filter(Boolean))];
}

function describeCauses(rows) {
  const causes = new Map();
  for (const { cause } of rows) causes.set(cause, (causes.get(cause) ?? 0) + 1);
  const line = ([cause, n]) => {
    const bar = h("i", { "data-precision": cause === "placed" ? "bfloat16" : "float32" });
    bar.style.width = `${(n / rows.length) * 100}%`;
    return [h("span", {}, cause), h("span", {}, bar), h("b", {}, count(n))];
  };
  return [
    h(".px-label", {}, "Ops by cause"),
    h(".px-causes", {}, [...causes].sort((a, b) => b[1] - a[1]).map(line)),
    h("p.px-quiet", {}, "Click an op for its history", h("span.px-needs-kernel", {}, ", or to pin it to float32"), "."),
  ];
}

/** The squash pass renames a conv2d after it has been placed. */
function typeOf(label) {
  return label.replace(/ #\d+$/, "").replace(/^fused_conv2d$/, "conv2d");
}

/** Pins are offered where they would change the result, and where they can be taken back. */
function pinControls(app, tab, { op, op_id: id, layer }) {
  const result = rowsAt(tab.state.placements, app.overview.steps);
  const { pins, givenOps } = tab.state.pinned;
  if (givenOps.includes(id)) return h("p.px-quiet.px-needs-kernel", {}, "This pin was given in Python. To free the op, use ", h("code", {}, "trace.unpin"), ".");
  const movable = result.filter((row) => row.precision === "bfloat16" || (row.cause === "pinned" && !givenOps.includes(row.op_id)));
  const kind = typeOf(op);
  const toggle = (label, pin, matches) => {
    const [isPinned, n] = [pins.includes(pin), movable.filter(matches).length];
    if (!n && !isPinned) return null;
    const element = action(`${isPinned ? "✓ " : ""}${label}`, () => tab.pins.toggle(pin), `${pin}: ${count(n, "op")}`);
    element.setAttribute("aria-pressed", isPinned);
    return element;
  };
  const buttons = [
    toggle("This op", pins.find((pin) => pin.endsWith(`#${id}`)) ?? `${kind} #${id}`, (row) => row.op_id === id),
    toggle(`Every ${kind}`, kind, (row) => typeOf(row.op) === kind),
    layer && toggle("Its layer", layer, (row) => `${row.layer}/`.startsWith(`${layer}/`)),
  ].filter(Boolean);
  return buttons.length > 0 && h(".px-pin-controls.px-needs-kernel", {}, h(".px-label", {}, "Pin to float32"), h(".px-buttons", {}, buttons));
}
