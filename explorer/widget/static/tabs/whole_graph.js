// @ts-check
// The whole model at the current step, grouped by layer. It makes one request, whatever the step.
import { createDetails } from "../details.js";
import { fill, h, zoomButtons } from "../dom.js";
import { count } from "../format.js";
import { createSegments, sideLabel } from "../segments.js";
import { createCanvas } from "./whole_graph_canvas.js";
import { createColourings, tallyClasses } from "./whole_graph_colours.js";
import { SIGNS } from "./whole_graph_drawing.js";
import { createFinder } from "./whole_graph_finder.js";
import {
  createModel,
  labelOf,
  nearestSight,
  neighbours,
  search,
  whereIs,
} from "./whole_graph_model.js";
import { describeValues } from "./whole_graph_values.js";

/** @import { App, Json } from "../types.js" */

const PLACE = "whole_graph";
const MAX_REVEALED = 4;
const ZOOM_TITLES = /** @type {[string, string, string]} */ ([
  "Zoom the graph out",
  "Zoom the graph in",
  "Fit the graph",
]);

/** @param {App} app */
export function create(app) {
  const hasSteps = app.overview.steps > 0;
  // With no steps, the stage would only show a piece of the same graph.
  const kept = (app.memory[PLACE] ??= { colouring: "Pass", isLarge: !hasSteps, follows: false });
  /** @type {Json} */
  const colourings = createColourings(app);
  const colouring = () => colourings[hasSteps ? kept.colouring : "Precision"];
  /** @type {Json} */
  const state = { model: null, moment: null, side: "after", hits: [], picked: null, clicked: null };
  const selectedOp = () => state.model.ops.get(app.state.selected?.op);
  const canvas = createCanvas(app, () => ({
    colouring: colouring(),
    hits: new Set(state.hits),
    selected: selectedOp(),
    picked: state.picked,
    near: neighbours(selectedOp(), state.moment),
  }));
  const zoom = h(".px-buttons.px-whole-zoom", {}, zoomButtons(canvas, ZOOM_TITLES));
  const finder = createFinder({ onQuery, onPick: (id) => select(state.model.ops.get(id)) });
  const [legend, notice] = [h(".px-whole-legend"), h(".px-whole-notice", { role: "status" })];
  const valuesPanel = h("aside.px-details", { hidden: "" });
  const sides = createSegments(["before", "after"], turnTo);
  const controls = createControls(kept, hasSteps && colourings, { onChange, canvas, notice });
  const view = h(".px-whole-view", {}, canvas.element, notice, zoom);
  const element = h(
    ".px-whole",
    { inert: "" },
    h(".px-whole-bar", {}, finder.element, hasSteps && sides.element, controls.element),
    h(".px-whole-body", {}, finder.list, view, valuesPanel, createDetails(app, PLACE)),
    legend,
  );

  /** @param {Json} op */
  function select(op) {
    const side = state.moment.isGhost(op) ? "before" : state.side;
    app.set({ selected: { op: op.id, side, place: PLACE } });
  }
  function paint() {
    const picked = canvas.linkAt(state.picked) ?? canvas.itemAt(state.picked);
    const close = () => pick(null);
    valuesPanel.hidden = !picked;
    if (picked) fill(valuesPanel, describeValues(picked, state.moment, { select, close }));
    canvas.paint();
    fill(legend, describeColours(colouring(), state.moment));
  }
  /** @param {string | null} key */
  function pick(key) {
    if (key) app.select(null);
    state.picked = key;
    paint();
  }
  function find() {
    const { moment } = state;
    state.hits = search(moment, finder.query());
    finder.show(
      state.hits.map((/** @type {Json} */ op) => ({
        id: op.id,
        label: labelOf(op, moment),
        where: whereIs(op, moment),
      })),
    );
  }
  function onQuery() {
    find();
    canvas.keepInSight();
    paint();
  }
  /** @param {string} side */
  function turnTo(side) {
    state.side = side;
    const { selected } = app.state;
    showMoment();
    if (selected?.place === PLACE) app.set({ selected: { ...selected, side } });
  }
  /** @param {Json} changes */
  function onChange(changes) {
    Object.assign(kept, changes);
    element.toggleAttribute("data-large", kept.isLarge);
    controls.show();
    if ("isLarge" in changes) {
      element.closest(".px")?.scrollIntoView({ block: "end" });
      canvas.refit();
    }
    if (changes.follows) canvas.reveal(stepOps(state.moment));
    paint();
  }
  /** @param {Event} event */
  function activate(event) {
    const target = /** @type {Element} */ (event.target);
    const item = canvas.itemAt(target.closest("[data-key]")?.getAttribute("data-key"));
    const key = item?.loop ? item.key : target.closest("[data-link]")?.getAttribute("data-link");
    if (key) pick(key);
    else if (item?.children) canvas.toggle(item);
    const op = item?.children ? item.op : item;
    if (!state.moment.states.has(op)) return;
    state.clicked = op;
    select(op);
    state.clicked = null;
  }
  function showSelected() {
    const op = selectedOp();
    if (op) state.picked = null;
    if (state.moment.states.has(op)) {
      canvas.reveal(state.moment.hosts(op).slice(0, 1), op === state.clicked);
    }
    paint();
  }
  function showMoment() {
    const isBefore = state.side === "before";
    const position = isBefore ? app.state.step : app.position();
    if (state.moment?.position !== position || state.moment.isBefore !== isBefore) {
      state.moment = state.model.at(position, isBefore);
      find();
      canvas.setMoment(state.moment);
      if (kept.follows) canvas.reveal(stepOps(state.moment));
    }
    sides.show(state.side, (side) => sideLabel(side, app.state.step));
    paint();
  }
  /** An op that the step on show lacks is shown at the nearest step that has it. */
  function revealWanted() {
    const op = state.model.ops.get(app.state.reveal?.op);
    if (!op || app.state.wanted !== app.state.step) return;
    const { step, side } = nearestSight(op, { step: app.state.wanted, side: state.side });
    if (step !== app.state.step) return app.go(step);
    state.side = side;
    app.set({ reveal: null });
    showMoment();
    select(op);
    view.scrollIntoView({ block: "nearest" });
  }

  canvas.element.addEventListener("click", activate);
  canvas.element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    activate(event);
  });
  const isShown = () => state.moment && element.isConnected;
  app.watch(["selected"], () => isShown() && showSelected());
  app.watch(["reveal"], () => isShown() && revealWanted());
  app.watch(["verdicts"], () => isShown() && colouring().worst && paint());
  element.toggleAttribute("data-large", kept.isLarge);

  async function update() {
    state.model ??= createModel(await app.request("whole_graph"));
    // The first layout measures the tab, which may have been left meanwhile.
    if (!element.isConnected) return;
    showMoment();
    element.inert = false;
    revealWanted();
  }
  return { element, update };
}

/**
 * The ops that the step did most to.
 * @param {Json} moment
 */
function stepOps({ marks }) {
  const rank = (/** @type {Json} */ op) => Object.keys(SIGNS).indexOf(marks.get(op));
  const ops = [...marks.keys()].filter((item) => !item.children);
  return ops.sort((a, b) => rank(a) - rank(b)).slice(0, MAX_REVEALED);
}

/**
 * @param {Json} kept
 * @param {Json | false} colourings With no steps, there is no choice of them and nothing to follow.
 * @param {{ onChange: (changes: Json) => void, canvas: Json, notice: HTMLElement }} parts
 */
function createControls(kept, colourings, { onChange, canvas, notice }) {
  /** @type {(label: string, title: string | null, onclick: () => void, kind?: string) => Element} */
  const action = (label, title, onclick, kind = ".px-button") =>
    h(`button${kind}`, { type: "button", title, onclick }, label);
  const segments = Object.entries(colourings).map(([name, { hint }]) =>
    action(name, hint, () => onChange({ colouring: name }), ""),
  );
  /** @type {(name: string, label: string, title: string) => Element} */
  const toggle = (name, label, title) =>
    action(label, title, () => onChange({ [name]: !kept[name] }));
  const follows = toggle("follows", "Follow steps", "Open the groups around each step's ops");
  const enlarge = toggle("isLarge", "Enlarge", "Give this tab the drawings' room too");
  const tooLarge = "The model is too large to open whole. Click a group to go further in.";
  const openAll = action("Open all", null, () => fill(notice, !canvas.openAll() && tooLarge));
  const closeAll = action("Close all", null, () => {
    fill(notice);
    canvas.closeAll();
  });
  canvas.element.addEventListener("pointerdown", () => fill(notice));
  function show() {
    for (const each of segments) {
      each.setAttribute("aria-pressed", String(each.textContent === kept.colouring));
    }
    follows.setAttribute("aria-pressed", kept.follows);
    enlarge.setAttribute("aria-pressed", kept.isLarge);
  }
  show();
  const choice = [h("span.px-quiet", {}, "Colour by"), h(".px-segments", {}, segments)];
  const element = [
    colourings && h(".px-buttons", {}, choice),
    h(".px-buttons", {}, openAll, closeAll, colourings && follows, enlarge),
  ];
  return { element, show };
}

/**
 * @param {Json} colouring
 * @param {Json} moment
 */
function describeColours({ classOf }, moment) {
  /** @type {Json[]} */
  const drawn = moment.members.get(moment.root) ?? [];
  const ops = drawn.filter((op) => !moment.isGhost(op));
  const classes = tallyClasses(ops, (/** @type {Json} */ op) => classOf(op, moment));
  const keys = classes.map(([{ tag, meaning, colour }, number]) => {
    const key = [h("i", {}, tag), meaning !== tag && meaning, h("b", {}, count(number))];
    return h("span.px-whole-key", { style: colour && `--colour: ${colour}` }, key);
  });
  const marks = new Set(moment.marks.values());
  const signs = Object.entries(SIGNS)
    .filter(([mark]) => marks.has(mark))
    .map(([mark, sign]) => h("span", {}, h(`b.px-mark.px-${mark}`, {}, sign), ` ${mark}`));
  const heading = moment.isBefore ? "About to be:" : "This step:";
  return [h("div", {}, keys), signs.length > 0 && h("div", {}, heading, signs)];
}
