// Draws the op of a picked row among its neighbours, with what is at fault marked.
import { fill, h, svg } from "../dom.js";
import { count } from "../format.js";
import { createViewport } from "../viewport.js";

export function createSpotlight(app) {
  const onclick = ({ target }) => {
    const node = target.closest(".px-node");
    if (node) app.select(Number(node.dataset.op));
  };
  const canvas = svg("svg.px-drawing", { role: "img", "aria-label": "The picked op", onclick }, svg("g"));
  const viewport = createViewport([canvas], app.signal);
  const [caption, legend] = [h(".px-why-caption"), h(".px-legend")];
  let wanted = null;

  function clear(hint = "Pick a row to see it drawn.") {
    wanted = null;
    fill(caption, h("span.px-quiet", {}, hint));
    fill(legend);
    fill(canvas.firstChild);
  }

  /** `draw` has the parameters of the request, and `text` goes above the drawing. */
  async function show(draw, text) {
    wanted = draw;
    try {
      const picture = await app.request("spotlight", draw);
      if (wanted !== draw) return;
      fill(caption, text);
      // The markup is written by explorer.draw, which escapes every name.
      canvas.firstChild.innerHTML = picture.markup;
      fill(legend, legendItems(canvas, draw));
      viewport.frame(picture);
    } catch (error) {
      if (wanted === draw) clear(error.needsKernel ? "This drawing needs the live widget." : error.message);
    }
  }

  return { element: h(".px-why-drawing", {}, caption, h(".px-why-canvas", {}, canvas), legend), show, clear };
}

function legendItems(canvas, { at, culprit }) {
  const item = (status, sign, meaning) =>
    canvas.querySelector(`.px-node.px-${status}`) && h("span", {}, h(`b.px-mark.px-${status}`, {}, sign), meaning);
  return [
    item("matched", "=", culprit == null ? "the match" : "the rule starts here"),
    item("involved", "!", "at fault"),
    h("span.px-moment", {}, at ? `after step ${count(at - 1)}` : "original model"),
  ];
}
