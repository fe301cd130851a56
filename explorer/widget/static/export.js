// The entry of an exported page: the widget, answered from the data in the page.
import { mount } from "./app.js";
import { button, h, icon } from "./dom.js";
import { storedTransport } from "./transport.js";

const THEME_ICON = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5h3M8 8h5M8 11h3";
// Browsers limit how often a page may change its address.
const LINK_DELAY_MS = 150;

export async function openPage(tabs) {
  const toggle = createThemeToggle();
  let request;
  try {
    request = storedTransport(await unpack("index"), (chunk) => unpack(`chunk-${chunk}`));
  } catch (error) {
    const advice = "This page cannot read its data. The file may be damaged, or the browser too old.";
    document.body.append(h(".px", {}, h(".px-error", { role: "alert" }, `${advice} (${error.message})`)));
    return;
  }
  const { steps } = await request("overview");
  const step = Math.max(0, Math.min(linkedStep() ?? 0, steps - 1));
  const { signal } = new AbortController();
  const app = await mount(document.body, { request, tabs, signal, step, offline: true });
  const root = document.querySelector(".px");
  root.querySelector(".px-title").append(toggle);
  root.focus({ preventScroll: true });
  linkAddress(app);
}

async function unpack(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (char) => char.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function linkedStep() {
  const found = /^#step=(\d+)$/.exec(location.hash);
  return found && Number(found[1]);
}

function linkAddress(app) {
  let timer;
  addEventListener("hashchange", () => app.go(linkedStep() ?? app.state.wanted));
  app.watch(["wanted"], ({ wanted }) => {
    clearTimeout(timer);
    if (wanted === (linkedStep() ?? 0)) return;
    timer = setTimeout(() => history.replaceState(null, "", `#step=${wanted}`), LINK_DELAY_MS);
  });
}

/** The page follows the system's theme, and the button chooses the other one. */
function createThemeToggle() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const page = document.documentElement;
  const show = (isDark) => page.setAttribute("theme", isDark ? "dark" : "light");
  system.addEventListener("change", () => show(system.matches));
  show(system.matches);
  const toggle = button(icon(THEME_ICON), "Switch between light and dark", () => show(page.getAttribute("theme") !== "dark"));
  toggle.classList.add("px-theme-toggle");
  return toggle;
}
