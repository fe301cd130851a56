// The trace's outcome, and the findings behind it.
import { fill, h, link } from "./dom.js";
import { count } from "./format.js";

// Each severity has the look of the verdict that is most like it.
const LOOKS = {
  pass: { sign: "✓", tone: "exact" },
  warn: { sign: "!", tone: "lossy" },
  inconclusive: { sign: "?", tone: "unchecked" },
  fail: { sign: "✕", tone: "wrong" },
  note: { sign: "i", tone: "pending" },
};

export function outcomeBadge(name, title) {
  const { sign, tone } = LOOKS[name];
  return h(`span.px-verdict.px-${tone}.px-severity`, { title }, `${sign} ${name}`);
}

/** One line for the worst finding, which opens to all of them. */
export function createFindings(app) {
  const element = h("details.px-findings");
  app.watch(["outcome"], ({ outcome }) => {
    const findings = outcome?.findings ?? [];
    element.hidden = !findings.length;
    if (!findings.length) return;
    const line = h("summary", {}, h("b", {}, count(findings.length, "finding")), h("span", {}, findings[0].summary));
    fill(element, line, h("ul", {}, findings.map((finding) => findingItem(app, finding))));
  });
  return element;
}

function findingItem(app, { severity, summary, advice, step }) {
  const way = step !== null && [" ", link(`Go to step ${step}`, () => app.go(step))];
  return h("li", {}, outcomeBadge(severity), h("div", {}, summary, way, h(".px-quiet", {}, advice)));
}
