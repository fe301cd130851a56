// @ts-check
// A row of buttons, of which one is pressed.
import { fill, h } from "./dom.js";
import { count } from "./format.js";

/**
 * @param {string[]} choices
 * @param {(choice: string) => unknown} onChoose
 */
export function createSegments(choices, onChoose) {
  const buttons = choices.map((choice) =>
    h("button", { type: "button", onclick: () => onChoose(choice) }),
  );
  return {
    element: h(".px-segments", {}, buttons),
    /**
     * @param {string} chosen
     * @param {(choice: string) => string} labelOf
     */
    show(chosen, labelOf) {
      choices.forEach((choice, i) => {
        if (buttons[i].textContent !== labelOf(choice)) fill(buttons[i], labelOf(choice));
        buttons[i].setAttribute("aria-pressed", String(choice === chosen));
      });
    },
  };
}

/**
 * @param {string} side "before" or "after".
 * @param {number | null} step
 */
export function sideLabel(side, step) {
  return `${side === "before" ? "Before" : "After"} step ${count(step)}`;
}
