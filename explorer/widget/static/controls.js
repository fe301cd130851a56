// @ts-check
// The stepping buttons, and the sentence that says what the step does.
/** @import { App } from "./types.js" */
/** @import { Moves } from "./moves.js" */
import { button, fill, h, icon, link } from "./dom.js";
import { createFilterSign } from "./filter.js";
import { count, figure, verdictBadge } from "./format.js";
import { goIfAny } from "./moves.js";
import { leaveField } from "./navigation.js";
import { createTimeline } from "./timeline.js";

/**
 * @param {App} app
 * @param {Moves} moves
 */
export function createControls(app, moves) {
  if (!app.overview.steps) return null;
  /** @type {(name: string, label: unknown, title: string) => HTMLElement} */
  const move = (name, label, title) => {
    const element = button(label, title, () => goIfAny(app, moves[name]()));
    // A button that is really disabled drops the focus.
    app.watch(["wanted", "verdicts", "kept"], () => {
      element.setAttribute("aria-disabled", String(moves[name]() === undefined));
    });
    return element;
  };
  const buttons = h(
    ".px-buttons",
    {},
    move("previousGroup", icon("M7.5 3.5 3 8l4.5 4.5M13 3.5 8.5 8l4.5 4.5"), "Previous group (↑)"),
    move("previous", icon("M10 3.5 5.5 8l4.5 4.5"), "Previous step (←)"),
    createCounter(app),
    move("next", icon("M6 3.5 10.5 8 6 12.5"), "Next step (→)"),
    move("nextGroup", icon("M3 3.5 7.5 8 3 12.5M8.5 3.5 13 8l-4.5 4.5"), "Next group (↓)"),
    move("nextWrong", "Next wrong", "Next wrong step (W)"),
    app.overview.flips.length > 0 && move("pastFlips", "Skip flips", "Skip the flipping (S)"),
  );
  return h(".px-controls", {}, buttons, createFilterSign(app), createTimeline(app));
}

/** @param {App} app */
function createCounter(app) {
  const last = app.overview.steps - 1;
  const input = /** @type {HTMLInputElement} */ (
    h("input", { inputmode: "numeric", "aria-label": "Step" })
  );
  input.style.width = `${String(last).length + 2}ch`;
  const commit = () => {
    const index = Number.parseInt(input.value.replaceAll(",", ""), 10);
    if (!Number.isNaN(index)) app.go(index);
    input.value = String(app.state.wanted);
  };
  input.addEventListener("change", commit);
  input.addEventListener("keydown", ({ key }) => {
    if (key === "Escape") input.value = String(app.state.wanted);
    // JupyterLab cancels the Enter key, so that it brings no change event.
    else if (key === "Enter") commit();
    else return;
    leaveField(input);
  });
  app.watch(["wanted"], ({ wanted }) => (input.value = String(wanted)));
  const title = "Steps count from 0, as in trace.steps";
  return h("label.px-counter", { title }, input, `/ ${count(last)}`);
}

/** @param {App} app */
export function createSentence(app) {
  const text = h("span.px-summary", { "aria-live": "polite" });
  const outcome = h("span.px-step-outcome");
  app.watch(["picture", "waiting"], ({ picture, waiting }) => {
    text.title = waiting ? "Waiting for the kernel…" : (picture?.summary ?? "");
    text.textContent = text.title;
  });
  app.watch(["step", "verdicts", "drawnOp", "finished", "kernelLoss"], (state) => {
    if (state.step === null || !app.overview.steps) return;
    const { name, error, isTranslation } = state.verdicts[state.step] ?? {};
    const title = "The largest difference over the largest magnitude";
    const size = error ? h("span.px-stat", { title }, `error ${figure(error, 2)}`) : null;
    const isLeftOut = isTranslation || (!name && (state.finished || state.kernelLoss));
    const badge = isLeftOut
      ? h("span.px-verdict.px-pending", {}, "not checked")
      : verdictBadge(name);
    // The verdict is the step's, and says nothing of an op that is drawn in its place.
    fill(outcome, state.drawnOp == null && [size, badge]);
  });
  const { steps, passes } = app.overview;
  const whyNot =
    !steps && passes.length > 0 && link("See why not", () => app.set({ tab: "why_not" }));
  return h(".px-sentence", {}, text, outcome, whyNot);
}
