// @ts-check
// The comparison behind a step's verdict: which tensors, on which inputs, and each side of it.
/** @import { App, Json } from "../types.js" */
import { fill, h, link } from "../dom.js";
import { verdictBadge } from "../format.js";
import { createDifference } from "./tensor_difference.js";
import { choice, keepingFocus, segments } from "./tensor_parts.js";
import { createValues } from "./tensor_values.js";
import { inputsText } from "./tensor_words.js";

const SIDES = { where: "Where it differs", before: "Before", after: "After", gap: "Off by" };

/** @param {App} app */
export function createComparison(app) {
  const [account, bar, body] = [h(".px-tensor-verdict"), h(".px-tensor-bar"), h("div")];
  const difference = createDifference(app, showSide);
  const values = createValues(app);
  /** @type {Json} */
  let shown = { step: null, pair: 0, pairs: [] };

  /**
   * @param {string} side
   * @param {number[] | null} index
   */
  function showSide(side, index = null) {
    const { step, pair, pairs } = shown;
    const { op, opLabel, label, channelAxis } = pairs[pair];
    const subject =
      pairs.length > 1
        ? choice("Tensors compared", pairs.map(pairText), pair, showPair)
        : h("span", {}, pairText(pairs[pair]));
    const opLink = link(`See ${opLabel}`, () => app.select(op));
    keepingFocus(bar, () => fill(bar, segments(SIDES, side, showSide), subject, opLink));
    fill(body, side === "where" ? difference.element : values.element);
    if (side === "where") return;
    const name = `${label} step ${step} ${side}`;
    values.show({ source: { step, pair, side }, label: name, channelAxis, index });
  }

  /** @param {number} pair */
  function showPair(pair) {
    shown.pair = pair;
    values.forget();
    showSide("where");
    difference.show({ step: shown.step, pair, axis: shown.pairs[pair].channelAxis });
  }

  /**
   * @param {number} step
   * @param {Json} answer that of `comparison` in tensor_difference.py
   */
  function show(step, { verdict, absence, inputs, hasCounterexample, pairs }) {
    if (pairs && step === shown.step) return;
    shown = { step: pairs ? step : null, pair: 0, pairs };
    const held = h("code", {}, `trace.steps[${step}].verdict.counterexample`);
    fill(
      account,
      h("p", {}, verdictBadge(verdict?.name), " ", verdict?.reason),
      inputs &&
        h(
          "p.px-tensor-inputs",
          {},
          inputsText(inputs),
          hasCounterexample && [" ", held, " holds the inputs."],
        ),
    );
    if (pairs) return showPair(0);
    difference.cancel();
    values.forget();
    fill(bar);
    fill(body, h(".px-empty", {}, absence));
  }
  return { element: h(".px-tensor-comparison", {}, account, bar, body), show };
}

/** @param {Json} pair */
function pairText({ label, opLabel, isResult, isWide }) {
  const place = isResult
    ? `${label}, the result of ${opLabel}`
    : `${label}, as ${opLabel} reads it`;
  return isWide ? `${place}, in float64 with no rounding` : place;
}
