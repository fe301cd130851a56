// @ts-check
// How the other parts of the widget lead to the Tensor tab.
/** @import { App } from "./types.js" */

/**
 * Shows what a value holds after `position` steps. The tab then follows it from step to step.
 * @param {App} app
 * @param {number} value
 * @param {number} position
 */
export function showTensor(app, value, position) {
  app.set({ tensor: { view: "values", value, position, step: app.state.step }, tab: "tensor" });
}

/**
 * Shows where the two sides of the step on show differ.
 * @param {App} app
 */
export function showDifference(app) {
  app.set({ tensor: { ...app.state.tensor, view: "difference" }, tab: "tensor" });
}
