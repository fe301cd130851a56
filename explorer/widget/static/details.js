// The panel for the selected op. It follows that op from step to step.
import { button, facts, fill, h, link } from "./dom.js";
import { count, decibels, figure, percent, shortPassName } from "./format.js";
import { createRunner } from "./jobs.js";
import { showTensor } from "./tensor_links.js";
import { oneAtATime } from "./transport.js";

// Statistics may run the model, so they wait until the user has stopped stepping.
const STATISTICS_DELAY_MS = 200;
const MEASURED_RESULTS = 4;
const MAX_LINKS = 24;

/** A tab may have a panel of its own, which shows the selections that carry its `place`. */
export function createDetails(app, place) {
  const panel = h("aside.px-details", { hidden: "" });
  const isHere = () => Boolean(app.state.selected) && app.state.selected.place === place;
  const runner = createRunner(app, { cancellable: false });
  let timer;
  const refresh = oneAtATime(async () => {
    const { selected, step } = app.state;
    clearTimeout(timer);
    runner.cancel();
    // A tab pans to the selected op at once, so it must know what room is left.
    if (place) panel.hidden = !isHere();
    if (isHere()) {
      const position = selected.side === "before" ? step : app.position();
      const op = await app.request("op", { op: selected.op, position });
      if ("storedAt" in op) op.position = withinLife(op.events, position);
      op.users = await app.request("users", { op: selected.op, position: op.position });
      if (op.inputs.some(({ producer }) => producer === null)) {
        op.loopVariables = (await app.request("loop_variables", { position: op.position })).variables;
      }
      const slots = op.outputs.slice(0, MEASURED_RESULTS).map(() => h(".px-statistics.px-needs-kernel", {}, "…"));
      fill(panel, describe(app, op, slots));
      panel.dataset.op = selected.op;
      if (!app.offline) timer = setTimeout(() => measure(runner, op, slots).catch(app.fail), STATISTICS_DELAY_MS);
    }
    const opens = panel.hidden && isHere();
    panel.hidden = !isHere();
    if (opens && isBelowClick(panel)) panel.scrollIntoView({ block: "nearest" });
  }, app.fail);
  app.watch(["selected", "step"], refresh);
  return panel;
}

/** In a narrow window the panel opens under the drawings, where it may be out of sight. */
function isBelowClick(panel) {
  const stage = panel.parentElement;
  return stage.matches(":hover") && getComputedStyle(stage).flexDirection === "column";
}

/** An export holds an op once for all the positions at which it is the same. */
function withinLife(events, position) {
  const last = events.at(-1);
  const born = events[0]?.what === "made" ? events[0].step + 1 : 0;
  return Math.min(Math.max(position, born), last?.what === "removed" ? last.step : Infinity);
}

function describe(app, op, slots) {
  const moment = op.position ? `after step ${count(op.position - 1)}` : "in the original model";
  const close = button("✕", "Close (Esc)", () => app.select(null));
  const follow = (id) => app.set({ selected: { ...app.state.selected, op: id } });
  const row = (value, name) => [
    h("div", {}, value.role && h("span.px-quiet.px-role", {}, `${value.role}: `), name),
    seeValues(app, value, op.position),
    h(".px-quiet", {}, value.type),
  ];
  const result = (value, index) => [h(".px-value", {}, row(value, value.label)), slots[index]];
  const operand = (value) => {
    const variable = op.loopVariables?.[value.id];
    const source = value.producer ?? variable?.loop.op;
    const name = source === undefined ? value.label : link(value.label, () => follow(source));
    return h(".px-value", {}, row(value, name), variable && feeders(variable, follow));
  };
  return [
    h(".px-details-title", {}, h("b", {}, op.label), close),
    h(".px-quiet", {}, `${op.name}, ${moment}`),
    section("Source layer", op.layer && h("code", {}, op.layer)),
    section("Results", op.outputs.map(result)),
    section("In the real predictor", op.realError && facts(realError(op.realError))),
    section("Operands", op.inputs.map(operand)),
    section("Users", op.users.total && opLinks(op.users.first, op.users.total, follow)),
    section("Steps", op.events.map((event) => eventLine(app, event))),
    section("Attributes", op.attrs.length && facts(op.attrs)),
    app.offline && section("Statistics", h(".px-quiet", {}, "They need the live widget. This file holds no tensors.")),
  ];
}

function seeValues(app, { id, label }, position) {
  const onclick = () => showTensor(app, id, position);
  const title = `See the values of ${label}`;
  return h("button.px-see-values.px-needs-kernel", { type: "button", title, "aria-label": title, onclick }, "values");
}

/** A loop variable has no producer. The loop gives its first value, and the body each later one. */
function feeders({ loop, first, next }, follow) {
  const line = (lead, { label, op, opLabel, isMade }) =>
    h("div", {}, h("span.px-quiet", {}, lead), `${label} ${isMade ? "from" : "through"} `, link(opLabel, () => follow(op)));
  return h(
    ".px-loop-feeders",
    {},
    h(".px-quiet", {}, "a variable of ", link(loop.label, () => follow(loop.op))),
    first && line("first ", first),
    next && line("then ", next),
  );
}

function realError({ sqnr_db: total, own_sqnr_db: own, is_astray: isAstray }) {
  const text = (sqnr) => (sqnr === null ? "not measured" : sqnr === "Infinity" ? "exact" : decibels(sqnr));
  return [
    ["SQNR so far", text(total)],
    ["of this op alone", `${text(own)}${isAstray ? ", which rounding does not explain" : ""}`],
  ];
}

/** Links to the first of `ops`, each { op, label }, of which there are `total`. */
export function opLinks(ops, total, follow) {
  const links = ops.slice(0, MAX_LINKS).map(({ op, label }) => link(label, () => follow(op)));
  return h(".px-op-links", {}, links, total > links.length && h("span.px-quiet", {}, `and ${count(total - links.length)} more`));
}

function section(title, content) {
  return content && content.length !== 0 ? [h(".px-label", {}, title), content] : null;
}

function eventLine(app, { step, what, pass }) {
  return h(
    ".px-event",
    { title: pass, "aria-current": step === app.state.step ? "step" : null },
    link(count(step), () => app.go(step)),
    ` ${what} by ${shortPassName(pass)}`,
  );
}

async function measure(runner, op, slots) {
  for (const [index, slot] of slots.entries()) {
    if (!slot.isConnected) return;
    fill(slot, runner.element);
    const answer = await runner.run("statistics", { position: op.position, value: op.outputs[index].id });
    if (!answer) return;
    const { statistics } = answer;
    fill(slot, statistics ? facts(summarise(statistics)) : "There are no statistics for it.");
  }
}

function summarise({ min, max, mean, std, zeros, not_finite: notFinite }) {
  const pairs = [
    ["range", `${figure(min)} to ${figure(max)}`],
    ["mean", `${figure(mean)} ± ${figure(std)}`],
    ["zeros", percent(zeros)],
  ];
  return notFinite ? [...pairs, ["not finite", count(notFinite)]] : pairs;
}
