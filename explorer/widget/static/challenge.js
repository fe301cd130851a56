// @ts-check
// The button that looks for a program on which the step's rule is wrong, and what it finds.
import { fill, h } from "./dom.js";
import { createRunner } from "./jobs.js";

/** @import { App } from "./types.js" */
/** @typedef {{ summary: string, formula: string, reason: string, picture: string }} Example */
/** @typedef {{ headline: string, counterexamples: Example[], cautions: Example[] }} Found */

const TITLE = "Try this rule on generated programs for 10 seconds, starting from this match";

/** @param {App} app */
export function createChallenge(app) {
  const runner = createRunner(app, { givesBestSoFar: true });
  const outcome = h("div");
  /** @type {Map<string | undefined, Found>} */
  const results = new Map();
  /** @type {{ step?: number, rule?: string }} */
  let subject = {};

  async function onclick() {
    const { step, rule } = subject;
    const found = await runner.run("challenge", { step });
    if (found) results.set(rule, found);
    fill(outcome, report(results.get(subject.rule)));
  }

  /**
   * @param {number} step
   * @param {string} [rule] Steps of one rule share their result.
   */
  function show(step, rule) {
    if (rule !== subject.rule) fill(outcome, report(results.get(rule)));
    subject = { step, rule };
  }
  const settings = { type: "button", title: TITLE, onclick };
  const button = h("button.px-button.px-needs-kernel", settings, "Challenge the rule");
  return { button, element: h("div", {}, runner.element, outcome), show };
}

/** @param {Found} [found] */
function report(found) {
  if (!found) return null;
  const { headline, counterexamples, cautions } = found;
  return h(
    `.px-challenge${counterexamples.length ? ".px-refuted" : ""}`,
    { role: "status" },
    h("b", {}, headline),
    counterexamples.map((each, index) => example(each, each.summary, index === 0)),
    cautions.map((each) =>
      example(each, "Caution: an in-place op outside the match can make it wrong.", false),
    ),
  );
}

/**
 * @param {Example} found
 * @param {string} title
 * @param {boolean} open
 */
function example({ formula, reason, picture }, title, open) {
  // Odd pieces stood between backticks.
  const pieces = title.split("`").map((text, index) => (index % 2 ? h("code", {}, text) : text));
  const drawing = h(".px-challenge-drawing");
  // The markup is written by explorer.draw, which escapes every name.
  drawing.innerHTML = picture;
  return h(
    "details",
    { open },
    h("summary", {}, pieces),
    !title.includes(formula) && h("div", {}, h("code", {}, formula)),
    h("div", {}, reason),
    drawing,
  );
}
