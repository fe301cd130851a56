// Long work, which runs in the kernel's background while this polls it.
import { fill, h } from "./dom.js";

const LONGEST_PAUSE_MS = 100;
const FIRST_PAUSE_MS = 15;

/**
 * Runs one job at a time, and shows its progress or its failure in `element`.
 * `run(job, parameters)` gives the result, or null if the job failed or was cancelled.
 */
export function createRunner(app, { cancellable = true } = {}) {
  const element = h(".px-job", { role: "status" });
  let current = null;

  function cancel() {
    const id = current?.id;
    current = null;
    fill(element);
    if (id !== undefined) app.request("cancel_job", { id }).catch(app.fail);
  }
  app.signal.addEventListener("abort", cancel);

  async function run(job, parameters = {}) {
    cancel();
    const mine = (current = {});
    const [bar, text] = [h("progress", { max: 1 }), h("span.px-quiet")];
    const stop = h("button.px-button.px-needs-kernel", { type: "button", onclick: cancel }, "Cancel");
    fill(element, bar, cancellable && stop, text);
    try {
      // An answer that was worked out ahead of time is finished from the start.
      let status = await app.request("start_job", { job, ...parameters });
      mine.id = status.id;
      for (let pause = FIRST_PAUSE_MS; !status.finished && current === mine; pause *= 2) {
        if (!status.fraction) bar.removeAttribute("value");
        else bar.value = status.fraction;
        text.textContent = status.text ?? "";
        await new Promise((resume) => setTimeout(resume, Math.min(pause, LONGEST_PAUSE_MS)));
        if (current === mine) status = await app.request("poll_job", { id: mine.id });
      }
      if (current !== mine) {
        // It may have been cancelled before it had an id.
        if (!status.finished) app.request("cancel_job", { id: mine.id }).catch(app.fail);
        return null;
      }
      current = null;
      fill(element);
      return status.result;
    } catch (error) {
      if (current !== mine) return null;
      current = null;
      if (error.needsKernel) fill(element, h("span.px-quiet", {}, error.message));
      else fill(element, h("span.px-job-failure", { role: "alert" }, `✕ ${error.message}`));
      return null;
    }
  }
  return { element, run, cancel, isRunning: () => current !== null };
}
