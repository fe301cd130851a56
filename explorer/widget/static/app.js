// @ts-check
// Puts the parts together. It knows nothing of Jupyter: `request` is its only source of data.
/** @import { App, Json, Overview, Request } from "./types.js" */
import { followChecks } from "./checks.js";
import { createControls, createSentence } from "./controls.js";
import { createDetails } from "./details.js";
import { button, fill, h } from "./dom.js";
import { NO_FILTER, followFilter } from "./filter.js";
import { createHeader } from "./header.js";
import { createMoves } from "./moves.js";
import { handleKeys } from "./navigation.js";
import { createPanes } from "./panes.js";
import { createPassList } from "./passes.js";
import { followPictures } from "./pictures.js";
import { createStore } from "./store.js";
import { createStory } from "./story.js";
import { createTabs } from "./tabs.js";
import { createWhatIfBar } from "./what_if.js";

/**
 * @typedef {object} Options
 * @property {Request} request
 * @property {unknown[]} tabs
 * @property {AbortSignal} signal
 * @property {number} [step]
 * @property {Json} [memory] What the parts keep when another trace goes on show.
 * @property {boolean} [offline] True in an exported page.
 */

/**
 * @param {HTMLElement} host
 * @param {Options} options
 */
export async function mount(host, options) {
  // MathJax would read "$" in names.
  const root = h(".px.tex2jax_ignore.mathjax_ignore", { tabindex: 0 });
  host.append(root);
  let overview;
  try {
    overview = await options.request("overview");
  } catch (error) {
    root.append(h(".px-error", { role: "alert" }, /** @type {Error} */ (error).message));
    return null;
  }
  const app = createApp(overview, options);
  const moves = createMoves(app);
  followFilter(app);
  const stage = h(".px-stage", {}, createPanes(app), createDetails(app));
  const main = h(".px-main", {}, createControls(app, moves), createSentence(app), stage);
  const body = h(".px-body", {}, createPassList(app), main);
  fill(
    root,
    createHeader(app),
    createWhatIfBar(app),
    createErrorBar(app),
    body,
    createTabs(app, options.tabs),
  );
  handleKeys(root, app, moves);
  app.watch(["step", "finished", "kernelLoss"], ({ step, finished, kernelLoss }) => {
    if (step !== null) root.dataset.step = String(step);
    root.dataset.checks = finished ? "finished" : kernelLoss ? "stopped" : "running";
  });
  followPictures(app);
  followChecks(app);
  return app;
}

/**
 * @param {Overview} overview
 * @param {Options} options
 * @returns {App}
 */
function createApp(overview, { request, signal, step = 0, memory = {}, offline = false }) {
  const store = createStore({
    wanted: step, // the step asked for
    step: null, // the step on show, which follows once its picture is here
    picture: null,
    drawnOp: null, // the op that is drawn in place of the step
    expanded: [], // ops whose neighbours are drawn too
    selected: null, // { op, side }
    filter: NO_FILTER,
    kept: null, // the steps that the filter keeps, if one is on
    verdicts: [],
    drifts: [],
    outcome: null, // once all is checked
    finished: false,
    waiting: false,
    error: null,
    kernelLoss: null, // the first error that said that the kernel is gone
  });
  return {
    ...store,
    request,
    signal,
    overview,
    story: createStory(overview),
    memory,
    offline,
    go(index) {
      const wanted = Math.max(0, Math.min(overview.steps - 1, index));
      store.set({ drawnOp: null, ...(wanted !== store.state.wanted && { wanted, expanded: [] }) });
    },
    select: (op, side = "after") => store.set({ selected: op == null ? null : { op, side } }),
    fail(error) {
      if (store.state.kernelLoss) return;
      const isGone = /** @type {Json | null} */ (error)?.kernelIsGone;
      store.set(isGone ? { kernelLoss: error, error: null, waiting: false } : { error });
    },
    /** The number of steps done once the step on show is. */
    position: () => Math.min(store.state.step + 1, overview.steps),
    passAt: (index) => overview.passes.find((pass) => pass.start <= index && index < pass.stop),
  };
}

/**
 * A lost kernel is no fault, and it lasts: its notice is calm, and cannot be dismissed.
 * @param {App} app
 */
function createErrorBar(app) {
  const bar = h(".px-error", { role: "alert" });
  const dismiss = button("✕", "Dismiss", () => app.set({ error: null }));
  app.watch(["error", "kernelLoss"], ({ error, kernelLoss }) => {
    bar.hidden = !(kernelLoss ?? error);
    bar.className = kernelLoss || error?.needsKernel ? "px-notice" : "px-error";
    bar.setAttribute("role", error?.needsKernel ? "status" : "alert");
    fill(bar, h("span", {}, (kernelLoss ?? error)?.message), !kernelLoss && dismiss);
  });
  app.watch(["wanted", "tab"], ({ error }) => error?.needsKernel && app.set({ error: null }));
  return bar;
}
