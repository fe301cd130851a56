// Keeps the picture in line with the wanted step, and fetches the next two ahead of time.
import { oneAtATime, requestKey } from "./transport.js";

const KEPT_PICTURES = 200;
const PATIENCE_MS = 1200;

export function followPictures(app) {
  const fetchPicture = createCache(app);
  let shownKey = null;

  const refresh = oneAtATime(async () => {
    const { wanted, expanded, step: previous } = app.state;
    const parameters = parametersOf(app, wanted, expanded);
    const key = requestKey("picture", parameters);
    if (key === shownKey) return;
    const timer = setTimeout(() => app.set({ waiting: true }), PATIENCE_MS);
    const picture = await fetchPicture(parameters).catch((error) => {
      app.fail(error);
      return { summary: "This step could not be drawn.", sides: [], leftOut: 0 };
    });
    clearTimeout(timer);
    shownKey = key;
    app.set({ step: wanted, picture, waiting: false });
    if (app.state.wanted === wanted) fetchAhead(wanted, wanted < previous ? -1 : 1);
  }, app.fail);

  function fetchAhead(from, direction) {
    for (const step of [from + direction, from + 2 * direction]) {
      if (step < 0 || step >= app.overview.steps) return;
      // A failure is reported if the user goes there.
      fetchPicture(parametersOf(app, step, [])).catch(() => {});
    }
  }

  app.watch(["wanted", "expanded", "verdicts"], refresh);
}

function parametersOf(app, step, expanded) {
  const involved = app.state.verdicts[step]?.involved;
  return { step, ...(involved && { involved }), ...(expanded.length && !app.offline && { expanded }) };
}

function createCache(app) {
  const kept = new Map();
  return (parameters) => {
    const key = requestKey("picture", parameters);
    if (!kept.has(key)) {
      if (kept.size >= KEPT_PICTURES) kept.delete(kept.keys().next().value);
      const picture = app.request("picture", parameters);
      picture.catch(() => kept.delete(key));
      kept.set(key, picture);
    }
    return kept.get(key);
  };
}

/** Draws `op` among its neighbours in place of the step, until the user moves on. */
export function drawOp(app, op) {
  app.set({ drawnOp: op });
}
