// The refusals: by pass, and for the selected op.
import { fill, h, link } from "../dom.js";
import { count, nearMisses, shortPassName } from "../format.js";

const LISTED_STEPS = 4;

export function createNearMisses(app, spotlight, { passes }) {
  const element = h(".px-scroller");
  const pick = createPicker(element, spotlight);
  const sections = passes.map((pass, index) => passSection(app.overview.passes[index], pass, pick));
  fill(element, sections.length ? sections : h(".px-empty", {}, "This trace has no passes."));
  let asked = null;

  function reveal(index) {
    sections.forEach((section, i) => (section.open = i === index));
    element.scrollTop = sections[index].offsetTop;
    sections[index].querySelector(".px-why-op")?.click();
  }

  function update(isOpening) {
    const { missesOf } = app.state;
    if (missesOf && missesOf !== asked) reveal((asked = missesOf).pass);
    else if (isOpening && !pick.again()) {
      // A pass that did nothing at all is the likeliest reason for the visit.
      const missed = passes.map((_, i) => i).filter((i) => passes[i].groups.length);
      const idle = missed.find((i) => app.overview.passes[i].start === app.overview.passes[i].stop);
      if (missed.length) reveal(idle ?? missed[0]);
    }
  }
  return { element, update };
}

function passSection({ name }, { summary, total, groups }, pick) {
  const heading = [
    h("b", { title: name }, shortPassName(name)),
    total > 0 && h("span.px-chip", {}, nearMisses(total)),
    h("span.px-why-summary", {}, summary),
  ];
  if (!total) return h(".px-why-pass", {}, h(".px-why-heading", {}, heading));
  const onclick = () => !section.open && section.querySelector(".px-why-op").click();
  const section = h("details.px-why-pass", {}, h("summary.px-why-heading", { onclick }, heading));
  section.append(...groups.map((group) => groupRow(group, pick)));
  return section;
}

function groupRow({ rule, pattern, doc, reason, count: total, ops }, pick) {
  const chips = opChips(ops, total, pick, (op) => refusal(rule, op.label, op.reason));
  const onclick = ({ target }) => target.closest("button") || chips.querySelector("button").click();
  return h(
    ".px-why-group",
    { onclick },
    h("div", {}, h("code", { title: pattern }, rule), " ", h("span.px-quiet", {}, doc)),
    h(".px-why-reason", {}, h("b.px-mark.px-involved", {}, "!"), h("span", {}, `But ${reason}.`)),
    chips,
  );
}

/** A button for each of `ops`, which are the first of `total`. It draws the op under its `caption`. */
export function opChips(ops, total, pick, caption) {
  const chips = ops.map((op) => {
    const chip = h("button.px-chip.px-why-op", { type: "button", title: op.reason }, op.label);
    chip.addEventListener("click", () => pick(chip, op.draw, caption(op)));
    return chip;
  });
  return h(".px-why-ops", {}, chips, total > ops.length && h("span.px-quiet", {}, `and ${count(total - ops.length)} more`));
}

export function createOpView(app, spotlight) {
  const element = h(".px-scroller");
  const pick = createPicker(element, spotlight);
  let shown;

  async function update(isOpening) {
    const op = app.state.selected?.op;
    if (op === shown && !isOpening && element.firstChild) return;
    shown = op;
    spotlight.clear();
    if (op === undefined) {
      fill(element, h(".px-empty", {}, "Click an op in a drawing to see what each rule made of it."));
      return;
    }
    const { label, rows, ignoredBy } = await app.request("why_not", { op });
    if (op !== shown) return;
    if (!rows.some((row) => row.draw)) spotlight.clear("");
    const names = [...new Set(ignoredBy)].map(shortPassName).join(", ");
    fill(
      element,
      h(".px-why-heading", {}, h("b", {}, label), rows.every((row) => !row.steps && !row.draw) && "No rule rewrote or refused it."),
      rows.map((row, i) => attemptRow(app, label, row, row.pass !== rows[i - 1]?.pass, pick)),
      names && h("p.px-why-ignored.px-quiet", {}, `No rule looks at this type of op in ${names}.`),
    );
    if (element.isConnected) element.querySelector(".px-why-refused")?.click();
  }
  return { element, update };
}

function attemptRow(app, label, { pass, rule, reason, draw, steps }, isFirst, pick) {
  const start = [h("span.px-quiet", { title: pass }, isFirst && shortPassName(pass)), h("code", {}, rule)];
  if (steps) {
    const links = steps.slice(0, LISTED_STEPS).map((step, i) => [i ? ", " : "", link(count(step), () => app.go(step))]);
    const rest = steps.length > LISTED_STEPS && ` and ${count(steps.length - LISTED_STEPS)} more`;
    const said = h("span", {}, steps.length > 1 ? "applied in steps " : "applied in step ", links, rest);
    return h(".px-why-attempt", {}, start, h("b.px-mark.px-added", {}, "✓"), said);
  }
  if (!draw) return h(".px-why-attempt", {}, start, h("b.px-mark.px-pending", {}, "–"), h("span", {}, reason));
  const row = h("button.px-why-attempt.px-why-refused", { type: "button" }, start, h("b.px-mark.px-involved", {}, "!"), h("span", {}, reason));
  row.addEventListener("click", () => pick(row, draw, refusal(rule, label, reason)));
  return row;
}

function refusal(rule, label, reason) {
  return [h("code", {}, rule), " refused ", h("b", {}, label), `: ${reason}.`];
}

/** Marks one element of `list` and draws it. `again()` draws it anew, if there is one. */
export function createPicker(list, spotlight) {
  const marked = () => list.querySelector("[aria-current]");
  function pick(element, draw, text) {
    marked()?.removeAttribute("aria-current");
    element.setAttribute("aria-current", "true");
    spotlight.show(draw, text);
  }
  pick.again = () => {
    marked()?.click();
    return Boolean(marked());
  };
  return pick;
}
