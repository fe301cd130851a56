// The buttons that reduce a fault, or switch its cause off and show the trace without it.
import { createChallenge } from "./challenge.js";
import { fill, h } from "./dom.js";
import { createRunner } from "./jobs.js";
import { showTrace } from "./what_if.js";

const TITLES = {
  match: "Trace again without this one match",
  pattern: "Trace again without this pattern",
  pass: "Trace again without this pass",
};

/** `show({ step, isFault, kinds, rule })` sets the subject. A null step means Paddle's failure. */
export function createRemedies(app) {
  const runner = createRunner(app);
  const [actions, outcome] = [h(".px-actions"), h("div")];
  const challenge = createChallenge(app);
  const reductions = new Map();
  let subject = null;

  async function reduce(step) {
    const found = await runner.run("reduce", { step });
    if (found) reductions.set(step, found);
    fill(outcome, reduction(reductions.get(subject.step)));
  }

  async function switchOff(step, kind) {
    if (await runner.run("switch_off", { step, kind })) showTrace(app, { whatIf: true });
  }

  function show(next) {
    // Buttons that are rebuilt lose the focus, and a click that has begun.
    if (JSON.stringify(next) === JSON.stringify(subject)) return;
    const { step, isFault, kinds, rule } = (subject = next);
    const title = "Write the smallest program that has this fault, with a script that shows it";
    const switches = kinds.map((kind) =>
      action("", `this ${kind}`, TITLES[kind], () => switchOff(step, kind)),
    );
    fill(
      actions,
      isFault && h("span.px-action-group", {}, action(".px-primary", "Reduce", title, () => reduce(step))),
      h("span.px-action-group.px-needs-kernel", {}, h("span.px-quiet", {}, "Switch off"), switches),
      Boolean(rule) && challenge.button,
    );
    challenge.show(step, rule);
    fill(outcome, reduction(reductions.get(step)));
  }
  return { element: h(".px-remedies", {}, actions, runner.element, outcome, challenge.element), show };
}

function action(style, label, title, onclick) {
  return h(`button.px-button.px-needs-kernel${style}`, { type: "button", title, onclick }, label);
}

function reduction(found) {
  if (!found) return null;
  const { folder, reproduces, summary } = found;
  return h(
    `.px-reduction${reproduces ? "" : ".px-unproven"}`,
    { role: "status" },
    h("b", {}, reproduces ? "✓ It reproduces." : "It does not reproduce."),
    [" Written to ", h("code", {}, folder)],
    h("div", {}, summary),
  );
}
