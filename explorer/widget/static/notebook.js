// @ts-check
// Connects the front end to a widget's model. Each trace that has been on show keeps its own
// mounted app, which is out of the page while another is on show. So going back loses nothing.
import { mount } from "./app.js";
import { h } from "./dom.js";
import { createFamily } from "./family.js";
import { kernelTransport } from "./kernel.js";
import { oneAtATime, withAnswers } from "./transport.js";

/** @import { Model } from "./kernel.js" */
/** @import { App, Json, Request } from "./types.js" */

/**
 * @typedef {object} Page
 * @property {App | null} app Null if the trace could not be opened.
 * @property {HTMLElement} root
 * @property {AbortController} life
 * @property {(() => void) | null} restoreScrolling
 */

const ORIGINAL = 0;

/** @type {Map<string, number>} How many views each widget has in this page. */
const viewCounts = new Map();

/**
 * @param {{ model: Model, el: HTMLElement }} view
 * @param {unknown[]} tabs
 */
export function render({ model, el }, tabs) {
  const life = new AbortController();
  /** @type {Map<number, Page>} */
  const pages = new Map();
  /** @type {Page | undefined} */
  let shown;

  /** @param {unknown} error */
  const fail = (error) => shown?.app?.fail(error);
  const requestsOf = kernelTransport(model, life.signal, (error) => freeze(shown?.app, error));
  const family = createFamily({ request: requestsOf(ORIGINAL), signal: life.signal, fail });
  const memory = { family };

  /**
   * @param {number} number
   * @returns {Promise<Page>}
   */
  async function openPage(number) {
    const own = new AbortController();
    const { signal } = own;
    const live = checkingOnShow(requestsOf(number), () => family.whenShown(number));
    const request = withAnswers(model.get("_opening"), live);
    const options = { request, tabs, signal, memory, step: model.get("step") };
    const app = /** @type {App | null} */ (await mount(el, options));
    if (life.signal.aborted) own.abort();
    if (app) linkStep(app, model, () => sessionOf(model) === number);
    const root = /** @type {HTMLElement} */ (el.lastElementChild);
    return { app, root, life: own, restoreScrolling: null };
  }

  const swap = oneAtATime(async () => {
    const [number, leaving] = [sessionOf(model), shown];
    if (leaving && leaving === pages.get(number)) return;
    const hadKeys = el.contains(document.activeElement);
    family.set({ shown: number });
    const page = pages.get(number) ?? (await openPage(number));
    pages.set(number, page);
    if (leaving) leaving.restoreScrolling = saveScrolling(leaving.root);
    if (leaving) leaving.root.replaceWith(page.root);
    shown = page;
    page.restoreScrolling?.();
    leaving?.app?.set({ isHidden: true });
    page.app?.set({ isHidden: false });
    page.app?.go(model.get("step"));
    if (hadKeys) page.root.focus({ preventScroll: true });
    family.refresh();
  }, fail);

  family.watch(["rows"], ({ rows }) => {
    for (const [number, page] of pages) {
      if (page === shown || rows.some((row) => row.number === number)) continue;
      page.life.abort();
      pages.delete(number);
    }
  });

  const hiding = hideStill(model.get("_still_marker"));
  model.on("change:_opening", swap);
  swap();
  countViews(model, 1);
  return () => {
    model.off("change:_opening", swap);
    for (const page of pages.values()) page.life.abort();
    life.abort();
    hiding.remove();
    countViews(model, -1);
  };
}

/**
 * The kernel may free a widget that has no view.
 * @param {Model} model
 * @param {number} change
 */
function countViews(model, change) {
  const key = model.get("_still_marker");
  viewCounts.set(key, (viewCounts.get(key) ?? 0) + change);
  model.set("_views", viewCounts.get(key));
  try {
    model.save_changes();
  } catch {
    // The widget was closed, so nothing is listening.
  }
}

/**
 * @param {Model} model
 * @returns {number}
 */
function sessionOf(model) {
  return model.get("_opening").find((/** @type {Json} */ each) => each.kind === "session").result;
}

/**
 * Asking for verdicts starts the checks. Those of a hidden trace would slow the one on show.
 * @param {Request} request
 * @param {() => Promise<void>} whenShown
 * @returns {Request}
 */
function checkingOnShow(request, whenShown) {
  return async (kind, parameters) => {
    if (kind === "checks") await whenShown();
    return request(kind, parameters);
  };
}

/**
 * With no kernel, a picture that was fetched ahead would stand beside another step's tab.
 * @param {App | null | undefined} app
 * @param {Error} error
 */
function freeze(app, error) {
  if (!app) return;
  if (app.state.step !== null) app.go(app.state.step);
  app.go = () => app.fail(error);
  app.fail(error);
}

/**
 * An element forgets how far it was scrolled when it leaves the page.
 * @param {HTMLElement} root
 */
function saveScrolling(root) {
  const places = [...root.querySelectorAll(":not(svg, svg *)")]
    .map((element) => ({ element, top: element.scrollTop, left: element.scrollLeft }))
    .filter(({ top, left }) => top || left);
  return () => places.forEach(({ element, top, left }) => element.scrollTo({ top, left }));
}

/**
 * The output after the widget's is a picture for readers with no kernel.
 * @param {string} marker
 */
function hideStill(marker) {
  const rule = `.${marker}, .jp-OutputArea-child:has(> .jp-OutputArea-output > .${marker}) { display: none !important; }`;
  return document.head.appendChild(h("style", {}, rule));
}

/**
 * The model's step is that of the trace on show.
 * @param {App} app
 * @param {Model} model
 * @param {() => boolean} isOnShow
 */
function linkStep(app, model, isOnShow) {
  let isOwnChange = false;
  const follow = () => isOwnChange || (isOnShow() && app.go(model.get("step")));
  model.on("change:step", follow);
  app.signal.addEventListener("abort", () => model.off("change:step", follow));
  follow();
  app.watch(["step", "wanted"], ({ step, wanted }) => {
    // Steps that are only passed on the way are not reported, so they cannot echo back.
    if (app.signal.aborted || !isOnShow() || step !== wanted || step === model.get("step")) return;
    isOwnChange = true;
    model.set("step", step);
    isOwnChange = false;
    model.save_changes();
  });
}
