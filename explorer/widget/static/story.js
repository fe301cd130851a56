// @ts-check
// The trace as groups of like steps, and which steps a filter keeps. It needs no browser.
/** @import { Column, Filter, Group, Overview, Verdict } from "./types.js" */

/** The steps of the legacy translation are never checked, so they are counted apart. */
export const TRANSLATION = "translation";

/** @param {Verdict} verdict */
export function standingOf(verdict) {
  return verdict.isTranslation ? TRANSLATION : verdict.name;
}

/**
 * How many of `verdicts` have each standing. A step that is not checked yet has none.
 * @param {(Verdict | undefined)[]} verdicts
 */
export function countStandings(verdicts) {
  /** @type {Record<string, number>} */
  const counts = {};
  for (const verdict of verdicts) {
    if (verdict) counts[standingOf(verdict)] = (counts[standingOf(verdict)] ?? 0) + 1;
  }
  return counts;
}

/** @param {Pick<Overview, "steps" | "groups" | "subjects">} overview */
export function createStory({ steps, groups: packed, subjects }) {
  /** @type {Group[]} */
  const groups = packed.map((group) => ({ ...group, steps: numbers(group.steps) }));
  const places = new Int32Array(steps);
  groups.forEach((group, place) => group.steps.forEach((step) => (places[step] = place)));
  const kinds = once(() => unpack(subjects.stepKinds));
  const stepOps = once(() => subjects.stepOps.split(";").map(numbers));
  const ops = once(() => {
    const [names, layers] = [unpack(subjects.opKinds), unpack(subjects.opLayers)];
    return numbers(subjects.ops).map((id, i) => ({ id, kinds: names[i], layer: layers[i] }));
  });

  return {
    groups,
    /** The place in `groups` of a step's group. */
    placeOf: (/** @type {number} */ step) => places[step],
    /** The kind of op at which a step matched. */
    kindOf: (/** @type {number} */ step) => kinds()[step],
    /**
     * `among` by kind of op, the commonest first.
     * @param {number[]} among
     */
    byKind(among) {
      /** @type {Map<string, number[]>} */
      const found = new Map();
      for (const step of among) {
        const kind = kinds()[step];
        if (!found.has(kind)) found.set(kind, []);
        found.get(kind)?.push(step);
      }
      return [...found].sort((one, other) => other[1].length - one[1].length);
    },
    /**
     * The steps that a filter keeps, in order, or null if it is empty.
     * @param {Filter} filter
     * @param {Verdict[]} verdicts
     */
    keptBy({ standing, text }, verdicts) {
      const words = text.toLowerCase().split(/\s+/).filter(Boolean);
      if (!standing && !words.length) return null;
      const ids = words.length ? findOps(ops(), words) : null;
      /** @type {Set<number>} */
      const kept = new Set();
      for (let step = 0; step < steps; step++) {
        if (standing && !(verdicts[step] && standingOf(verdicts[step]) === standing)) continue;
        if (!ids || stepOps()[step].some((id) => ids.has(id))) kept.add(step);
      }
      return kept;
    },
  };
}

/**
 * The ids of the ops that fit every word. A word is an id, a whole kind of op if there is such a
 * kind, or else a part of a kind or a layer. So `add` does not find `fused_elementwise_add`.
 * @param {{ id: number, kinds: string[], layer: string }[]} ops
 * @param {string[]} words
 */
function findOps(ops, words) {
  const base = (/** @type {string} */ kind) => kind.toLowerCase().replace(/_$/, "");
  let found = ops;
  for (const word of words) {
    const isKind = (/** @type {string} */ kind) => base(kind) === base(word);
    const holds = (/** @type {string} */ name) => name.toLowerCase().includes(word);
    if (/^#?\d+$/.test(word)) found = found.filter((op) => op.id === Number(word.replace("#", "")));
    else if (ops.some((op) => op.kinds.some(isKind))) {
      found = found.filter((op) => op.kinds.some(isKind));
    } else found = found.filter((op) => holds(op.layer) || op.kinds.some(holds));
  }
  return new Set(found.map((op) => op.id));
}

/** @param {string} packed */
function numbers(packed) {
  return packed ? packed.split(" ").map(Number) : [];
}

/**
 * @template Item
 * @param {Column<Item>} column
 */
function unpack({ values, places }) {
  return numbers(places).map((place) => values[place]);
}

/**
 * @template Made
 * @param {() => Made} make
 */
function once(make) {
  /** @type {Made | undefined} */
  let made;
  return () => (made ??= make());
}
