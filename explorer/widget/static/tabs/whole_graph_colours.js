// The ways to colour ops. Each sorts an op into a class: { tag, meaning, colour, rank }.
// The tag is written on the op, so that colour is never the only signal.
import { VERDICTS, shortPassName } from "../format.js";

const PASS_COLOURS = ["#3b82f6", "#f97316", "#14b8a6", "#9b7bf0", "#84b818", "#d95fb0", "#eab308", "#06b6d4", "#b4764a"];
const SHORT_DTYPES = { bfloat16: "bf16", float32: "f32", float16: "f16", float64: "f64" };
const LOSSES = [
  { below: 1e-3, tag: "∆ <0.1%", colour: "#d6c31f" },
  { below: 1e-2, tag: "∆ <1%", colour: "#f59e0b" },
  { below: Infinity, tag: "∆ ≥1%", colour: "#d9480f" },
];
const UNTOUCHED = { tag: "", meaning: "untouched", colour: null, rank: 0 };

const FAULTS = {
  pending: { tag: "…", meaning: "being checked", colour: "var(--px-wire)", rank: 2.5 },
  exact: { tag: VERDICTS.exact.sign, meaning: "exact", colour: "var(--px-green)", rank: 1 },
  close: { tag: VERDICTS.close.sign, meaning: "close", colour: "var(--px-blue)", rank: 2 },
  unchecked: { tag: VERDICTS.unchecked.sign, meaning: "unchecked", colour: "var(--px-violet)", rank: 6 },
  wrong: { tag: VERDICTS.wrong.sign, meaning: "wrong", colour: "var(--px-red)", rank: 7 },
};
const LOSSY = LOSSES.map((loss, i) => ({ ...loss, meaning: "lossy", rank: 3 + i }));

/** Each has `classOf(op, moment)`. A group is named after its `worst` class, or the commonest not `isMinor`. */
export function createColourings(app) {
  return {
    Pass: { hint: "The last pass that made or changed each op", classOf: byPass(app) },
    Precision: { hint: "The precision that each op computes in", classOf: byPrecision() },
    Error: { hint: "The worst verdict of the steps that have touched each op", classOf: byError(app), worst: true },
  };
}

function byPass(app) {
  const passes = app.overview.passes.filter(({ start, stop }) => stop > start);
  const classes = passes.map(({ name }, i) => ({
    tag: `P${i + 1}`,
    meaning: shortPassName(name),
    colour: PASS_COLOURS[i % PASS_COLOURS.length],
    rank: i + 1,
  }));
  return (op, { position }) => {
    const state = op.states.findLast((each) => each.position <= position && each.how !== "rewired");
    return state.position ? classes[passes.findIndex(({ stop }) => state.position <= stop)] : UNTOUCHED;
  };
}

function byPrecision() {
  const conversion = { tag: "⇄", meaning: "conversion", colour: "#d95fb0", rank: 9, isMinor: true };
  const classes = new Map([
    ["float32", { tag: "", meaning: "float32", colour: null, rank: 0 }],
    ["bfloat16", { tag: "bf16", meaning: "bfloat16", colour: "var(--px-blue)", rank: 1 }],
    ["int8", { tag: "int8", meaning: "int8", colour: "var(--px-green)", rank: 2 }],
  ]);
  return (op, { states }) => {
    const { family, precision } = states.get(op).look;
    if (family === "conversion") return conversion;
    if (!classes.has(precision)) {
      const colour = precision.startsWith("float") ? "var(--px-amber)" : "var(--px-wire)";
      classes.set(precision, { tag: SHORT_DTYPES[precision] ?? precision, meaning: precision, colour, rank: 3 });
    }
    return classes.get(precision);
  };
}

function byError(app) {
  const classAt = (step) => {
    const { name = "pending", error } = app.state.verdicts[step] ?? {};
    return name === "lossy" ? (LOSSY.find(({ below }) => Number(error) < below) ?? LOSSY.at(-1)) : FAULTS[name];
  };
  return (op, { position }) =>
    op.states
      .filter((state) => state.position && state.position <= position)
      .map((state) => classAt(state.position - 1))
      .reduce((worst, each) => (each.rank > worst.rank ? each : worst), UNTOUCHED);
}

/** [class, number of ops] pairs, by rank. */
export function tallyClasses(ops, classOf) {
  const counts = new Map();
  for (const op of ops) counts.set(classOf(op), (counts.get(classOf(op)) ?? 0) + 1);
  return [...counts].sort(([a], [b]) => a.rank - b.rank);
}
