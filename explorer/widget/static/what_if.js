// Swaps the trace on show between the original and the what-if, a changed copy of it.
import { h } from "./dom.js";

/** The widget is then mounted afresh, with only `app.memory` kept. */
export function showTrace(app, { whatIf }) {
  app.request("show", { what_if: whatIf }).catch(app.fail);
}

export function createWhatIfBar(app) {
  const { change } = app.overview;
  if (!change) return null;
  const onclick = () => showTrace(app, { whatIf: false });
  return h(
    ".px-what-if-bar",
    {},
    h("span", { title: change }, h("b", {}, "What if: "), change),
    h("button.px-button.px-needs-kernel", { type: "button", onclick }, "Back to the original"),
  );
}
