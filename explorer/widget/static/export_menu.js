// The header's Export button. The kernel makes each file, and the browser saves it.
import { h } from "./dom.js";
import { download } from "./download.js";
import { createRunner } from "./jobs.js";

const FORMATS = ["svg", "png", "dot"];

export function createExportMenu(app) {
  const runner = createRunner(app);
  const savePicture = async (format) => {
    const { step, expanded } = app.state;
    download(await app.request("picture_file", { step: step ?? 0, format, expanded }));
  };
  const savePage = async () => download(await runner.run("page_file"));
  const item = (label, save) => {
    const onclick = () => {
      open(false);
      opener.focus();
      save().catch(app.fail);
    };
    return h("button", { type: "button", onclick }, label);
  };
  const subject = app.overview.steps ? "This step" : "The graph";
  const menu = h(
    ".px-export-items",
    {},
    FORMATS.map((format) => item(`${subject} as ${format.toUpperCase()}`, () => savePicture(format))),
    item("The whole trace as HTML", savePage),
  );
  const opener = h("button.px-button", { type: "button", onclick: toggle }, "Export");
  function toggle() {
    // Safari gives no focus to a button that is clicked, and Esc goes where the focus is.
    opener.focus();
    open(menu.hidden);
  }
  function open(isOpen) {
    menu.hidden = !isOpen;
    opener.setAttribute("aria-expanded", isOpen);
  }
  open(false);

  const element = h(".px-export.px-needs-kernel", {}, runner.element, opener, menu);
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || menu.hidden) return;
    event.preventDefault();
    open(false);
    opener.focus();
  });
  const closeOutside = ({ target }) => element.contains(target) || open(false);
  for (const type of ["pointerdown", "focusin"]) document.addEventListener(type, closeOutside, { signal: app.signal });
  return element;
}
