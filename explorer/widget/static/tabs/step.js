// The verdict explained, what changed, and the rule's source.
import { fill, h, link } from "../dom.js";
import { VERDICTS, count, verdictBadge } from "../format.js";
import { createRemedies } from "../remedies.js";
import { showDifference } from "../tensor_links.js";

const SIGNS = { removed: "−", added: "+", changed: "~", rewired: "→", recorded: "•" };

export function create(app) {
  const [verdict, rest] = [h("div"), h("div")];
  const remedies = createRemedies(app);
  const account = h(".px-account", {}, verdict, remedies.element, rest);
  const rule = h(".px-rule-view");
  let shownRule = null;

  async function update() {
    if (!app.overview.steps) {
      fill(account, h(".px-empty", {}, "There are no steps."));
      return;
    }
    const { step } = app.state;
    const answer = await app.request("step", { step });
    const pass = app.passAt(step);
    const notes = [...answer.notes, ...(pass?.notes ?? [])];
    const kinds = answer.switches;
    const toDifference = { type: "button", onclick: () => showDifference(app) };
    const seeWhere = h("button.px-button.px-see-difference.px-needs-kernel", toDifference, "See where the values differ");
    fill(verdict, explain(answer.verdict), answer.hasDifference && seeWhere);
    remedies.element.hidden = !kinds.length;
    remedies.show({ step, kinds, isFault: answer.verdict?.name === "wrong", rule: answer.rule && `${pass?.name} ${answer.rule.name}` });
    fill(rest, notes.map(note), changes(app, answer));
    // Leaving the same rule alone keeps the reader's place in it.
    const key = JSON.stringify([pass?.name, answer.pattern, answer.rule, answer.isTwin, answer.text]);
    if (key !== shownRule) fill(rule, answer.rule ? source(pass, answer) : observed(pass, answer));
    shownRule = key;
  }
  return { element: h(".px-step-tab", {}, account, rule), update };
}

function explain(verdict) {
  const label = h(".px-label", {}, "Verdict");
  if (!verdict) return [label, h("p", {}, verdictBadge(null), " The checks have not got here yet.")];
  const { name, reason } = verdict;
  const { meaning } = VERDICTS[name];
  return [
    label,
    h("p.px-reason", {}, verdictBadge(name), " ", reason || meaning),
    Boolean(reason) && ["lossy", "unchecked"].includes(name) && h("p.px-quiet", {}, meaning),
  ];
}

function note(text) {
  return h("p.px-note", {}, text);
}

function changes(app, { changes: listed, moreChanges }) {
  if (!listed.length) return null;
  const items = listed.map(({ what, op, label, details }) =>
    h(
      ".px-change",
      {},
      h(`b.px-mark.px-${what}`, {}, SIGNS[what]),
      h("span.px-quiet", {}, what),
      op === null ? h("span", {}, label) : link(label, () => app.select(op)),
      h("span", {}, details.map(difference)),
    ),
  );
  const more = moreChanges > 0 && h("p.px-quiet", {}, `and ${count(moreChanges)} more`);
  return [h(".px-label", {}, "What changed"), h(".px-changes", {}, items), more];
}

function difference([name, was, now]) {
  return h("code.px-difference", {}, h("span.px-quiet", {}, name && `${name}: `), `${was} → ${now}`);
}

/** A step that was replayed or read from a log has no rule, only its effect. */
function observed(pass, { pattern, text }) {
  const lines = [
    ...text.before.map((line) => h("span.px-removed-line", {}, `− ${line}\n`)),
    ...text.after.map((line) => h("span.px-added-line", {}, `+ ${line}\n`)),
  ];
  return [
    h(".px-label", {}, "Ops before and after"),
    h("p", {}, h("code", {}, pattern), pass && [" in ", h("code", {}, pass.name)]),
    h("p.px-quiet", {}, "No single built-in rule makes this step. It is worked out from the program before and after."),
    lines.length > 0 && h("pre.px-source.px-op-lines", {}, lines),
  ];
}

function source(pass, { rule, pattern, isTwin }) {
  const origin = rule.paddleName ? ["Paddle's ", h("code", {}, pattern)] : h("code", {}, pattern);
  const tokens = rule.tokens.map(([kind, text]) => (kind ? h(`span.px-${kind}-token`, {}, text) : text));
  return [
    h(".px-label", {}, "Rule"),
    h("p", {}, origin, pass && [" in ", h("code", {}, pass.name)]),
    isTwin && h("p.px-quiet", {}, "Paddle made this step. This built-in rule makes the same one."),
    h("pre.px-source", {}, tokens),
  ];
}
