// Keeps the elements that a redraw leaves as they were, which at most steps is nearly all of them.
import { svg } from "../dom.js";

/** Describes an element, with the arguments that `svg` takes. */
export function shape(selector, attributes = {}, ...children) {
  return { selector, attributes, children: children.flat(Infinity).filter(Boolean) };
}

/** Gives a function that makes `parent` show a list of shapes, each with its place `x`, `y`. */
export function createPatcher(parent) {
  let shown = new Map();
  return (placed) => {
    const wanted = new Map();
    for (const { x, y, ...described } of placed) {
      const key = JSON.stringify(described);
      const element = shown.get(key) ?? build(described);
      const transform = `translate(${x.toFixed(1)} ${y.toFixed(1)})`;
      if (element.getAttribute("transform") !== transform) element.setAttribute("transform", transform);
      wanted.set(key, element);
    }
    for (const [key, element] of shown) if (!wanted.has(key)) element.remove();
    let next = parent.firstChild;
    for (const element of wanted.values()) {
      if (element === next) next = next.nextSibling;
      else parent.insertBefore(element, next);
    }
    shown = wanted;
  };
}

function build({ selector, attributes, children }) {
  return svg(selector, attributes, children.map((child) => (typeof child === "string" ? child : build(child))));
}
