// The list of passes, each with its count of steps, its verdicts and the drift at its end.
import { fill, h } from "./dom.js";
import { VERDICTS, count, decibels, nearMisses, shortPassName, tally } from "./format.js";

export function createPassList(app) {
  const items = app.overview.passes.map((pass, index) => createItem(app, pass, index));
  const entries = items.map((item) => h(".px-pass-entry", {}, item));
  const list = h(".px-pass-list", {}, entries);
  addNearMisses(app, entries).catch(app.fail);
  let current = null;
  app.watch(["step"], ({ step }) => {
    const item = step === null ? null : items[app.overview.passes.indexOf(app.passAt(step))];
    if (item === current) return;
    current?.removeAttribute("aria-current");
    current = item;
    if (!item) return;
    item.setAttribute("aria-current", "step");
    reveal(item.parentElement, list);
  });
  return h("nav.px-passes", { "aria-label": "Passes" }, h(".px-label", {}, "Passes"), list);
}

function createItem(app, pass, index) {
  const steps = pass.stop - pass.start;
  const outcome = h("span.px-pass-outcome");
  const hasFailed = Boolean(app.overview.failure) && pass === app.overview.passes.at(-1);
  if (steps) {
    app.watch(["verdicts", "drifts"], ({ verdicts, drifts }) => {
      fill(outcome, counts(verdicts.slice(pass.start, pass.stop)), drift(drifts[index]));
    });
  }
  return h(
    "button.px-pass",
    {
      type: "button",
      title: [pass.name, pass.doc, ...pass.notes].filter(Boolean).join("\n"),
      "aria-disabled": !steps,
      onclick: () => steps && app.go(pass.start),
    },
    h("span.px-pass-name", {}, shortPassName(pass.name)),
    h("span.px-pass-count", {}, count(steps)),
    steps > 0 && outcome,
    !pass.converged && h("span.px-pass-warning", {}, "↻ did not converge"),
    hasFailed && h("span.px-pass-warning.px-failed", {}, "✕ Paddle stopped here"),
  );
}

async function addNearMisses(app, entries) {
  const { passes = [] } = await app.request("near_misses");
  passes.forEach(({ total }, pass) => {
    const onclick = () => app.set({ tab: "why_not", missesOf: { pass } });
    if (total) entries[pass].append(h("button.px-link.px-pass-misses", { type: "button", onclick }, nearMisses(total)));
  });
}

function counts(verdicts) {
  return Object.entries(tally(verdicts))
    .filter(([, number]) => number)
    .map(([name, number]) =>
      h(`span.px-${name}`, { title: `${number} ${name}` }, `${VERDICTS[name].sign} ${count(number)}`),
    );
}

function drift(measured) {
  if (!measured || measured.max_abs === 0 || measured.max_abs === "NaN") return null;
  const title = `Drift of the outputs after this pass: ${measured.text}`;
  return h("span.px-pass-drift", { title }, decibels(measured.sqnr_db));
}

// scrollIntoView would also scroll the notebook.
function reveal(item, list) {
  const [inner, outer] = [item, list].map((element) => element.getBoundingClientRect());
  list.scrollTop += Math.min(0, inner.top - outer.top) + Math.max(0, inner.bottom - outer.bottom);
  list.scrollLeft += Math.min(0, inner.left - outer.left) + Math.max(0, inner.right - outer.right);
}
