// @ts-check
// The trace's outcome, and the findings behind it. Both have their room from the start, so that
// nothing moves when the checks finish.
/** @import { App, Finding, State } from "./types.js" */
import { fill, h, link } from "./dom.js";
import { showOnly } from "./filter.js";
import { VERDICTS, count } from "./format.js";
import { drawOp } from "./pictures.js";
import { TRANSLATION, countStandings } from "./story.js";

// Each severity has the look of the verdict that is most like it.
/** @type {Record<string, { sign: string, tone: string }>} */
const LOOKS = {
  pass: { sign: "✓", tone: "exact" },
  warn: { sign: "!", tone: "lossy" },
  inconclusive: { sign: "?", tone: "unchecked" },
  fail: { sign: "✕", tone: "wrong" },
  note: { sign: "i", tone: "pending" },
};
// The lines of room that the findings share.
const LINES = 3;

/** @param {App} app */
export function createAnswer(app) {
  return h(".px-answer", {}, createOutcome(app), createFindings(app));
}

/** @param {App} app */
function createOutcome(app) {
  const [badge, headline] = [h("span"), h(".px-headline")];
  const [wrong, unchecked] = [createTotal(app, "wrong"), createTotal(app, "unchecked")];
  app.watch(["verdicts", "outcome", "finished", "kernelLoss"], (state) => {
    const { verdicts, outcome } = state;
    const counts = countStandings(verdicts);
    // Only the outcome earns a tick, since there are faults that no step shows.
    fill(badge, outcome && outcomeBadge(outcome.name));
    wrong.show(counts.wrong ?? 0, verdicts.length > 0, outcome ? "" : " so far");
    unchecked.show(counts.unchecked ?? 0, Boolean(counts.unchecked), "");
    fill(headline, outcome ? outcome.headline : progress(state, app.overview.steps));
    headline.title = outcome?.headline ?? "";
  });
  const totals = h(".px-totals", {}, badge, wrong.element, unchecked.element);
  return h(".px-outcome", {}, totals, headline);
}

/**
 * The number of steps with one verdict. A click leaves only those steps.
 * @param {App} app
 * @param {"wrong" | "unchecked"} standing
 */
function createTotal(app, standing) {
  const { sign, meaning } = VERDICTS[standing];
  let total = 0;
  const onclick = () => total && showOnly(app, { standing, text: "" });
  const element = h("button", { type: "button", onclick });
  /** @type {(number: number, isShown: boolean, ending: string) => void} */
  const show = (number, isShown, ending) => {
    total = number;
    element.hidden = !isShown;
    element.className = `px-verdict px-${number ? standing : "pending"}`;
    element.title = number ? `${meaning} Click to step through only these.` : "";
    element.setAttribute("aria-disabled", String(!number));
    const text = `${number ? `${sign} ` : ""}${count(number)} ${standing}${ending}`;
    element.textContent = isShown ? text : "";
  };
  return { element, show };
}

/**
 * @param {State} state
 * @param {number} steps
 */
function progress({ verdicts, finished, kernelLoss }, steps) {
  const done = `${count(verdicts.length)} of ${count(steps)}`;
  if (finished || kernelLoss) return `No outcome: the checks stopped after ${done} steps.`;
  if (verdicts.length === steps) return [h("progress"), " Measuring the outputs"];
  return [h("progress", { max: steps, value: verdicts.length }), ` Checked ${done}`];
}

/**
 * The worst findings are in sight. The list that opens has them all, whole and with advice.
 * @param {App} app
 */
function createFindings(app) {
  const element = h(".px-findings");
  app.watch(["outcome", "finished", "kernelLoss"], ({ outcome, finished, kernelLoss }) => {
    const findings = outcome?.findings ?? [];
    if (!findings.length) {
      const waiting =
        finished || kernelLoss ? "" : "The findings will be here when the checks end.";
      return fill(element, h(".px-quiet", {}, outcome ? tallyLine(app) : waiting));
    }
    const worst = findings.slice(0, LINES).map((finding, place) => {
      const lines = place ? 1 : Math.max(1, LINES + 1 - findings.length);
      return briefItem(app, finding, lines);
    });
    const more = findings.length > LINES ? `All ${count(findings.length)} findings` : "What to do";
    const items = findings.map((finding) => wholeItem(app, finding));
    const all = h("details", {}, h("summary", {}, more), h("ul", {}, items));
    return fill(element, h("ul.px-worst", {}, worst), all);
  });
  return element;
}

/**
 * What stands in place of findings: the verdicts that the outcome rests on.
 * @param {App} app
 */
function tallyLine(app) {
  const counts = countStandings(app.state.verdicts);
  const links = [...Object.keys(VERDICTS), TRANSLATION]
    .filter((standing) => counts[standing])
    .map((standing, place) => [
      place ? ", " : " Steps: ",
      link(`${count(counts[standing])} ${standing}`, () => showOnly(app, { standing, text: "" })),
    ]);
  return ["There are no findings.", links, links.length > 0 && "."];
}

/**
 * @param {App} app
 * @param {Finding} finding
 * @param {number} lines
 */
function briefItem(app, finding, lines) {
  const { sign, tone } = LOOKS[finding.severity];
  const title = `${finding.summary}\n${finding.advice}`;
  const text = h("span.px-finding-text", { title }, finding.summary);
  text.style.setProperty("--lines", String(lines));
  const mark = h(`b.px-mark.px-${tone}`, { role: "img", "aria-label": finding.severity }, sign);
  return h("li", {}, mark, text, ways(app, finding));
}

/**
 * @param {App} app
 * @param {Finding} finding
 */
function wholeItem(app, finding) {
  const text = h("div", {}, finding.summary, h(".px-quiet", {}, finding.advice));
  return h("li", {}, outcomeBadge(finding.severity), text, ways(app, finding));
}

/**
 * @param {App} app
 * @param {Finding} finding
 */
function ways(app, { kind, step, op, opAt }) {
  const toOp =
    opAt &&
    kind !== "unchecked" &&
    link(op, () => {
      app.go(opAt.step);
      drawOp(app, opAt.op);
      app.select(opAt.op);
    });
  const toStep = step !== null && link(`Go to step ${step}`, () => app.go(step));
  return h("span.px-ways", {}, toStep, toOp);
}

/**
 * @param {string} name
 * @param {string | null} [title]
 */
export function outcomeBadge(name, title) {
  const { sign, tone } = LOOKS[name];
  return h(`span.px-verdict.px-${tone}.px-severity`, { title }, `${sign} ${name}`);
}
