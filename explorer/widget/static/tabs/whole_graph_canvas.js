// The drawing: which groups are open, and where the view rests.
import { svg } from "../dom.js";
import { createViewport } from "../viewport.js";
import { drawScene } from "./whole_graph_drawing.js";
import { ancestors, wire } from "./whole_graph_model.js";
import { createPatcher } from "./whole_graph_patch.js";
import { createScene } from "./whole_graph_scene.js";

// Every step lays out all the boxes.
const MAX_BOXES = 1200;
const FIRST_SCALE = 0.66;
const READABLE_SCALE = 0.9;
const EDGE_ROOM = 24;

/** `getLook()` gives what `drawScene` needs to know of the tab's state. */
export function createCanvas(app, getLook) {
  const element = svg("svg.px-drawing.px-whole-drawing", { "aria-label": "The whole graph" }, svg("g"));
  const viewport = createViewport([element], app.signal);
  const patch = createPatcher(element.firstChild);
  const flows = new Map();
  // Groups that were opened only to show something close again when the next thing is shown.
  let [open, passing] = [new Set(), new Set()];
  let moment, wiring, scene;
  // Until the user takes over, the view keeps the whole graph in sight.
  let isUntouched = true;
  const touch = () => (isUntouched = false);
  element.addEventListener("pointerdown", touch);
  element.addEventListener("wheel", (event) => (event.ctrlKey || event.metaKey) && touch(), { passive: true });

  const arrange = () => (scene = createScene(moment, wiring, (group) => open.has(group) || passing.has(group), flows, room()));
  const boxOf = (item) => [item, ...ancestors(item)].map((each) => scene.boxes.get(each)).find(Boolean);
  const room = () => element.getBoundingClientRect();

  function paint() {
    const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
    patch(drawScene(scene, moment, { ...getLook(), wiring }));
    if (focused) element.querySelector(`[data-key="${focused}"]`)?.focus({ preventScroll: true });
  }

  /** Lays out afresh, and pans so that the first of `anchors` that is still drawn stays put. */
  function rearrange(anchors) {
    const before = scene.boxes;
    arrange();
    const anchor = anchors.find((item) => before.has(item) && scene.boxes.has(item)) ?? moment.root;
    const [was, now, view] = [before.get(anchor), scene.boxes.get(anchor), viewport.view()];
    viewport.move({ ...view, x: view.x + (was.x - now.x) * view.scale, y: view.y + (was.y - now.y) * view.scale });
  }

  function nearestTheMiddle() {
    const [{ x, y, scale }, { width, height }] = [viewport.view(), room()];
    const distance = (box) => Math.hypot(x + (box.x + box.width / 2) * scale - width / 2, y + (box.y + box.height / 2) * scale - height / 2);
    return [...scene.boxes.values()].filter((box) => !box.isOpen).sort((a, b) => distance(a) - distance(b)).map(({ item }) => item);
  }

  /** A box out of sight goes to the middle if `isCentred`, or else no further than it must. */
  function bringIntoView(box, isCentred, mustMove = false) {
    const [view, { width, height }] = [viewport.view(), room()];
    const scale = isCentred ? Math.max(view.scale, READABLE_SCALE) : view.scale;
    const slide = (offset, start, size, space) => {
      const [low, high] = [EDGE_ROOM - start * scale, space - EDGE_ROOM - (start + size) * scale];
      if (!mustMove && scale === view.scale && low <= offset && offset <= high) return offset;
      return isCentred && low <= high ? (low + high) / 2 : Math.max(low, Math.min(high, offset));
    };
    viewport.move({ x: slide(view.x, box.x, box.width, width), y: slide(view.y, box.y, box.height, height), scale });
  }

  function showAll() {
    viewport.frame(scene);
    viewport.showAll();
  }

  function overflows() {
    const [{ x, y, scale }, { width, height }] = [viewport.view(), room()];
    return Math.min(x, y, width - x - scene.width * scale, height - y - scene.height * scale) < -EDGE_ROOM / 2;
  }

  function keepInSight() {
    if (isUntouched && overflows()) showAll();
  }

  /** Opens the outermost layers, then level after level, for as long as the whole stays readable. */
  function openWhatFits() {
    const { width, height } = room();
    const attempt = (groups) => {
      const before = open;
      open = new Set([...open, ...groups]);
      arrange();
      if (Math.min(width / scene.width, height / scene.height) < FIRST_SCALE) open = before;
      return open !== before;
    };
    const level = (depth) => moment.groups.filter((group) => group.depth === depth && moment.members.has(group) && (depth === 1 || open.has(group.parent)));
    open = new Set();
    if (!attempt(level(1))) for (const group of level(1)) if (group.kind !== "part") attempt([group]);
    for (let depth = 2; level(depth).length && attempt(level(depth)); ) depth++;
    arrange();
    showAll();
  }

  function replaceOpen(groups) {
    touch();
    [open, passing] = [new Set(groups), new Set()];
    arrange();
    paint();
    showAll();
  }

  return {
    element,
    paint,
    showAll,
    zoom(factor) {
      touch();
      viewport.zoom(factor);
    },
    /** For when the tab's size has changed. Call `paint` afterwards. */
    refit: () => (isUntouched ? openWhatFits() : showAll()),
    keepInSight,
    linkAt: (key) => scene.edges.find(({ link }) => link.key === key)?.link,
    itemAt: (key) => [...scene.boxes.keys()].find((item) => item.key === key),
    /** Call `paint` afterwards. */
    setMoment(next) {
      [moment, wiring] = [next, wire(next)];
      if (!scene) return openWhatFits();
      rearrange(nearestTheMiddle());
      keepInSight();
    },
    toggle(group) {
      touch();
      [open, passing] = [new Set([...open, ...passing]), new Set()];
      if (!open.delete(group)) open.add(group);
      rearrange([group]);
      bringIntoView(scene.boxes.get(group), false);
      paint();
    },
    /** Opens the groups around `ops`, and brings the first into view. Call `paint` afterwards. */
    reveal(ops, isClicked = false) {
      if (!ops.length) return;
      const closed = ops.flatMap((op) => ancestors(op.item)).filter((group) => !open.has(group));
      const opensMore = closed.some((group) => !passing.has(group));
      if (opensMore) passing = new Set(closed);
      touch();
      rearrange([ops[0].item, ...ancestors(ops[0].item)]);
      const box = boxOf(ops[0].item);
      if (box) bringIntoView(box.isOpen ? { ...box, width: 200, height: 40 } : box, !isClicked, opensMore);
    },
    closeAll: () => replaceOpen([]),
    /** Opens groups, the outer ones first, up to a limit. Gives whether that was all of them. */
    openAll() {
      const groups = moment.groups.filter((group) => moment.members.has(group)).sort((a, b) => a.depth - b.depth);
      let boxes = 0;
      const chosen = groups.filter((group) => (boxes += group.children.filter((child) => moment.members.has(child)).length) <= MAX_BOXES);
      replaceOpen(chosen);
      return chosen.length === groups.length;
    },
  };
}
