// @ts-check
// Long work, which runs in the kernel's background while this polls it.
import { fill, h } from "./dom.js";

/** @import { App, Json } from "./types.js" */

const LONGEST_PAUSE_MS = 100;
const FIRST_PAUSE_MS = 15;

/**
 * Runs one job at a time, and shows its progress or its failure in `element`.
 * `run(job, parameters)` gives the result, or null if the job failed or was cancelled.
 * With `givesBestSoFar`, Cancel interrupts the job and waits for what it has found.
 * @param {Pick<App, "request" | "signal" | "fail">} app
 */
export function createRunner(app, { cancellable = true, givesBestSoFar = false } = {}) {
  const element = h(".px-job", { role: "status" });
  /** @type {{ id?: number, isInterrupted?: boolean } | null} */
  let current = null;

  function cancel() {
    const id = current?.id;
    current = null;
    fill(element);
    if (id !== undefined) app.request("cancel_job", { id }).catch(app.fail);
  }
  app.signal.addEventListener("abort", cancel);

  /** @param {any} error */
  function showFailure(error) {
    const dismiss = { type: "button", title: "Dismiss", "aria-label": "Dismiss", onclick: cancel };
    fill(element);
    if (error.kernelIsGone) app.fail(error);
    else if (error.needsKernel) fill(element, h("span.px-quiet", {}, error.message));
    else {
      const message = h("span.px-job-failure", { role: "alert" }, error.message);
      fill(element, message, h("button.px-button", dismiss, "✕"));
    }
  }

  /**
   * @param {string} job
   * @param {Json} parameters
   * @returns {Promise<any>}
   */
  async function run(job, parameters = {}) {
    cancel();
    /** @type {NonNullable<typeof current>} */
    const mine = (current = {});
    const [bar, text] = [h("progress", { max: 1 }), h("span.px-quiet")];
    const interrupt = () => {
      mine.isInterrupted = stop.hidden = true;
      text.textContent = "Stopping, to give the best so far";
    };
    const onclick = givesBestSoFar ? interrupt : cancel;
    const stop = h("button.px-button.px-needs-kernel", { type: "button", onclick }, "Cancel");
    fill(element, bar, cancellable && stop, text);
    try {
      // An answer that was worked out ahead of time is finished from the start.
      let status = await app.request("start_job", { job, ...parameters });
      const id = (mine.id = status.id);
      let wasTold = false;
      for (let pause = FIRST_PAUSE_MS; !status.finished && current === mine; pause *= 2) {
        if (!status.fraction) bar.removeAttribute("value");
        else bar.setAttribute("value", status.fraction);
        if (!mine.isInterrupted) text.textContent = status.text ?? "";
        await new Promise((resume) => setTimeout(resume, Math.min(pause, LONGEST_PAUSE_MS)));
        if (mine.isInterrupted && !wasTold) {
          wasTold = true;
          await app.request("interrupt_job", { id });
        }
        if (current === mine) status = await app.request("poll_job", { id });
      }
      if (current !== mine) {
        // It may have been cancelled before it had an id.
        if (!status.finished) app.request("cancel_job", { id }).catch(app.fail);
        return null;
      }
      current = null;
      fill(element);
      return status.result;
    } catch (error) {
      if (current !== mine) return null;
      current = null;
      showFailure(error);
      return null;
    }
  }
  return { element, run, cancel, isRunning: () => current !== null };
}
