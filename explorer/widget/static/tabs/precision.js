// The Precision tab: five views, and the state that they share.
import { fill, h, link } from "../dom.js";
import { count } from "../format.js";
import { createStore } from "../store.js";
import { createConversions, createDecisions } from "./precision_decisions.js";
import { createInspector } from "./precision_inspector.js";
import { NO_PINS, createPins, createWhatIf } from "./precision_pins.js";
import { createPrice } from "./precision_price.js";
import { createRepair } from "./precision_repair.js";

// A view that is `dated` follows the step. The others are about the result.
const VIEWS = [
  { title: "Decisions", create: createDecisions, dated: true, inspects: true },
  { title: "Conversions", create: createConversions, dated: true, inspects: true },
  { title: "Price", create: createPrice, inspects: true },
  { title: "What if", create: createWhatIf, needsKernel: true },
  { title: "Repair", create: createRepair, needsKernel: true, mayBeReal: true },
];

export function create(app) {
  const tab = createStore({
    view: app.memory.precisionView ?? VIEWS[0].title,
    placements: null, // dated rows
    picked: null, // an op's id
    conversions: null, // { position, rows }
    prices: null,
    pinned: NO_PINS,
  });
  tab.pins = createPins(app, tab);
  const inspector = createInspector(app, tab);
  const [content, moment] = [h(".px-precision-view"), h("span.px-moment")];
  const made = new Map();
  const current = () => VIEWS.find(({ title }) => title === tab.state.view);

  async function update() {
    if (!tab.state.placements) tab.set({ placements: unpack(await app.request("placements")) });
    const view = current();
    if (!made.has(view)) made.set(view, view.create(app, tab));
    const { element, update: updateView } = made.get(view);
    if (content.firstChild !== element) fill(content, element);
    const how = view.mayBeReal ? "" : " · simulated";
    fill(moment, view.dated ? asOf(app) : `The result against float32${how}`);
    inspector.element.hidden = !view.inspects;
    updateView?.();
    inspector.update();
  }

  const buttons = VIEWS.map((view) => viewButton(view, tab, () => update().catch(app.fail)));
  tab.watch(["view"], ({ view }) => (app.memory.precisionView = view));
  tab.open = (title) => buttons[VIEWS.findIndex((view) => view.title === title)].click();
  app.watch(["selected"], ({ selected }) => selected && tab.set({ picked: selected.op }));
  // The Repair view is shared, and may have moved to another trace.
  app.watch(["isHidden"], ({ isHidden }) => !isHidden && made.size && update().catch(app.fail));
  const bar = h(".px-precision-bar", {}, h(".px-segments", {}, buttons), tab.pins.status, moment);
  return { element: h(".px-precision", {}, bar, h(".px-precision-body", {}, content, inspector.element)), update };
}

function viewButton({ title, needsKernel }, tab, onOpen) {
  const onclick = () => {
    tab.set({ view: title });
    onOpen();
  };
  const element = h(needsKernel ? "button.px-needs-kernel" : "button", { type: "button", onclick }, title);
  tab.watch(["view"], ({ view }) => element.setAttribute("aria-pressed", view === title));
  return element;
}

function unpack({ rows, texts }) {
  return rows.map((row) => ({ ...row, layer: texts[row.layer], reason: texts[row.reason] }));
}

function asOf(app) {
  const { steps } = app.overview;
  if (app.position() === steps) return "As of the last step";
  return [`As of step ${count(app.state.step)} · `, link("go to the last", () => app.go(steps - 1))];
}
