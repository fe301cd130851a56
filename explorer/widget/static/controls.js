// The stepping buttons, and the sentence that says what the step does.
import { button, fill, h, icon } from "./dom.js";
import { count, figure, verdictBadge } from "./format.js";
import { follow } from "./navigation.js";
import { createTimeline } from "./timeline.js";

export function createControls(app, moves) {
  if (!app.overview.steps) return null;
  const move = (name, label, title) => {
    const element = button(label, title, () => follow(app, moves[name]));
    // A button that is really disabled drops the focus, and the keys with it.
    app.watch(["wanted", "verdicts"], () => {
      element.setAttribute("aria-disabled", moves[name]() === undefined);
    });
    return element;
  };
  const buttons = h(
    ".px-buttons",
    {},
    move("previousPass", icon("M4 3.5v9M12 3.5 7.5 8l4.5 4.5"), "Previous pass (Shift ←)"),
    move("previous", icon("M10 3.5 5.5 8l4.5 4.5"), "Previous step (←)"),
    createCounter(app),
    move("next", icon("M6 3.5 10.5 8 6 12.5"), "Next step (→)"),
    move("nextPass", icon("M12 3.5v9M4 3.5 8.5 8 4 12.5"), "Next pass (Shift →)"),
    move("nextWrong", "Next wrong", "Next wrong step (W)"),
    app.overview.flips.length > 0 && move("pastFlips", "Skip flips", "Skip the flipping (S)"),
  );
  return h(".px-controls", {}, buttons, createTimeline(app));
}

function createCounter(app) {
  const last = app.overview.steps - 1;
  const input = h("input", { inputmode: "numeric", "aria-label": "Step" });
  input.style.width = `${String(last).length + 2}ch`;
  const commit = () => {
    const index = Number.parseInt(input.value.replaceAll(",", ""), 10);
    if (!Number.isNaN(index)) app.go(index);
    input.value = app.state.wanted;
  };
  input.addEventListener("change", commit);
  // JupyterLab cancels the Enter key, so that it brings no change event.
  input.addEventListener("keydown", (event) => event.key === "Enter" && commit());
  app.watch(["wanted"], ({ wanted }) => (input.value = wanted));
  const title = "Steps count from 0, as in trace.steps";
  return h("label.px-counter", { title }, input, `/ ${count(last)}`);
}

export function createSentence(app) {
  const text = h("span.px-summary", { "aria-live": "polite" });
  const outcome = h("span.px-step-outcome");
  app.watch(["picture", "waiting"], ({ picture, waiting }) => {
    text.textContent = waiting ? "Waiting for the kernel…" : (picture?.summary ?? "");
    text.title = text.textContent;
  });
  app.watch(["step", "verdicts"], ({ step, verdicts }) => {
    if (step === null || !app.overview.steps) return;
    const { name, error } = verdicts[step] ?? {};
    const title = "The largest difference over the largest magnitude";
    const size = error ? h("span.px-stat", { title }, `error ${figure(error, 2)}`) : null;
    fill(outcome, size, verdictBadge(name));
  });
  return h(".px-sentence", {}, text, outcome);
}
