// @ts-check
// What the original and its what-ifs have in common. It lasts as long as the widget is in view.
import { createStore } from "./store.js";
import { oneAtATime } from "./transport.js";

/** @import { App, Json } from "./types.js" */

/**
 * A trace, as `what_ifs` in what_ifs.py gives it. The original's number is 0.
 * @typedef {object} Row
 * @property {number} number
 * @property {string} change
 * @property {boolean} isMended
 * @property {number} ops
 * @property {number} steps
 * @property {string | null} outcome
 * @property {string | null} headline
 * @property {boolean} isChecked
 * @property {number} checked
 * @property {Json | null} drift
 */

/**
 * @typedef {{ rows: Row[], latest: number | null, shown: number, isComparing: boolean }} Listing
 * @typedef {Pick<App, "request" | "signal" | "fail">} Host What work needs of an app.
 * @typedef {object} Parts
 * @property {Listing} state
 * @property {(changes: Partial<Listing>) => void} set
 * @property {(keys: (keyof Listing)[], react: (state: Listing) => unknown) => void} watch
 * @property {() => Promise<void>} refresh Fetches the list again.
 * @property {(number: number) => Promise<void>} whenShown
 * @typedef {Host & Parts} Family
 */

const POLL_MS = 400;

/**
 * @param {Host} host
 * @returns {Family}
 */
export function createFamily(host) {
  /** @type {Pick<Parts, "state" | "set" | "watch">} */
  const store = createStore({ rows: [], latest: null, shown: 0, isComparing: false });
  /** @type {Map<number, (() => void)[]>} */
  const waiting = new Map();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;

  // Traces that are not on show are checked only while the user compares them.
  const refresh = oneAtATime(async () => {
    clearTimeout(timer);
    if (host.signal.aborted) return;
    store.set(await host.request("what_ifs", { check: store.state.isComparing }));
    const { rows, isComparing } = store.state;
    if (rows.length < 2) store.set({ isComparing: false });
    else if (isComparing && !rows.every((row) => row.isChecked)) {
      timer = setTimeout(refresh, POLL_MS);
    }
  }, host.fail);

  store.watch(["isComparing"], ({ isComparing }) => isComparing && refresh());
  store.watch(["shown"], ({ shown }) =>
    waiting
      .get(shown)
      ?.splice(0)
      .forEach((go) => go()),
  );

  /** @param {number} number */
  async function whenShown(number) {
    if (number === store.state.shown) return;
    await new Promise((go) => waiting.set(number, [...(waiting.get(number) ?? []), () => go(0)]));
  }
  return { ...host, ...store, refresh, whenShown };
}

/**
 * The one thing of this `name` for all the traces, such as a search that goes on while the user
 * looks at another trace. An exported page has one trace, and no family.
 * @template T
 * @param {App} app
 * @param {string} name
 * @param {(host: Host) => T} create
 * @returns {T}
 */
export function shared(app, name, create) {
  return (app.memory[name] ??= create(app.memory.family ?? app));
}
