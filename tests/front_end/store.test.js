import assert from "node:assert/strict";
import { test } from "node:test";

import { createStore } from "../../explorer/widget/static/store.js";

test("a watcher runs at once, and then only when one of its keys changes", () => {
  const store = createStore({ step: 0, tab: "step" });
  const seen = [];
  store.watch(["step"], ({ step }) => seen.push(step));
  store.set({ tab: "scales" });
  store.set({ step: 0 });
  store.set({ step: 2 });
  assert.deepEqual(seen, [0, 2]);
});
