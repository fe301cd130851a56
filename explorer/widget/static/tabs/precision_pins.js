// Pins to float32, and the what-if that they make beside the original.
import { fill, h, link } from "../dom.js";
import { count, decibels, percent, shortLayer } from "../format.js";
import { createRunner } from "../jobs.js";
import { showTrace } from "../what_if.js";
import { createMap } from "./precision_map.js";
import { action, comparison, driftRows, python, scaled, sum } from "./precision_parts.js";

/** The kernel holds the pins. `status` shows the work on them, and then its outcome. */
export function createPins(app, tab) {
  const runner = createRunner(app);
  const outcome = h("span.px-stat");
  let wanted = [];
  // A click during a run builds on the pins of that run.
  const current = () => (runner.isRunning() ? wanted : tab.state.pinned.pins);

  async function set(pins) {
    wanted = pins;
    const pinned = await runner.run("pin", { pins });
    if (pinned) tab.set({ pinned });
    return Boolean(pinned);
  }
  tab.watch(["pinned", "view"], ({ pinned: { pins, before, after }, view }) => {
    if (!pins.length || view === "What if") return fill(outcome);
    const change = `${decibels(before.overall.sqnr_db)} → ${decibels(after.overall.sqnr_db)}`;
    return fill(outcome, `${count(pins.length, "pin")}: `, h("b", {}, change), " ", link("compare", () => tab.open("What if")));
  });
  // With no kernel there is no answer, and there are no pins.
  app.request("pinned").then((pinned) => tab.set({ pinned }), () => {});
  return {
    status: h(".px-pin-status.px-needs-kernel", {}, runner.element, outcome),
    set,
    add: (pin) => set([...new Set([...current(), pin])]),
    toggle: (pin) => set(current().includes(pin) ? current().filter((each) => each !== pin) : [...current(), pin]),
  };
}

export function createWhatIf(app, tab) {
  const field = h("input.px-pin-field", { placeholder: "An op, an op type or a layer", "aria-label": "Pin" });
  const add = async () => {
    const text = field.value;
    if (text.trim() && (await tab.pins.add(text.trim())) && field.value === text) field.value = "";
  };
  field.addEventListener("keydown", (event) => event.key === "Enter" && add());
  const onPick = (picked) => {
    tab.set({ picked });
    tab.open("Decisions");
  };
  const maps = ["Original", "What if"].map((title) => createMap(app, { title, onPick, height: 112 }));
  const [chips, figures] = [h(".px-pins"), h(".px-figures")];
  const result = h(".px-what-if", {}, figures, h("div", {}, maps.map((map) => map.element)));
  const empty = h(".px-empty", {}, "Pin ops to float32 to see the new conversions and drift beside the old. Name them above, or click one in Decisions or Price.");

  tab.watch(["pinned"], ({ pinned }) => {
    const { pins, before, after, code, isOnShow } = pinned;
    result.hidden = !pins.length;
    empty.hidden = pins.length > 0;
    fill(chips, pins.map((pin) => pinChip(pin, tab)), pins.length > 1 && link("Remove all", () => tab.pins.set([])));
    if (!pins.length) return;
    const swap = action(isOnShow ? "Back to the original" : "Step through it", () => showTrace(app, { whatIf: !isOnShow }));
    swap.classList.toggle("px-primary", !isOnShow);
    fill(figures, comparison(["Original", "What if"], figuresOf(before, after)), h(".px-buttons", {}, swap, h("span.px-quiet", {}, "In Python: ", h("code", {}, "widget.what_if"), ", or")), python(code));
    maps[0].show(before.map);
    maps[1].show(after.map, before.map);
  });
  const form = h(".px-form", {}, field, action("Pin", add), chips);
  return { element: h(".px-precision-page", {}, form, empty, result) };
}

function pinChip(pin, tab) {
  const remove = h("button", { type: "button", "aria-label": `Remove ${pin}`, onclick: () => tab.pins.toggle(pin) }, "✕");
  return h("span.px-chip.px-pin", { title: pin }, shortLayer(pin), remove);
}

function figuresOf(before, after) {
  const row = (title, read, show, sign) => ({ title, before: read(before), after: read(after), show, sign });
  const share = ({ map }) => (sum(map.multiplyAdds) ? (map.multiplyAdds.bfloat16 ?? 0) / sum(map.multiplyAdds) : null);
  return [
    ...driftRows(before.overall, after.overall),
    row("Worst sample's SQNR", (side) => (side.samples > 1 ? side.worst.sqnr_db : null), decibels, 1),
    row("Ops in bf16", ({ map }) => map.ops.bfloat16 ?? 0, count),
    row("Multiply-adds in bf16", share, percent),
    row("Conversions", ({ map }) => map.conversions.length, count),
    row("Bytes converted", ({ map }) => map.bytes, (bytes) => scaled(bytes, "B")),
  ];
}
