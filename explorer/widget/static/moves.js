// @ts-check
// The ways to move through a trace. It needs no browser.
/** @import { App, State } from "./types.js" */

/** @typedef {Record<string, () => number | undefined>} Moves */

/**
 * The step at which to enter some steps: a wrong one if the filter keeps any, or else the first.
 * @param {Pick<State, "kept" | "verdicts">} state
 * @param {number[]} steps
 */
export function entryOf({ kept, verdicts }, steps) {
  const open = kept ? steps.filter((step) => kept.has(step)) : steps;
  return open.find((step) => verdicts[step]?.name === "wrong") ?? open.at(0);
}

/**
 * Each move gives the step that it leads to, or undefined if there is none. All but `nextWrong`
 * follow the filter.
 * @param {Pick<App, "state" | "overview" | "story">} app
 * @returns {Moves}
 */
export function createMoves({ state, overview, story }) {
  const last = overview.steps - 1;
  /**
   * The first step that the filter keeps, from `from` on in a direction.
   * @param {number} from
   * @param {1 | -1} direction
   */
  const seek = (from, direction) => {
    for (let step = from; step >= 0 && step <= last; step += direction) {
      if (!state.kept || state.kept.has(step)) return step;
    }
    return undefined;
  };
  const passAt = (/** @type {number | undefined} */ step) =>
    step === undefined ? undefined : overview.passes.find((pass) => step < pass.stop);
  /**
   * @param {number} from
   * @param {1 | -1} direction
   */
  const seekGroup = (from, direction) => {
    for (let place = from; story.groups[place]; place += direction) {
      const entry = entryOf(state, story.groups[place].steps);
      if (entry !== undefined) return entry;
    }
    return undefined;
  };
  const findWrong = (/** @type {number} */ from) =>
    state.verdicts.findIndex((verdict, step) => step >= from && verdict.name === "wrong");

  return {
    previous: () => seek(state.wanted - 1, -1),
    next: () => seek(state.wanted + 1, 1),
    previousGroup: () => seekGroup(story.placeOf(state.wanted) - 1, -1),
    nextGroup: () => seekGroup(story.placeOf(state.wanted) + 1, 1),
    previousPass: () => {
      const pass = passAt(seek(state.wanted - 1, -1));
      return pass && seek(pass.start, 1);
    },
    nextPass: () => {
      const end = seek(last, -1) ?? 0;
      return state.wanted < end ? (seek(passAt(state.wanted)?.stop ?? end, 1) ?? end) : undefined;
    },
    pastFlips: () => {
      const { wanted } = state;
      const span = overview.flips.find(([start, stop]) => start <= wanted && wanted < stop);
      return span && seek(Math.min(span[1], last), 1);
    },
    first: () => seek(0, 1),
    last: () => seek(last, -1),
    nextWrong: () => [findWrong(state.wanted + 1), findWrong(0)].find((step) => step >= 0),
  };
}

/**
 * @param {Pick<App, "go">} app
 * @param {number | undefined} step
 */
export function goIfAny(app, step) {
  if (step !== undefined) app.go(step);
}
