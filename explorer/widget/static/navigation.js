// @ts-check
// The keys. The widget takes those that it uses, and leaves all others to its host.
/** @import { App } from "./types.js" */
/** @import { Moves } from "./moves.js" */
import { goIfAny } from "./moves.js";

/** @type {Record<string, string>} */
const KEYS = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  ArrowUp: "previousGroup",
  ArrowDown: "nextGroup",
  PageUp: "previousPass",
  PageDown: "nextPass",
  Home: "first",
  End: "last",
  s: "pastFlips",
  w: "nextWrong",
};
/** @type {Record<string, string>} */
const SHIFTED_KEYS = { ArrowLeft: "previousPass", ArrowRight: "nextPass", W: "nextWrong" };
const FIELDS = "input, textarea, select";
const NO_SHORTCUTS = "data-lm-suppress-shortcuts";

/**
 * @param {HTMLElement} root
 * @param {App} app
 * @param {Moves} moves
 */
export function handleKeys(root, app, moves) {
  // Some hosts read a key on its way down, at the document, unless they see this attribute.
  const claim = (/** @type {KeyboardEvent} */ event) => {
    if (root.contains(targetOf(event))) root.toggleAttribute(NO_SHORTCUTS, isUsed(event, root));
  };
  addEventListener("keydown", claim, { capture: true, signal: app.signal });
  root.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || hasModifier(event) || targetOf(event).matches(FIELDS)) return;
    const name = moveOf(event);
    if (name) goIfAny(app, moves[name]());
    else if (event.key === "Escape" && app.state.selected) app.select(null);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
  keepFocus(root, app.signal);
}

/**
 * Gives the keys back to the widget that holds a field, once the user has finished with it.
 * @param {HTMLElement} field
 */
export function leaveField(field) {
  /** @type {HTMLElement | null} */ (field.closest(".px"))?.focus({ preventScroll: true });
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLElement} root
 */
function isUsed(event, root) {
  const target = targetOf(event);
  if (target.matches(FIELDS)) {
    // Selecting, copying, undoing and moving by words belong to the field.
    return !hasModifier(event) || /^([acvxyz]|Arrow\w+|Home|End)$/i.test(event.key);
  }
  const presses = target !== root && !event.shiftKey && ["Enter", " "].includes(event.key);
  return !hasModifier(event) && (presses || Boolean(moveOf(event)));
}

/** @param {KeyboardEvent} event */
function moveOf(event) {
  return (event.shiftKey ? SHIFTED_KEYS : KEYS)[event.key];
}

/** @param {KeyboardEvent} event */
function hasModifier(event) {
  return event.ctrlKey || event.metaKey || event.altKey;
}

/** @param {Event} event */
function targetOf(event) {
  return /** @type {Element} */ (event.target);
}

/**
 * When the focused element is replaced or hidden, the focus falls to the page, and the keys with it.
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
function keepFocus(root, signal) {
  /** @type {Element | null} */
  let holder = null;
  const take = () => root.focus({ preventScroll: true });
  const isUsable = (/** @type {Element} */ element) =>
    root.contains(element) && !element.matches(":disabled") && element.getClientRects().length > 0;
  const recover = () => {
    const isDropped = [document.body, holder, null].includes(document.activeElement);
    if (holder && holder !== root && isDropped && !isUsable(holder)) take();
  };
  root.addEventListener("focusin", (event) => (holder = targetOf(event)));
  root.addEventListener("focusout", (event) => {
    // An element that is being removed is still in the page during this event.
    queueMicrotask(() => {
      recover();
      if (holder === event.target && document.activeElement !== holder) holder = null;
    });
  });
  // Not every browser tells of a focused element that is removed.
  const observer = new MutationObserver(recover);
  observer.observe(root, { subtree: true, childList: true, attributeFilter: ["hidden"] });
  signal.addEventListener("abort", () => observer.disconnect());
  root.addEventListener("click", () => root.contains(document.activeElement) || take(), true);
}
