// Puts the parts together. It knows nothing of Jupyter: `request` is its only source of data.
import { followChecks } from "./checks.js";
import { createControls, createSentence } from "./controls.js";
import { createDetails } from "./details.js";
import { button, fill, h } from "./dom.js";
import { createHeader } from "./header.js";
import { createMoves, handleKeys } from "./navigation.js";
import { createPanes } from "./panes.js";
import { createPassList } from "./passes.js";
import { followPictures } from "./pictures.js";
import { createStore } from "./store.js";
import { createTabs } from "./tabs.js";
import { createWhatIfBar } from "./what_if.js";

/** `memory` is an object for what the parts keep when another trace goes on show. */
export async function mount(host, { request, tabs, signal, step = 0, memory = {}, offline = false }) {
  // Without this attribute JupyterLab takes the arrow keys, and MathJax would read "$" in names.
  const root = h(".px.tex2jax_ignore.mathjax_ignore", {
    tabindex: 0,
    "data-lm-suppress-shortcuts": true,
  });
  host.append(root);
  let overview;
  try {
    overview = await request("overview");
  } catch (error) {
    root.append(h(".px-error", { role: "alert" }, error.message));
    return null;
  }
  const app = createApp({ request, signal, overview, step, memory, offline });
  const moves = createMoves(app);
  const stage = h(".px-stage", {}, createPanes(app), createDetails(app));
  const main = h(".px-main", {}, createControls(app, moves), createSentence(app), stage);
  const body = h(".px-body", {}, createPassList(app), main);
  fill(root, createHeader(app), createWhatIfBar(app), createErrorBar(app), body, createTabs(app, tabs));
  handleKeys(root, app, moves);
  app.watch(["step", "finished"], (state) => {
    if (state.step !== null) root.dataset.step = state.step;
    root.dataset.checks = state.finished ? "finished" : "running";
  });
  followPictures(app);
  followChecks(app);
  return app;
}

function createApp({ request, signal, overview, step, memory, offline }) {
  const store = createStore({
    wanted: step, // the step asked for
    step: null, // the step on show, which follows once its picture is here
    picture: null,
    expanded: [], // ops whose neighbours are drawn too
    selected: null, // { op, side }
    verdicts: [],
    drifts: [],
    outcome: null, // { name, headline, findings }, once all is checked
    finished: false,
    waiting: false,
    error: null,
  });
  const go = (index) => {
    const wanted = Math.max(0, Math.min(overview.steps - 1, index));
    if (wanted !== store.state.wanted) store.set({ wanted, expanded: [] });
  };
  return {
    ...store,
    request,
    signal,
    overview,
    memory,
    offline, // true in an exported page
    go,
    select: (op, side = "after") => store.set({ selected: op == null ? null : { op, side } }),
    fail: (error) => store.set({ error }),
    /** The number of steps done once the step on show is. */
    position: () => Math.min(store.state.step + 1, overview.steps),
    passAt: (index) => overview.passes.find((pass) => pass.start <= index && index < pass.stop),
  };
}

function createErrorBar(app) {
  const bar = h(".px-error", { role: "alert" });
  const dismiss = button("✕", "Dismiss", () => app.set({ error: null }));
  app.watch(["error"], ({ error }) => {
    bar.hidden = !error;
    bar.className = error?.needsKernel ? "px-notice" : "px-error";
    bar.setAttribute("role", error?.needsKernel ? "status" : "alert");
    fill(bar, h("span", {}, error?.message), dismiss);
  });
  app.watch(["wanted", "tab"], ({ error }) => error?.needsKernel && app.set({ error: null }));
  return bar;
}
