"""Goes through a widget's steps in the browser, and looks where each changed op is drawn."""

import json

WANTED = "__import__('tests.support.readability').support.readability.changed_ops(w.trace)"

# An op may be a node, a line in one, or a member of a bundle.
SURVEY = """async (root, wanted) => {
    const field = root.querySelector(".px-counter input");
    const shown = (step) => new Promise((resolve) => {
        const look = () => root.dataset.step === String(step) && (watcher.disconnect(), resolve());
        const watcher = new MutationObserver(look);
        watcher.observe(root, { attributes: true });
        look();
    });
    const isReadable = (side, op) => {
        const canvas = root.querySelector(`[data-side=${side}] svg.px-drawing`);
        const holder = canvas.querySelector(`[data-op="${op}"], [data-holds~="${op}"]`);
        if (!holder) return false;
        const node = holder.closest(".px-node");
        const texts = [...node.querySelectorAll(":is(text, tspan):not(.px-expand *)")];
        const size = (text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
        const box = node.querySelector(".px-box").getBoundingClientRect();
        return texts.every((text) => size(text) >= 10) && [canvas, root].every((frame) => {
            const { left, right, top, bottom } = frame.getBoundingClientRect();
            const past = [left - box.left, box.right - right, top - box.top, box.bottom - bottom];
            return Math.max(...past) <= 1;
        });
    };
    const found = [];
    for (const [step, sides] of wanted.entries()) {
        field.value = step;
        field.dispatchEvent(new Event("change"));
        await shown(step);
        found.push({
            step,
            isReadable: ["before", "after"].every(
                (side, i) => sides[i].every((op) => isReadable(side, op))
            ),
            isSaid: /out of view|not drawn/.test(root.querySelector(".px-pane-notice").textContent),
            isStacked: Boolean(root.querySelector(".px-stacked")),
            height: root.querySelector(".px-sheet").offsetHeight,
        });
    }
    return found;
}"""


def changed_ops(trace):
    """As JSON: for each step, the ops that it changes or rewires, before and after."""
    effects = [step.rewrite.edit.effect() for step in trace.steps]
    return json.dumps(
        [[[*own, *e.changed, *e.redirected] for own in (e.removed, e.added)] for e in effects]
    )
