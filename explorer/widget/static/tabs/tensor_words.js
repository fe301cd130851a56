// @ts-check
// The Tensor tab's sentences about shapes, samples and inputs.
/** @import { Json } from "../types.js" */
import { count } from "../format.js";

/** @param {unknown[]} index */
export function indexText(index) {
  return `[${index.join(", ")}]`;
}

/** @param {number[]} shape */
export function shapeText(shape) {
  return shape.length ? shape.join("×") : "scalar";
}

/** @param {number[]} shape */
export function sizeOf(shape) {
  return shape.reduce((size, length) => size * length, 1);
}

/** @param {{ sample: number, iteration: number | null }} occurrence */
export function sampleText({ sample, iteration }) {
  return `Sample ${count(sample)}${iteration === null ? "" : `, iteration ${count(iteration)}`}`;
}

/**
 * What a reader must know to trust a tensor's values.
 * @param {Json} summary
 * @returns {string[]}
 */
export function caveatsOf({ seeded, areFeedsSeeded, isRounded }) {
  return [
    seeded && `These values rest on made-up ones, because ${seeded}.`,
    !seeded && areFeedsSeeded && "No feeds were given, so the model ran on seeded inputs.",
    isRounded && "The values are rounded to bf16 (simulated), and held in float32.",
  ].filter(Boolean);
}

/**
 * The inputs on which a verdict compared the two sides.
 * @param {Json} inputs
 */
export function inputsText(inputs) {
  const { iteration, seeded } = inputs;
  const loop = iteration === null ? "" : `, in iteration ${count(iteration)} of the loop`;
  const probed = "made-up values in place of the step's operands, not on the model's own";
  return [
    `Compared on ${inputs.isProbed ? probed : feedsText(inputs) + loop}.`,
    seeded && `The operands rest on made-up values, because ${seeded}.`,
    inputs.skipsOverflow && "Elements that overflow before the step count as 0 on both sides.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {Json} inputs */
function feedsText({ sample, samples, shapes, areFeedsSeeded }) {
  if (!shapes.length) return "the model's weights and constants";
  const feeds = areFeedsSeeded ? "seeded inputs" : "the feeds";
  if (sample === null) {
    /** @param {[string, number[]]} feed */
    const sized = ([name, shape]) => `${name} is ${shapeText(shape)}`;
    return `${feeds} at other sizes, where ${shapes.map(sized).join(" and ")}`;
  }
  return samples > 1 ? `sample ${count(sample)}, the worst of ${count(samples)} samples` : feeds;
}
