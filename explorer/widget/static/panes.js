// @ts-check
// The drawings before and after the step, or of one op among its neighbours.
/** @import { App } from "./types.js" */
/** @import { Box, Side } from "./arrangement.js" */
import { arrange, offset } from "./arrangement.js";
import { button, fill, h, icon, link, svg, zoomButtons } from "./dom.js";
import { count } from "./format.js";
import { createViewport } from "./viewport.js";

const LEGEND = [
  ["removed", "−", "removed"],
  ["added", "+", "added"],
  ["changed", "~", "changed"],
  ["rewired", "→", "has a new operand"],
  ["matched", "=", "matched and kept"],
  ["involved", "!", "part of the fault"],
];
const FULL_SCREEN_ICON = "M9.5 3H13v3.5M13 3 9 7M6.5 13H3V9.5M3 13l4-4";
const LARGEST_ON_FULL_SCREEN = 1.7;

/** @param {App} app */
export function createPanes(app) {
  const names = app.overview.steps ? ["before", "after"] : ["graph"];
  const canvases = names.map((name) => createCanvas(app, name));
  const labels = names.map((name) => h(".px-label", {}, name));
  const panes = names.map((name, i) =>
    h(".px-pane", { "data-side": name }, labels[i], canvases[i]),
  );
  const [room, sheet] = [h(".px-room"), h(".px-sheet", {}, panes)];
  const [legend, notice] = [h(".px-legend"), h(".px-pane-notice", { role: "status" })];
  const viewport = createViewport(canvases, app.signal, () => tell());
  const showAll = () => fit({ smallest: 0.05 });
  const zooms = zoomButtons({ ...viewport, showAll }, ["Zoom out", "Zoom in", "Show all"]);
  const buttons = h(".px-buttons", {}, zooms, fullScreenButton(room));
  const footer = h(".px-pane-footer", {}, legend, notice, buttons);
  const element = h(".px-panes", {}, room, sheet, footer);
  /** @type {(Side & { markup: string, changed: Box })[]} */
  let sides = [];

  function fit(limits = {}) {
    if (!sides.length || !room.clientWidth) return;
    const largest = room.closest(":fullscreen") ? LARGEST_ON_FULL_SCREEN : undefined;
    const space = { width: room.clientWidth, height: room.clientHeight };
    const { isStacked, scale, panes: sizes } = arrange(sides, space, { largest, ...limits });
    sheet.classList.toggle("px-stacked", isStacked);
    sizes.forEach(({ width, height }, i) => {
      panes[i].style.flexGrow = String(isStacked ? 1 : width);
      panes[i].style.setProperty("--px-needed", `${height}px`);
    });
    const tallest = Math.max(...sides.map((side) => side.height));
    sides.forEach(({ width, height, core, changed }, i) => {
      const box = canvases[i].getBoundingClientRect();
      // Side by side, both start at one height, so that shared ops are level.
      const level = isStacked ? core : sides[0].core;
      // Where the step's ops do not all fit, those that it only matched give way.
      const across = core.width * scale > box.width ? changed : core;
      const x = offset(box.width / scale, width, [across.x, across.width]);
      const y = offset(box.height / scale, isStacked ? height : tallest, [level.y, level.height]);
      drawingIn(canvases[i]).setAttribute("transform", `translate(${x} ${y})`);
    });
    viewport.move({ x: 0, y: 0, scale });
  }

  function tell() {
    const { picture, expanded, drawnOp } = app.state;
    const hidden = outOfView(canvases);
    fill(
      notice,
      drawnOp != null && link("Back to the step", () => app.set({ drawnOp: null })),
      expanded.length > 0 && link("Fold again", () => app.set({ expanded: [] })),
      picture?.leftOut > 0 && h("span", {}, `${count(picture.leftOut, "more op")} not drawn`),
      hidden > 0 && h("b.px-out-of-view", {}, `${count(hidden, "marked op")} out of view`),
      hidden > 0 && link("Show all", showAll),
    );
  }

  app.watch(["picture"], ({ picture }) => {
    if (!picture) return;
    sides = picture.sides;
    const isOfAnOp = picture.op !== undefined;
    if (isOfAnOp) element.dataset.drawnOp = picture.op;
    else delete element.dataset.drawnOp;
    labels[0].textContent = isOfAnOp ? "op" : names[0];
    panes.forEach((pane, i) => {
      pane.hidden = isOfAnOp && i > 0;
      // The markup is written by explorer.draw, which escapes every name.
      drawingIn(canvases[i]).innerHTML = sides[i]?.markup ?? "";
    });
    fill(legend, !isOfAnOp && legendItems(sheet));
    fit();
  });
  app.watch(["picture", "selected"], ({ selected }) => {
    for (const node of sheet.querySelectorAll(".px-node")) {
      node.classList.toggle("px-selected", node.getAttribute("data-op") === `${selected?.op}`);
    }
  });
  const observer = new ResizeObserver(() => fit());
  observer.observe(room);
  app.signal.addEventListener("abort", () => observer.disconnect());
  return element;
}

/**
 * The viewport moves the outer group, and the inner one has the drawing's own place.
 * @param {App} app
 * @param {string} side
 */
function createCanvas(app, side) {
  const expand = (/** @type {number} */ id) => app.set({ expanded: [...app.state.expanded, id] });
  const onclick = (/** @type {{ target: Element }} */ { target }) => {
    const node = target.closest(".px-node");
    if (!(node instanceof SVGElement)) return;
    const operand = target.closest(".px-operand")?.getAttribute("data-holds")?.split(" ")[0];
    // What a step adds or removes is shown as the side that has it knows it.
    const moment = app.state.drawnOp == null ? side : "after";
    if (node.dataset.bundle) expand(Number(node.dataset.bundle));
    else if (target.closest(".px-expand")) expand(Number(node.dataset.op));
    else app.select(Number(operand ?? node.dataset.op), moment);
  };
  const attributes = { role: "img", "aria-label": side, onclick };
  return svg("svg.px-drawing", attributes, svg("g", {}, svg("g")));
}

/** @param {Element} canvas */
function drawingIn(canvas) {
  return canvas.children[0].children[0];
}

/**
 * How many of the step's own ops are not wholly inside their pane.
 * @param {Element[]} canvases
 */
function outOfView(canvases) {
  const hidden = new Set();
  for (const canvas of canvases) {
    const pane = canvas.getBoundingClientRect();
    for (const node of canvas.querySelectorAll(".px-node:not(.px-context)")) {
      const { left, right, top, bottom } = node.children[0].getBoundingClientRect();
      const past = Math.max(
        pane.left - left,
        right - pane.right,
        pane.top - top,
        bottom - pane.bottom,
      );
      const ops = node.getAttribute("data-holds") ?? node.getAttribute("data-op") ?? "";
      if (past > 1) ops.split(" ").forEach((op) => hidden.add(op));
    }
  }
  return hidden.size;
}

/** @param {Element} inside any part of the widget */
function fullScreenButton(inside) {
  const toggle = () =>
    document.fullscreenElement
      ? document.exitFullscreen()
      : inside.closest(".px")?.requestFullscreen();
  return document.fullscreenEnabled && button(icon(FULL_SCREEN_ICON), "Full screen", toggle);
}

/** @param {Element} sheet */
function legendItems(sheet) {
  const isUsed = (/** @type {string} */ status) =>
    sheet.querySelector(`.px-node.px-${status}, .px-${status}-operand`);
  return LEGEND.filter(([status]) => isUsed(status)).map(([status, sign, meaning]) =>
    h("span", {}, h(`b.px-mark.px-${status}`, {}, sign), meaning),
  );
}
