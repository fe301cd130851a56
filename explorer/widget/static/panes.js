// The drawings before and after the step.
import { fill, h, svg, zoomButtons } from "./dom.js";
import { count } from "./format.js";
import { createViewport } from "./viewport.js";

const LEGEND = [
  ["removed", "−", "removed"],
  ["added", "+", "added"],
  ["changed", "~", "changed"],
  ["matched", "=", "matched and kept"],
  ["involved", "!", "part of the fault"],
];

export function createPanes(app) {
  const sides = app.overview.steps ? ["before", "after"] : ["graph"];
  const canvases = sides.map((side) => createCanvas(app, side));
  const viewport = createViewport(canvases, app.signal);
  const legend = h(".px-legend");
  const element = h(
    ".px-panes",
    {},
    sides.map((side, i) =>
      h(".px-pane", { "data-side": side }, h(".px-label", {}, side), canvases[i]),
    ),
    h(".px-pane-footer", {}, legend, h(".px-buttons", {}, zoomButtons(viewport, ["Zoom out", "Zoom in", "Show all"]))),
  );

  app.watch(["picture"], ({ picture }) => {
    if (!picture) return;
    // The markup is written by explorer.draw, which escapes every name.
    canvases.forEach((canvas, i) => (canvas.firstChild.innerHTML = picture.sides[i]?.markup ?? ""));
    const largest = (key) => Math.max(1, ...picture.sides.map((side) => side[key]));
    viewport.frame({ width: largest("width"), height: largest("height"), focus: picture.focus });
    fill(legend, legendItems(element), picture.leftOut > 0 && leftOut(picture.leftOut));
  });
  app.watch(["picture", "selected"], ({ selected }) => {
    for (const node of element.querySelectorAll(".px-node")) {
      node.classList.toggle("px-selected", Number(node.dataset.op) === selected?.op);
    }
  });
  return element;
}

function createCanvas(app, side) {
  const onclick = ({ target }) => {
    const node = target.closest(".px-node");
    if (!node) return;
    const op = Number(node.dataset.op);
    if (target.closest(".px-expand")) app.set({ expanded: [...app.state.expanded, op] });
    else app.select(op, side);
  };
  return svg("svg.px-drawing", { role: "img", "aria-label": side, onclick }, svg("g"));
}

function legendItems(panes) {
  return LEGEND.filter(([status]) => panes.querySelector(`.px-node.px-${status}`)).map(
    ([status, sign, meaning]) => h("span", {}, h(`b.px-mark.px-${status}`, {}, sign), meaning),
  );
}

function leftOut(number) {
  return h("span", {}, `${count(number, "more op")} not drawn`);
}
