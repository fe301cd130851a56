// Connects the front end to a widget's model.
import { mount } from "./app.js";
import { kernelTransport, withAnswers } from "./transport.js";

export function render({ model, el }, tabs) {
  const life = new AbortController();
  const { signal } = life;
  const request = withAnswers(model.get("_opening"), kernelTransport(model, signal));
  mount(el, { request, tabs, signal, step: model.get("step") }).then((app) => {
    if (app && !signal.aborted) linkStep(app, model, signal);
  });
  return () => life.abort();
}

function linkStep(app, model, signal) {
  let isOwnChange = false;
  const follow = () => isOwnChange || app.go(model.get("step"));
  follow();
  model.on("change:step", follow);
  signal.addEventListener("abort", () => model.off("change:step", follow));
  app.watch(["step", "wanted"], ({ step, wanted }) => {
    // Steps that are only passed on the way are not reported, so they cannot echo back.
    if (step !== wanted || step === model.get("step")) return;
    isOwnChange = true;
    model.set("step", step);
    isOwnChange = false;
    model.save_changes();
  });
}
