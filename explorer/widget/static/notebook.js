// Connects the front end to a widget's model.
import { mount } from "./app.js";
import { h } from "./dom.js";
import { kernelTransport, withAnswers } from "./transport.js";

export function render({ model, el }, tabs) {
  const memory = {};
  let life = null;

  async function open() {
    life?.abort();
    life = new AbortController();
    const { signal } = life;
    const [previous, hadKeys] = [el.firstChild, el.contains(document.activeElement)];
    const request = withAnswers(model.get("_opening"), kernelTransport(model, signal));
    const app = await mount(el, { request, tabs, signal, memory, step: model.get("step") });
    previous?.remove();
    if (hadKeys) el.lastChild.focus({ preventScroll: true });
    if (app && !signal.aborted) linkStep(app, model, signal);
  }

  const hiding = hideStill(model.get("_still_marker"));
  model.on("change:_opening", open);
  open();
  return () => {
    model.off("change:_opening", open);
    life.abort();
    hiding.remove();
  };
}

/** The output after the widget's is a picture for readers with no kernel. */
function hideStill(marker) {
  const rule = `.${marker}, .jp-OutputArea-child:has(> .jp-OutputArea-output > .${marker}) { display: none !important; }`;
  return document.head.appendChild(h("style", {}, rule));
}

function linkStep(app, model, signal) {
  let isOwnChange = false;
  const follow = () => isOwnChange || app.go(model.get("step"));
  follow();
  model.on("change:step", follow);
  signal.addEventListener("abort", () => model.off("change:step", follow));
  app.watch(["step", "wanted"], ({ step, wanted }) => {
    // Steps that are only passed on the way are not reported, so they cannot echo back.
    if (signal.aborted || step !== wanted || step === model.get("step")) return;
    isOwnChange = true;
    model.set("step", step);
    isOwnChange = false;
    model.save_changes();
  });
}
