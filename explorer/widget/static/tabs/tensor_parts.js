// @ts-check
// The controls that the Tensor tab's views share.
import { h } from "../dom.js";
import { count } from "../format.js";

/**
 * A list to choose one of `texts` from, by its index.
 * @param {string} label
 * @param {string[]} texts
 * @param {number} chosen
 * @param {(index: number) => unknown} choose
 */
export function choice(label, texts, chosen, choose) {
  const options = texts.map((text, at) =>
    h("option", { selected: at === chosen ? "" : null }, text),
  );
  /** @param {{ target: HTMLSelectElement }} event */
  const onchange = ({ target }) => choose(target.selectedIndex);
  return h("select", { "aria-label": label, onchange }, options);
}

/**
 * @param {string} label
 * @param {number[]} shape
 * @param {number} chosen
 * @param {(axis: number) => unknown} choose
 */
export function axisChoice(label, shape, chosen, choose) {
  const texts = shape.map((length, axis) => `axis ${axis} (${count(length)})`);
  return h("label.px-tensor-field", {}, h("span", {}, label), choice(label, texts, chosen, choose));
}

/**
 * Buttons of which one is pressed.
 * @param {Record<string, string>} titles by key
 * @param {string} chosen
 * @param {(key: string) => unknown} choose
 */
export function segments(titles, chosen, choose) {
  const buttons = Object.entries(titles).map(([key, title]) =>
    h(
      "button",
      { type: "button", "aria-pressed": key === chosen, onclick: () => choose(key) },
      title,
    ),
  );
  return h(".px-segments", {}, buttons);
}

/**
 * Draws again, and gives the focus back to the control that had it.
 * @param {HTMLElement} element
 * @param {() => unknown} draw
 */
export function keepingFocus(element, draw) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  /** @param {Element} control */
  const nameOf = (control) => control.getAttribute("aria-label") ?? control.textContent;
  draw();
  if (!focused || focused.isConnected) return;
  const controls = /** @type {HTMLElement[]} */ ([...element.querySelectorAll(focused.tagName)]);
  const twin = controls.find((each) => nameOf(each) === nameOf(focused));
  (twin ?? /** @type {HTMLElement | null} */ (element.closest(".px")))?.focus({
    preventScroll: true,
  });
}
