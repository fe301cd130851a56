// The whole model at the current step, grouped by layer. It makes one request, whatever the step.
import { createDetails, opLinks } from "../details.js";
import { button, fill, h, icon, zoomButtons } from "../dom.js";
import { count } from "../format.js";
import { createCanvas } from "./whole_graph_canvas.js";
import { createColourings, tallyClasses } from "./whole_graph_colours.js";
import { SIGNS } from "./whole_graph_drawing.js";
import { createModel, labelOf, search } from "./whole_graph_model.js";

const PLACE = "whole_graph";
const MAX_REVEALED = 4;
const MAX_EDGE_VALUES = 12;

export function create(app) {
  const kept = (app.memory[PLACE] ??= { colouring: "Pass", isLarge: false, follows: false });
  const colourings = createColourings(app);
  const state = { model: null, moment: null, hits: [], hit: null, picked: null, clicked: null };
  const selectedOp = () => state.model.ops.get(app.state.selected?.op);
  const select = (op) => app.set({ selected: { op: op.id, side: state.moment.isGhost(op) ? "before" : "after", place: PLACE } });
  const canvas = createCanvas(app, () => ({
    colouring: colourings[kept.colouring],
    hits: new Set(state.hits),
    selected: selectedOp(),
    picked: state.picked,
    near: neighbours(selectedOp(), state.moment),
  }));
  const zoom = h(".px-buttons.px-whole-zoom", {}, zoomButtons(canvas, ["Zoom the graph out", "Zoom the graph in", "Fit the graph"]));
  const finder = createFinder({ onQuery, onMove });
  const [legend, notice] = [h(".px-whole-legend"), h(".px-whole-notice", { role: "status" })];
  const edgePanel = h("aside.px-details", { hidden: "" });
  const controls = createControls(kept, colourings, { onChange, canvas, notice });
  const element = h(
    ".px-whole",
    { inert: "" },
    h(".px-whole-bar", {}, finder.element, controls.element),
    h(".px-whole-body", {}, h(".px-whole-view", {}, canvas.element, notice, zoom), edgePanel, createDetails(app, PLACE)),
    legend,
  );

  function paint() {
    const link = canvas.linkAt(state.picked);
    edgePanel.hidden = !link;
    if (link) fill(edgePanel, describeEdge(link, state.moment, select, () => pick(null)));
    canvas.paint();
    finder.show(state.hits.indexOf(state.hit), state.hits.length);
    fill(legend, describeColours(colourings[kept.colouring], state.moment));
  }
  function pick(key) {
    if (key) app.select(null);
    state.picked = key;
    paint();
  }
  function onQuery() {
    Object.assign(state, { hits: search(state.moment, finder.query()), hit: null });
    paint();
  }
  function onMove(by) {
    const { hits, hit } = state;
    if (!hits.length) return;
    const index = hits.indexOf(hit);
    state.hit = hits.at(index < 0 ? Math.min(by, 0) : (index + by) % hits.length);
    select(state.hit);
  }
  function onChange(changes) {
    Object.assign(kept, changes);
    element.toggleAttribute("data-large", kept.isLarge);
    controls.show();
    if ("isLarge" in changes) {
      element.closest(".px").scrollIntoView({ block: "end" });
      canvas.refit();
    }
    if (changes.follows) canvas.reveal(stepOps(state.moment));
    paint();
  }
  function activate({ target }) {
    const item = canvas.itemAt(target.closest("[data-key]")?.dataset.key);
    const link = target.closest("[data-link]")?.dataset.link;
    if (link) pick(link);
    else if (item?.children) canvas.toggle(item);
    const op = item?.children ? item.op : item;
    if (!state.moment.states.has(op)) return;
    state.clicked = op;
    select(op);
    state.clicked = null;
  }

  canvas.element.addEventListener("click", activate);
  canvas.element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    activate(event);
  });
  function showSelected() {
    const op = selectedOp();
    if (op) state.picked = null;
    if (state.moment.states.has(op)) canvas.reveal(state.moment.hosts(op).slice(0, 1), op === state.clicked);
    paint();
  }
  const isShown = () => state.moment && element.isConnected;
  app.watch(["selected"], () => isShown() && showSelected());
  app.watch(["verdicts"], () => isShown() && colourings[kept.colouring].worst && paint());
  element.toggleAttribute("data-large", kept.isLarge);

  async function update() {
    state.model ??= createModel(await app.request("whole_graph"));
    // The first layout measures the tab, which may have been left meanwhile.
    if (!element.isConnected) return;
    if (state.moment?.position !== app.position()) {
      state.moment = state.model.at(app.position());
      state.hits = search(state.moment, finder.query());
      canvas.setMoment(state.moment);
      if (kept.follows) canvas.reveal(stepOps(state.moment));
    }
    element.inert = false;
    paint();
  }
  return { element, update };
}

/** The ops that the step did most to. */
function stepOps({ marks }) {
  const rank = (op) => Object.keys(SIGNS).indexOf(marks.get(op));
  return [...marks.keys()].filter((item) => !item.children).sort((a, b) => rank(a) - rank(b)).slice(0, MAX_REVEALED);
}

function neighbours(op, { states, values }) {
  const { reads = [], defines = [] } = states.get(op) ?? {};
  return new Set([...reads.map((id) => values.get(id)?.producer), ...defines.flatMap((id) => values.get(id).users)]);
}

function createFinder({ onQuery, onMove }) {
  const onkeydown = (event) => event.key === "Enter" && onMove(event.shiftKey ? -1 : 1);
  const input = h("input", { type: "search", placeholder: "Find a type, name or attribute", "aria-label": "Find ops", oninput: onQuery, onkeydown });
  const status = h("span.px-whole-hits", { role: "status" });
  const buttons = [
    button(icon("M4 10l4-4 4 4"), "Previous hit (Shift + Enter)", () => onMove(-1)),
    button(icon("M4 6l4 4 4-4"), "Next hit (Enter)", () => onMove(1)),
  ];
  return {
    element: h(".px-buttons", {}, input, buttons, status),
    query: () => input.value,
    show(index, total) {
      for (const each of buttons) each.setAttribute("aria-disabled", !total);
      fill(status, input.value.trim() && (index < 0 ? count(total, "hit") : `${count(index + 1)} of ${count(total)}`));
    },
  };
}

function createControls(kept, colourings, { onChange, canvas, notice }) {
  const action = (selector, label, title, onclick) => h(selector, { type: "button", title, onclick }, label);
  const segments = Object.entries(colourings).map(([name, { hint }]) => action("button", name, hint, () => onChange({ colouring: name })));
  const toggles = {
    follows: action("button.px-button", "Follow steps", "Open the groups around each step's ops", () => onChange({ follows: !kept.follows })),
    isLarge: action("button.px-button", "Enlarge", "Give this tab the drawings' room too", () => onChange({ isLarge: !kept.isLarge })),
  };
  const openAll = () => fill(notice, !canvas.openAll() && "The model is too large to open whole. Click a group to go further in.");
  canvas.element.addEventListener("pointerdown", () => fill(notice));
  const closeAll = () => {
    fill(notice);
    canvas.closeAll();
  };
  function show() {
    for (const each of segments) each.setAttribute("aria-pressed", each.textContent === kept.colouring);
    for (const [name, each] of Object.entries(toggles)) each.setAttribute("aria-pressed", kept[name]);
  }
  show();
  const element = [
    h(".px-buttons", {}, h("span.px-quiet", {}, "Colour by"), h(".px-segments", {}, segments)),
    h(".px-buttons", {}, action("button.px-button", "Open all", null, openAll), action("button.px-button", "Close all", null, closeAll), Object.values(toggles)),
  ];
  return { element, show };
}

function describeColours({ classOf }, moment) {
  const ops = (moment.members.get(moment.root) ?? []).filter((op) => !moment.isGhost(op));
  const keys = tallyClasses(ops, (op) => classOf(op, moment)).map(([{ tag, meaning, colour }, number]) =>
    h("span.px-whole-key", { style: colour && `--colour: ${colour}` }, h("i", {}, tag), meaning, h("b", {}, count(number))),
  );
  const marks = new Set(moment.marks.values());
  const signs = Object.entries(SIGNS).filter(([mark]) => marks.has(mark));
  const step = signs.map(([mark, sign]) => h("span", {}, h(`b.px-mark.px-${mark}`, {}, sign), ` ${mark}`));
  return [h("div", {}, keys), step.length > 0 && h("div", {}, "This step:", step)];
}

function describeEdge({ values }, moment, select, close) {
  const links = (ops) => opLinks(ops.map((op) => ({ op, label: labelOf(op, moment) })), ops.length, select);
  const describe = ({ label, type, producer, users }) => [
    h(".px-edge-value", {}, h("code", {}, h("b", {}, label), ` ${type}`)),
    h(".px-label", {}, "Producer"),
    links([producer]),
    h(".px-label", {}, users.length > 1 ? "Users" : "User"),
    links(users),
  ];
  return [
    h(".px-details-title", {}, h("b", {}, values.size > 1 ? `An edge of ${count(values.size)} values` : "Edge"), button("✕", "Close", close)),
    [...values].slice(0, MAX_EDGE_VALUES).map(describe),
    values.size > MAX_EDGE_VALUES && h("p.px-quiet", {}, "Open the groups at its ends to see the rest."),
  ];
}
