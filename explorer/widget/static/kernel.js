// @ts-check
// Asks the kernel, and notices when it is gone.
import { unwrap } from "./transport.js";

/** @import { Json, Request } from "./types.js" */

/**
 * The part of a widget's model that anywidget hands over.
 * @typedef {object} Model
 * @property {(name: string) => any} get
 * @property {(name: string, value: unknown) => void} set
 * @property {() => void} save_changes
 * @property {(message: Json) => void} send
 * @property {(event: string, react: (message: any) => void) => void} on
 * @property {(event: string, react: (message: any) => void) => void} off
 */

const GONE = "The kernel was restarted or shut down. Run this cell again.";
const FIRST_PING_MS = 1000;
const LONGEST_PING_MS = 30_000;

/**
 * `requestsOf(session)` gives the `request` of one trace. A slow answer is never taken for a lost
 * kernel: it is gone only when ipywidgets says so, or when a message cannot be sent.
 * @param {Model} model
 * @param {AbortSignal} signal
 * @param {(error: Error) => void} onGone
 * @returns {(session: number) => Request}
 */
export function kernelTransport(model, signal, onGone) {
  // Every view of a widget hears every reply, so ids carry a prefix.
  const prefix = Math.random().toString(36).slice(2);
  /** @type {Map<string, { resolve: (reply: Json) => void, reject: (error: Error) => void }>} */
  const waiting = new Map();
  /** @type {Error | null} */
  let gone = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  let sent = 0;

  function lose() {
    if (gone) return;
    gone = Object.assign(new Error(GONE), { kernelIsGone: true });
    clearTimeout(timer);
    for (const { reject } of waiting.values()) reject(gone);
    waiting.clear();
    onGone(gone);
  }

  /** @param {Json} message */
  function send(message) {
    try {
      model.send(message);
    } catch {
      lose();
    }
  }

  /**
   * ipywidgets reports a restart but not a shutdown, which shows only in a failure to send.
   * @param {number} delay
   */
  function pingAfter(delay) {
    clearTimeout(timer);
    if (!waiting.size || signal.aborted) return;
    timer = setTimeout(() => {
      send({ id: null, kind: "ping", parameters: {} });
      pingAfter(Math.min(2 * delay, LONGEST_PING_MS));
    }, delay);
  }

  /** @param {Json} reply */
  function receive(reply) {
    waiting.get(reply.id)?.resolve(reply);
    if (waiting.delete(reply.id)) pingAfter(FIRST_PING_MS);
  }

  model.on("msg:custom", receive);
  // A model's comm is live from the start, so the only news can be that it has died.
  model.on("comm_live_update", lose);
  signal.addEventListener("abort", () => {
    model.off("msg:custom", receive);
    model.off("comm_live_update", lose);
    clearTimeout(timer);
  });

  return (session) =>
    async (kind, parameters = {}) => {
      if (gone) throw gone;
      const id = `${prefix}-${sent++}`;
      const reply = new Promise((resolve, reject) => waiting.set(id, { resolve, reject }));
      send({ id, kind, parameters, session });
      pingAfter(FIRST_PING_MS);
      return unwrap(await reply);
    };
}
