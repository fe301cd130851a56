// One bar per step: its height is the step's error, on a log scale, and its colour the verdict.
import { fill, h, svg } from "./dom.js";
import { VERDICTS, count, figure, shortPassName } from "./format.js";

const HEIGHT = 36;
const BASE = 30;
const STUB = 3;
const DECADES = 8;
const MIN_BAR_WIDTH = 2;
const MAX_BAR_WIDTH = 14;
const RANKS = Object.keys(VERDICTS);

export function createTimeline(app) {
  const { steps, flips } = app.overview;
  const plot = svg("svg", { height: HEIGHT, width: "100%" });
  const cursor = h(".px-cursor");
  const hint = h(".px-hint");
  const element = h(
    ".px-timeline",
    { role: "slider", "aria-label": "Timeline", "aria-valuemin": 0, "aria-valuemax": steps - 1 },
    [plot, translations(app), flips.map((span) => flipGroup(span, steps)), cursor, hint],
  );

  let width = 0;
  // A group stands for its steps, except for those that need a look.
  const needsLook = ({ name }) => name === "wrong" || name === "unchecked";
  const isShown = (verdict, step) => !verdict.isTranslation && (needsLook(verdict) || !flipsAt(app, step));
  const draw = () => {
    const { verdicts, kept } = app.state;
    fill(plot, bands(app.overview, width), bars(verdicts, isShown, steps, width), kept && keptMarks(kept, steps, width));
  };
  const observer = new ResizeObserver(([entry]) => {
    width = entry.contentRect.width;
    cursor.style.width = `${Math.min(width / steps, MAX_BAR_WIDTH + 2) + 5}px`;
    draw();
  });
  observer.observe(element);
  app.signal.addEventListener("abort", () => observer.disconnect());
  app.watch(["verdicts", "kept"], draw);
  app.watch(["wanted"], ({ wanted }) => {
    cursor.style.left = `${((wanted + 0.5) / steps) * 100}%`;
    element.setAttribute("aria-valuenow", wanted);
  });

  const stepAt = (event) => {
    const { left, width: span } = element.getBoundingClientRect();
    return Math.max(0, Math.min(steps - 1, Math.floor(((event.clientX - left) / span) * steps)));
  };
  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    app.go(stepAt(event));
  });
  element.addEventListener("pointermove", (event) => {
    hint.textContent = describe(app, stepAt(event));
    if (element.hasPointerCapture(event.pointerId)) app.go(stepAt(event));
  });
  return element;
}

function describe(app, step) {
  const { name, error, isTranslation } = app.state.verdicts[step] ?? { name: "not checked yet" };
  const parts = [count(step), shortPassName(app.passAt(step)?.name ?? ""), isTranslation ? "not checked" : name];
  const span = flipsAt(app, step);
  const group = span && `one of ${count(span[1] - span[0], "step")} that only flip ops back and forth`;
  return [...parts, error && `error ${figure(error, 2)}`, group].filter(Boolean).join(" · ");
}

function flipsAt({ overview }, step) {
  return overview.flips.find(([start, stop]) => start <= step && step < stop);
}

function flipGroup([start, stop], steps) {
  const group = h(".px-flips", {}, h("span", {}, "⇄", h("span", {}, ` ${count(stop - start, "flip")}`)));
  return spread(group, start, stop, steps);
}

/** The legacy translation is one stretch, with no bars. */
function translations({ story, overview }) {
  return story.groups
    .filter((group) => group.isTranslation)
    .map(({ steps }) => spread(h(".px-translation", {}, h("span", {}, "not checked")), steps[0], steps.at(-1) + 1, overview.steps));
}

function spread(element, start, stop, steps) {
  element.style.left = `${(start / steps) * 100}%`;
  element.style.width = `${((stop - start) / steps) * 100}%`;
  return element;
}

/** Underlines the steps that the filter keeps. */
function keptMarks(kept, steps, width) {
  const span = Math.max(MIN_BAR_WIDTH, width / steps);
  const lefts = new Set([...kept].map((step) => Math.floor((step / steps) * width)));
  return svg("path.px-kept", { d: [...lefts].map((x) => `M${x} ${HEIGHT + 2}h${span}v3H${x}z`).join("") });
}

function bands({ passes, steps }, width) {
  return passes
    .filter((pass) => pass.stop > pass.start)
    .map(({ start, stop }) => {
      const span = Math.max(1, ((stop - start) / steps) * width - 2);
      return svg("rect.px-band", { x: (start / steps) * width, width: span, height: HEIGHT, rx: 3 });
    });
}

/** Where steps outnumber the pixels, a bar shows the worst of its steps. */
function bars(verdicts, isShown, steps, width) {
  const columns = Math.max(1, Math.min(steps, Math.floor(width / MIN_BAR_WIDTH)));
  const worst = [];
  verdicts.forEach((verdict, step) => {
    if (!isShown(verdict, step)) return;
    const column = Math.floor((step * columns) / steps);
    if (!worst[column] || isWorse(verdict, worst[column])) worst[column] = verdict;
  });
  const pitch = width / columns;
  const span = pitch > 4 ? Math.min(pitch - 2, MAX_BAR_WIDTH) : pitch;
  const paths = Object.fromEntries(RANKS.map((name) => [name, ""]));
  const marks = [];
  worst.forEach((verdict, column) => {
    const centre = (column + 0.5) * pitch;
    paths[verdict.name] += `M${centre - span / 2} ${BASE}v${-heightOf(verdict)}h${span}V${BASE}z`;
    if (verdict.name === "wrong") marks.push(svg("text.px-wrong", { x: centre, y: 9 }, "✕"));
  });
  return [RANKS.map((name) => svg(`path.px-${name}`, { d: paths[name] })), marks];
}

function isWorse(one, other) {
  if (one.name !== other.name) return RANKS.indexOf(one.name) > RANKS.indexOf(other.name);
  return Number(one.error) > Number(other.error);
}

/** An unchecked step hangs below the line, and a wrong one reaches its cross. */
function heightOf({ name, error }) {
  if (name === "unchecked") return BASE - HEIGHT;
  if (name === "wrong") return BASE - 11;
  const share = 1 + Math.log10(Number(error) || 0) / DECADES;
  return STUB + Math.max(0, Math.min(1, share)) * (BASE - STUB - 2);
}
