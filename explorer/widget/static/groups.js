// @ts-check
// One group of like steps in the list: its sentence, its verdicts, and the kinds of op inside.
/** @import { App, Group } from "./types.js" */
import { fill, h, icon } from "./dom.js";
import { VERDICTS, count } from "./format.js";
import { entryOf, goIfAny } from "./moves.js";
import { TRANSLATION, countStandings } from "./story.js";

/**
 * `extra` goes at the end of the line of figures.
 * @param {App} app
 * @param {Group} group
 * @param {HTMLElement | null} extra
 */
export function createGroup(app, group, extra) {
  const [size, tally] = [h("span.px-story-size"), h("span.px-story-tally")];
  const line = h(
    "button.px-story-line",
    {
      type: "button",
      title: `${group.summary}\n${group.pattern}`,
      onclick: () => goIfAny(app, entryOf(app.state, group.steps)),
    },
    h("span.px-story-summary", {}, group.summary),
    h("span.px-story-figures", {}, size, tally, extra),
  );
  const kinds = h(".px-kinds", { hidden: "" });
  const title = "The kinds of op at which it matched";
  const opener = h(
    "button.px-story-opener",
    { type: "button", title, "aria-label": title, "aria-expanded": false, onclick: toggle },
    icon("M6 3.5 10.5 8 6 12.5"),
  );
  const element = h(".px-story-group", {}, opener, line, kinds);
  let steps = group.steps;

  function toggle() {
    kinds.hidden = !kinds.hidden;
    opener.setAttribute("aria-expanded", String(!kinds.hidden));
    listKinds();
  }

  function listKinds() {
    if (kinds.hidden) return;
    const rows = app.story.byKind(steps).map(([kind, own]) => kindRow(app, kind, own));
    fill(kinds, rows);
    markKind();
  }

  function markKind() {
    const { step } = app.state;
    const isHere = step !== null && app.story.groups[app.story.placeOf(step)] === group;
    for (const row of /** @type {NodeListOf<HTMLElement>} */ (kinds.childNodes)) {
      const isCurrent = isHere && row.dataset.kind === app.story.kindOf(step);
      row.setAttribute("aria-current", String(isCurrent));
    }
  }

  let shown = "";
  app.watch(["kept", "verdicts"], ({ kept, verdicts, filter }) => {
    steps = kept ? group.steps.filter((step) => kept.has(step)) : group.steps;
    const counts = countStandings(steps.map((step) => verdicts[step]));
    // A row that is rebuilt loses a click that has begun.
    const facts = JSON.stringify([filter, steps.length, counts]);
    if (facts === shown) return;
    shown = facts;
    element.hidden = !steps.length;
    element.classList.toggle("px-has-wrong", Boolean(counts.wrong));
    const share = steps.length < group.steps.length ? `${count(steps.length)} of ` : "";
    size.textContent = share + count(group.steps.length, "step");
    fill(tally, signs(counts));
    listKinds();
  });
  app.watch(["step"], markKind);
  return element;
}

/**
 * The worst come first, so that a narrow line never cuts them off.
 * @param {Record<string, number>} counts
 */
function signs(counts) {
  const found = Object.entries(VERDICTS).filter(([name]) => counts[name]);
  return [
    found.reverse().map(([name, { sign }]) => {
      const [number, word] = [count(counts[name]), name === "wrong" ? " wrong" : ""];
      return h(`span.px-${name}`, { title: `${number} ${name}` }, `${sign} ${number}${word}`);
    }),
    counts[TRANSLATION] ? h("span", {}, "not checked") : null,
  ];
}

/**
 * @param {App} app
 * @param {string} kind
 * @param {number[]} steps
 */
function kindRow(app, kind, steps) {
  const wrong = steps.filter((step) => app.state.verdicts[step]?.name === "wrong").length;
  const onclick = () => {
    const place = steps.indexOf(app.state.wanted);
    goIfAny(app, place < 0 ? entryOf(app.state, steps) : steps[(place + 1) % steps.length]);
  };
  const title = `${count(steps.length, "step")} at ${kind}. Click again for the next.`;
  return h(
    "button.px-kind",
    { type: "button", title, "data-kind": kind, onclick },
    h("span", {}, kind),
    wrong > 0 && h("span.px-wrong", {}, `✕ ${count(wrong)}`),
    h("span.px-quiet", {}, count(steps.length)),
  );
}
