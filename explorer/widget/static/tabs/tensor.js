// @ts-check
// A tensor's values, or where the two sides of the step differ. tensor_links.js leads here.
/** @import { App, Json } from "../types.js" */
import { fill, h, link } from "../dom.js";
import { count } from "../format.js";
import { showTensor } from "../tensor_links.js";
import { oneAtATime } from "../transport.js";
import { createComparison } from "./tensor_comparison.js";
import { keepingFocus, segments } from "./tensor_parts.js";
import { createValues } from "./tensor_values.js";

const VIEWS = { values: "Values", difference: "Before and after" };
const OFFLINE =
  "This file holds no tensors. To see their values, and where a step changes them, " +
  "use the live widget: explorer.explore() in Jupyter.";
const HINT = "For any other, click an op, and then “values” beside an operand or a result.";

/** @param {App} app */
export function create(app) {
  if (app.offline) return { element: h(".px-empty", {}, OFFLINE), update() {} };
  const [bar, body] = [h(".px-tensor-bar"), h("div")];
  const element = h(".px-tensor", {}, bar, body);
  const values = createValues(app);
  const comparison = createComparison(app);
  /** @type {Json} */
  let source = {};

  async function draw() {
    const { step, tensor: chosen = {} } = app.state;
    if (step === null) return;
    const compared = app.overview.steps ? await app.request("comparison", { step }) : null;
    const view = compared ? (chosen.view ?? (compared.pairs ? "difference" : "values")) : "values";
    /** @type {Json} */
    let parts = { content: comparison.element };
    if (view === "difference") comparison.show(step, compared);
    else parts = await (chosen.value === undefined ? offer(step) : follow(step, chosen));
    /** @param {string} key */
    const choose = (key) => app.set({ tensor: { ...chosen, view: key } });
    keepingFocus(bar, () => fill(bar, compared && segments(VIEWS, view, choose), parts.title));
    if (body.firstChild !== parts.content) fill(body, parts.content);
    element.dataset.view = view;
  }

  /** @param {number} step */
  async function offer(step) {
    const { position, values: offered } = await app.request("step_tensors", { step });
    /** @param {Json} value */
    const item = ({ id, label, producerLabel }) =>
      h(
        "div",
        {},
        link(label, () => showTensor(app, id, position)),
        origin(producerLabel),
      );
    const title = app.overview.steps ? "The tensors of this step" : "Inputs and outputs";
    const list = offered.length > 0 && [h(".px-label", {}, title), offered.map(item)];
    return { content: h(".px-tensor-offer", {}, list, h("p.px-quiet", {}, HINT)) };
  }

  /**
   * A value that is not in the graph at this step stays as it was when it was chosen.
   * @param {number} step
   * @param {Json} chosen
   */
  async function follow(step, { value, position: first, step: chosenAt }) {
    const positions = step === chosenAt ? [first] : [app.position(), first];
    const about = await app.request("tensor", { value, positions });
    const { label, position, producer, producerLabel, channelAxis, notes } = about;
    if (source.value !== value) values.forget();
    if (source.value !== value || source.position !== position) {
      source = { ...(source.value === value && source), value, position };
      const moment = position ? `after step ${position - 1}` : "original";
      values.show({ source, label: `${label} ${moment}`, channelAxis, notes });
    }
    const side = position > step ? "after" : "before";
    const title = h(
      "span.px-tensor-title",
      {},
      h("b", {}, label),
      origin(producerLabel && link(producerLabel, () => app.select(producer, side))),
      h(
        "span.px-quiet",
        {},
        position ? `, after step ${count(position - 1)}` : ", in the original model",
      ),
      position !== positions[0] && h("span.px-quiet", {}, ". It is not in the graph at this step."),
    );
    const others = link("Choose another", () => app.set({ tensor: { view: "values" } }));
    return { title: [title, others], content: values.element };
  }

  // The strip of tabs and a new choice both ask for a drawing, and the two must not overlap.
  let drawn = Promise.resolve();
  const update = () => (drawn = drawn.catch(() => {}).then(draw));
  const redraw = oneAtATime(async () => {
    await update();
    element.scrollIntoView({ block: "nearest" });
  }, app.fail);
  app.watch(["tensor"], ({ tab, tensor }) => tab === "tensor" && tensor && redraw());
  return { element, update };
}

/** @param {unknown} producer */
function origin(producer) {
  return h("span.px-quiet", {}, producer ? [" from ", producer] : ", a loop variable");
}
