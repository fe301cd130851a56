// @ts-check
// Keeps the picture in line with the wanted step, and fetches the next two ahead of time.
/** @import { App, Json } from "./types.js" */
import { oneAtATime, requestKey } from "./transport.js";

const KEPT_PICTURES = 200;
const PATIENCE_MS = 1200;
const NOT_DRAWN = { summary: "This step could not be drawn.", sides: [], leftOut: 0 };

/** @param {App} app */
export function followPictures(app) {
  const fetchPicture = createCache(app);
  let shownKey = "";

  const refresh = oneAtATime(async () => {
    const { wanted, expanded, drawnOp, step: previous } = app.state;
    const parameters =
      drawnOp == null ? parametersOf(app, wanted, expanded) : { step: wanted, op: drawnOp };
    const key = requestKey("picture", parameters);
    if (key === shownKey) return;
    const timer = setTimeout(() => app.set({ waiting: true }), PATIENCE_MS);
    const picture = await fetchPicture(parameters).catch((error) => {
      app.fail(error);
      return error.kernelIsGone ? null : NOT_DRAWN;
    });
    clearTimeout(timer);
    // With no kernel, all that is on show stays about one step.
    if (!picture) return app.set({ wanted: previous ?? wanted, waiting: false });
    shownKey = key;
    app.set({ step: wanted, picture, waiting: false });
    if (app.state.wanted === wanted) fetchAhead(wanted, wanted < (previous ?? 0) ? -1 : 1);
  }, app.fail);

  /**
   * @param {number} from
   * @param {number} direction
   */
  function fetchAhead(from, direction) {
    for (const step of [from + direction, from + 2 * direction]) {
      if (step < 0 || step >= app.overview.steps) return;
      // A failure is reported if the user goes there.
      fetchPicture(parametersOf(app, step, [])).catch(() => {});
    }
  }

  app.watch(["wanted"], () => app.set({ drawnOp: null }));
  app.watch(["wanted", "expanded", "verdicts", "drawnOp"], refresh);
}

/**
 * Draws `op` among its neighbours in place of the step, until the user moves on. An exported page
 * has no such drawings, so it shows the op in the whole graph.
 * @param {App} app
 * @param {number} op
 */
export function drawOp(app, op) {
  app.set(app.offline ? { tab: "whole_graph", reveal: { op } } : { drawnOp: op });
}

/**
 * @param {App} app
 * @param {number} step
 * @param {number[]} expanded
 */
function parametersOf(app, step, expanded) {
  const involved = app.state.verdicts[step]?.involved;
  // Any bundle opens them all, so an exported page holds one more picture, for the first.
  const opened = app.offline ? [-1] : expanded;
  return { step, ...(involved && { involved }), ...(expanded.length && { expanded: opened }) };
}

/** @param {App} app */
function createCache(app) {
  /** @type {Map<string, Promise<Json>>} */
  const kept = new Map();
  return (/** @type {Json} */ parameters) => {
    const key = requestKey("picture", parameters);
    let picture = kept.get(key);
    if (!picture) {
      if (kept.size >= KEPT_PICTURES) kept.delete(kept.keys().next().value ?? "");
      picture = app.request("picture", parameters);
      picture.catch(() => kept.delete(key));
      kept.set(key, picture);
    }
    return picture;
  };
}
