// The Why not tab: four views, beside a drawing of the row that is picked.
import { fill, h } from "../dom.js";
import { createSpotlight } from "./why_not_drawing.js";
import { createMissedFusions } from "./why_not_fusions.js";
import { createMatches } from "./why_not_matches.js";
import { createNearMisses, createOpView } from "./why_not_refusals.js";

const VIEWS = { "What did not fuse": createMissedFusions, "Near misses": createNearMisses, "Selected op": createOpView, "Matches now": createMatches };

export function create(app) {
  const element = h(".px-why");
  const [content, extras] = [h(".px-why-view"), h(".px-why-extras")];
  const spotlight = createSpotlight(app);
  const made = new Map();
  let report = null;

  const buttons = Object.keys(VIEWS).map((title) => h("button", { type: "button", onclick: () => open(title) }, title));
  const bar = h(".px-why-bar", {}, h(".px-segments", {}, buttons), extras);

  function open(title) {
    app.memory.whyNotView = title;
    if (report) update().catch(app.fail);
  }

  async function update() {
    report ??= await app.request("near_misses");
    if (report.unavailable) {
      fill(element, h(".px-empty", {}, report.unavailable));
      return;
    }
    if (!bar.parentNode) fill(element, bar, h(".px-why-body", {}, content, spotlight.element));
    const title = app.memory.whyNotView ?? (report.isAboutFusion ? "What did not fuse" : "Near misses");
    if (!made.has(title)) made.set(title, VIEWS[title](app, spotlight, report));
    const view = made.get(title);
    for (const each of buttons) each.setAttribute("aria-pressed", each.textContent === title);
    const isOpening = content.firstChild !== view.element;
    if (isOpening) {
      fill(content, view.element);
      fill(extras, view.extras);
      spotlight.clear();
      // An export holds no drawings of matches.
      spotlight.element.hidden = app.offline && title === "Matches now";
    }
    await view.update(isOpening);
  }

  // A hidden tab is brought up to date when it is opened.
  app.watch(["selected"], ({ selected }) => selected && element.isConnected && open("Selected op"));
  app.watch(["missesOf"], ({ missesOf }) => missesOf && open("Near misses"));
  if (app.memory.whyNotStep != null) app.go(app.memory.whyNotStep);
  app.memory.whyNotStep = null;
  return { element, update };
}
