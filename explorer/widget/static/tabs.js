// The strip of tabs. A tab's module exports `create(app)`, which gives { element, update }.
// `update` runs, one call at a time, while the tab is open and the step or its verdict changes.
import { fill, h } from "./dom.js";
import { oneAtATime } from "./transport.js";

export function createTabs(app, tabs) {
  const panel = h(".px-tab-panel", { role: "tabpanel" });
  const made = new Map();
  const buttons = tabs.map(({ name, title }) =>
    h("button.px-tab", { type: "button", role: "tab", onclick: () => app.set({ tab: name }) }, title),
  );

  const refresh = oneAtATime(async () => {
    const { tab, step } = app.state;
    if (step === null) return;
    await made.get(tab).update();
    Object.assign(panel.dataset, { tab, shows: step });
  }, app.fail);

  app.set({ tab: app.memory.tab ?? (app.overview.steps ? tabs[0].name : "whole_graph") });
  app.watch(["tab"], ({ tab }) => {
    app.memory.tab = tab;
    const open = tabs.find(({ name }) => name === tab);
    buttons.forEach((each, i) => each.setAttribute("aria-selected", tabs[i] === open));
    if (!made.has(tab)) made.set(tab, open.create(app));
    fill(panel, made.get(tab).element);
  });
  let shown = "";
  app.watch(["tab", "step", "verdicts", "finished"], ({ tab, step, verdicts, finished }) => {
    const wanted = [tab, step, step < verdicts.length, finished].join();
    if (wanted !== shown) refresh();
    shown = wanted;
  });
  return h(".px-tabs", {}, h(".px-tab-strip", { role: "tablist" }, buttons), panel);
}
