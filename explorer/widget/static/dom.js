// Builds elements. Children that are strings become text, never markup.

/**
 * @param {string} selector
 * @param {Record<string, any>} attributes
 * @param {...unknown} children
 * @returns {HTMLElement}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, attributes, children);
}

/**
 * @param {string} selector
 * @param {Record<string, any>} attributes
 * @param {...unknown} children
 * @returns {SVGElement}
 */
export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return build(element, classes, attributes, children);
}

/** Replaces an element's children. Lists are flattened; null and false are skipped. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
  return element;
}

export function button(label, title, onclick) {
  return h("button.px-button", { type: "button", title, "aria-label": title, onclick }, label);
}

export function link(label, onclick) {
  return h("button.px-link", { type: "button", onclick }, label);
}

export function icon(path) {
  return svg("svg.px-icon", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: path }));
}

/** Buttons that zoom `view` out, in and to fit, with their three titles. */
export function zoomButtons(view, [zoomOut, zoomIn, fit]) {
  return [
    button(icon("M4 8h8"), `${zoomOut} (Ctrl + wheel)`, () => view.zoom(0.8)),
    button(icon("M4 8h8M8 4v8"), `${zoomIn} (Ctrl + wheel)`, () => view.zoom(1.25)),
    button(icon("M3 6V3h3M10 3h3v3M13 10v3h-3M6 13H3v-3"), fit, view.showAll),
  ];
}

/** A list of [name, value] pairs. */
export function facts(pairs) {
  const cells = pairs.map(([name, value]) => [h(".px-quiet", {}, name), h("div", {}, value)]);
  return h(".px-facts", {}, cells);
}

function build(element, classes, attributes, children) {
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}
