// @ts-check
// Saves a tensor as a .npy file, which the kernel hands over in pieces.
/** @import { App, Json } from "../types.js" */
import { fill, h, link } from "../dom.js";
import { blobOf, saveBlob } from "../download.js";
import { createRunner } from "../jobs.js";

/** @param {App} app */
export function createSaver(app) {
  // Each piece is a job, so the runner's own Cancel would be replaced in the middle of a click.
  const runner = createRunner(app, { cancellable: false });
  const done = h("span.px-quiet");
  const status = h("span", { hidden: "" }, done, link("Cancel", runner.cancel));

  /**
   * @param {Json} source
   * @param {string} label
   * @param {number} size the number of elements
   */
  async function save(source, label, size) {
    if (!status.hidden) return;
    status.hidden = false;
    const pieces = [];
    let piece = { name: "", base64: "", next: 0 };
    while (piece && piece.next !== null) {
      fill(done, `Saving: ${Math.floor((100 * piece.next) / (size || 1))}% `);
      piece = await runner.run("tensor_file", { source, label, start: piece.next });
      if (piece) pieces.push(blobOf(piece.base64));
    }
    status.hidden = true;
    if (piece) saveBlob(piece.name, new Blob(pieces, { type: "application/octet-stream" }));
  }
  return { element: h(".px-tensor-saver", {}, runner.element, status), save };
}
