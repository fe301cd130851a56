// @ts-check
// Pins to float32, and the what-if that they make beside the original.
import { fill, h, link } from "../dom.js";
import { shared } from "../family.js";
import { count, decibels, percent, shortLayer } from "../format.js";
import { createRunner } from "../jobs.js";
import { createStore } from "../store.js";
import { showTrace } from "../what_if.js";
import { createMap } from "./precision_map.js";
import { action, comparison, driftRows, python, scaled, sum } from "./precision_parts.js";

/** @import { Family, Host } from "../family.js" */
/** @import { App, Json } from "../types.js" */

export const NO_PINS = { pins: [], given: [], givenOps: [] };

/**
 * `status` shows the work on the pins, and then its outcome.
 * @param {App} app
 * @param {Json} tab
 */
export function createPins(app, tab) {
  const pins = shared(app, "pins", (host) => followPins(host, app.memory.family));
  const outcome = h("span.px-stat");
  const status = h(".px-pin-status.px-needs-kernel");
  pins.store.watch(["pinned"], (/** @type {Json} */ { pinned }) => tab.set({ pinned }));
  app.watch(["isHidden"], ({ isHidden }) => isHidden || fill(status, pins.runner.element, outcome));
  tab.watch(["pinned", "view"], (/** @type {Json} */ { pinned, view }) => {
    const { pins: own, given, before, after } = pinned;
    const open = () => tab.open("What if");
    if (view === "What if") return fill(outcome);
    if (!own.length) {
      return fill(
        outcome,
        given.length > 0 && link(`${count(given.length, "pin")} from Python`, open),
      );
    }
    const change = `${decibels(before.overall.sqnr_db)} → ${decibels(after.overall.sqnr_db)}`;
    return fill(
      outcome,
      `${count(own.length, "pin")}: `,
      h("b", {}, change),
      " ",
      link("compare", open),
    );
  });
  return { ...pins, status, ownTrace: app.memory.family?.state.shown };
}

/**
 * The kernel holds the pins. They add to the original, so all the traces have the same.
 * @param {Host} host
 * @param {Family | undefined} family
 */
function followPins(host, family) {
  /** @type {Json} */
  const store = createStore({ pinned: NO_PINS });
  const runner = createRunner(host);
  /** @type {string[]} */
  let wanted = [];
  // A click during a run builds on the pins of that run.
  /** @returns {string[]} */
  const current = () => (runner.isRunning() ? wanted : store.state.pinned.pins);

  /** @param {string[]} pins */
  async function set(pins) {
    wanted = pins;
    const pinned = await runner.run("pin", { pins });
    if (pinned) store.set({ pinned });
    family?.refresh();
    return Boolean(pinned);
  }

  // Showing a what-if brings its pins back, and removing it takes them away.
  let listed = "";
  family?.watch(["shown", "rows"], ({ shown, rows }) => {
    const now = [shown, ...rows.map((row) => row.number)].join();
    if (now !== listed) host.request("pinned").then((pinned) => store.set({ pinned }), host.fail);
    listed = now;
  });
  return {
    store,
    runner,
    set,
    add: (/** @type {string} */ pin) => set([...new Set([...current(), pin])]),
    toggle: (/** @type {string} */ pin) =>
      set(current().includes(pin) ? current().filter((each) => each !== pin) : [...current(), pin]),
  };
}

/**
 * @param {App} app
 * @param {Json} tab
 */
export function createWhatIf(app, tab) {
  const own = tab.pins.ownTrace;
  const field = /** @type {HTMLInputElement} */ (
    h("input.px-pin-field", { placeholder: "An op, an op type or a layer", "aria-label": "Pin" })
  );
  const add = async () => {
    const text = field.value;
    if (text.trim() && (await tab.pins.add(text.trim())) && field.value === text) field.value = "";
  };
  field.addEventListener("keydown", (event) => event.key === "Enter" && add());
  const onPick = (/** @type {number} */ picked) => {
    tab.set({ picked });
    tab.open("Decisions");
  };
  const maps = ["Original", "What if"].map((title) =>
    createMap(app, { title, onPick, height: 112 }),
  );
  const [chips, figures] = [h(".px-pins"), h(".px-figures")];
  const drawings = maps.map((map) => map.element);
  const result = h(".px-what-if", {}, figures, h("div", {}, drawings));
  const stale = h("p.px-stale-note", { role: "status" });
  const empty = h(
    ".px-empty",
    {},
    "Pin ops to float32 to see the new conversions and drift beside the old. Name them above, or click one in Decisions or Price.",
  );

  tab.watch(["pinned"], (/** @type {Json} */ { pinned }) => {
    const { number, pins, given, before, after, note, code } = pinned;
    const isOnShow = number === own;
    result.hidden = !pins.length;
    empty.hidden = pins.length > 0;
    stale.textContent =
      own && !isOnShow
        ? `Pins here add to the original. They do not change what-if ${own}, which is on show.`
        : "";
    fill(
      chips,
      given.map(givenChip),
      pins.map((/** @type {string} */ pin) => pinChip(pin, tab)),
      pins.length > 1 && link("Remove all", () => tab.pins.set([])),
    );
    if (!pins.length) return;
    const swap = action(isOnShow ? "Back to the original" : "Step through it", () =>
      showTrace(app, { number: isOnShow ? 0 : number }),
    );
    swap.classList.toggle("px-primary", !isOnShow);
    fill(
      figures,
      comparison(["Original", `What-if ${number}`], figuresOf(before, after)),
      note && h("p", {}, note),
      h(".px-buttons", {}, swap, h("span.px-quiet", {}, "In Python:")),
      python(code),
    );
    maps[0].show(before.map);
    maps[1].show(after.map, before.map);
  });
  const form = h(".px-form", {}, field, action("Pin", add), chips);
  return { element: h(".px-precision-page", {}, form, stale, empty, result) };
}

/** @param {string} pin */
function givenChip(pin) {
  const title = `${pin} is part of the original. To free it, use trace.unpin in Python.`;
  return h(
    "span.px-chip.px-pin.px-given",
    { title },
    shortLayer(pin),
    h("span.px-quiet", {}, " · from Python"),
  );
}

/**
 * @param {string} pin
 * @param {Json} tab
 */
function pinChip(pin, tab) {
  const remove = h(
    "button",
    { type: "button", "aria-label": `Remove ${pin}`, onclick: () => tab.pins.toggle(pin) },
    "✕",
  );
  return h("span.px-chip.px-pin", { title: pin }, shortLayer(pin), remove);
}

/**
 * @param {Json} before
 * @param {Json} after
 */
function figuresOf(before, after) {
  /** @type {(title: string, read: (side: Json) => unknown, show: (value: number) => string, sign?: number) => Json} */
  const row = (title, read, show, sign) => ({
    title,
    before: read(before),
    after: read(after),
    show,
    sign,
  });
  const share = (/** @type {Json} */ { map }) =>
    sum(map.multiplyAdds) ? (map.multiplyAdds.bfloat16 ?? 0) / sum(map.multiplyAdds) : null;
  return [
    ...driftRows(before.overall, after.overall),
    row(
      "Worst sample's SQNR",
      (side) => (side.samples > 1 ? side.worst.sqnr_db : null),
      decibels,
      1,
    ),
    row("Ops in bf16", ({ map }) => map.ops.bfloat16 ?? 0, count),
    row("Multiply-adds in bf16", share, percent),
    row("Conversions", ({ map }) => map.conversions.length, count),
    row(
      "Bytes converted",
      ({ map }) => map.bytes,
      (bytes) => scaled(bytes, "B"),
    ),
  ];
}
