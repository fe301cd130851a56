// The ways to move through a trace, and their keys.

/** Each move gives the step that it leads to, or undefined if there is none. */
export function createMoves({ state, overview }) {
  const starts = overview.passes.filter((pass) => pass.stop > pass.start).map((pass) => pass.start);
  const last = overview.steps - 1;
  const find = (from) => state.verdicts.findIndex((v, index) => index >= from && v.name === "wrong");
  return {
    previous: () => (state.wanted > 0 ? state.wanted - 1 : undefined),
    next: () => (state.wanted < last ? state.wanted + 1 : undefined),
    previousPass: () => starts.findLast((start) => start < state.wanted),
    nextPass: () =>
      starts.find((start) => start > state.wanted) ?? (state.wanted < last ? last : undefined),
    pastFlips: () => {
      const span = overview.flips.find(([start, stop]) => start <= state.wanted && state.wanted < stop);
      return span && Math.min(span[1], last);
    },
    first: () => 0,
    last: () => last,
    nextWrong: () => [find(state.wanted + 1), find(0)].find((index) => index >= 0),
  };
}

const KEYS = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  PageUp: "previousPass",
  PageDown: "nextPass",
  Home: "first",
  End: "last",
  s: "pastFlips",
  w: "nextWrong",
};
const SHIFTED_KEYS = { ArrowLeft: "previousPass", ArrowRight: "nextPass", W: "nextWrong" };

export function follow(app, move) {
  const target = move();
  if (target !== undefined) app.go(target);
}

export function handleKeys(root, app, moves) {
  root.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input, textarea, select");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const name = (event.shiftKey ? SHIFTED_KEYS : KEYS)[event.key];
    if (name) follow(app, moves[name]);
    else if (event.key === "Escape") app.select(null);
    else return;
    // The focused element may be replaced by the next step, which would drop the keys.
    root.focus({ preventScroll: true });
    event.preventDefault();
    event.stopPropagation();
  });
  root.addEventListener(
    "click",
    (event) => {
      // A click from the keyboard has no detail, and keeps its place in the tab order.
      if (event.detail && !event.target.closest("input, textarea, select")) {
        root.focus({ preventScroll: true });
      }
    },
    true,
  );
}
