// @ts-check
// The search field, and the list of its hits.
import { button, fill, h, icon, link } from "../dom.js";
import { count, shortLayer } from "../format.js";

/** @typedef {{ id: number, label: string, where: string }} Hit */

const LISTED = 200;
const HELP = "Try conv2d groups=1, *conv2d, /Linear/, linear_3.w_0, #12 or %12";

/** @param {{ onQuery: () => void, onPick: (id: number) => void }} handlers */
export function createFinder({ onQuery, onPick }) {
  /** @type {Hit[]} */
  let hits = [];
  let current = -1;
  let limit = LISTED;

  const input = /** @type {HTMLInputElement} */ (
    h("input", {
      type: "search",
      placeholder: "Find ops: conv2d groups=1",
      title: HELP,
      "aria-label": "Find ops",
      oninput() {
        [current, limit, list.scrollTop] = [-1, LISTED, 0];
        onQuery();
      },
      onkeydown: (/** @type {KeyboardEvent} */ { key, shiftKey }) =>
        key === "Enter" && move(shiftKey ? -1 : 1),
    })
  );
  const status = h("span.px-whole-hits", { role: "status" });
  const list = h(".px-whole-list", { hidden: "", role: "group", "aria-label": "Hits" });
  const buttons = [
    button(icon("M4 10l4-4 4 4"), "Previous hit (Shift + Enter)", () => move(-1)),
    button(icon("M4 6l4 4 4-4"), "Next hit (Enter)", () => move(1)),
  ];

  /** @param {number} by */
  function move(by) {
    if (!hits.length) return;
    pick((hits.length + (current < 0 ? Math.min(by, 0) : current + by)) % hits.length);
    const row = /** @type {HTMLElement} */ (list.children[current]);
    list.scrollTop = row.offsetTop - (list.clientHeight - row.offsetHeight) / 2;
  }

  /** @param {number} index */
  function pick(index) {
    current = index;
    if (index >= limit) extend(index + LISTED);
    mark();
    onPick(hits[index].id);
  }

  /** @param {number} length */
  function extend(length) {
    limit = length;
    const rows = hits.slice(0, limit).map(({ label, where }, index) => {
      const attributes = { type: "button", title: where, onclick: () => pick(index) };
      return h(
        "button.px-whole-hit",
        attributes,
        h("b", {}, label),
        h("span", {}, shortLayer(where)),
      );
    });
    const rest = hits.length - limit;
    fill(list, rows, rest > 0 && link(`${count(rest)} more`, () => extend(4 * limit)));
  }

  function mark() {
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    list.children[current]?.setAttribute("aria-current", "true");
    const place = `${count(current + 1)} of ${count(hits.length)}`;
    fill(status, input.value.trim() && (current < 0 ? count(hits.length, "hit") : place));
  }

  return {
    element: h(".px-buttons", {}, input, buttons, status),
    list,
    query: () => input.value,
    /** @param {Hit[]} next */
    show(next) {
      const id = hits[current]?.id;
      [hits, current] = [next, next.findIndex((hit) => hit.id === id)];
      for (const each of buttons) each.setAttribute("aria-disabled", String(!hits.length));
      list.hidden = !hits.length;
      extend(Math.max(limit, current + 1));
      mark();
    },
  };
}
