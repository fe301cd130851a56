import assert from "node:assert/strict";
import { test } from "node:test";
import { nearestSight } from "../../explorer/widget/static/tabs/whole_graph_model.js";

test("an op is shown at the nearest step and side that have it", () => {
  // Step 2 makes it, and step 5 removes it.
  const op = {
    states: [
      { position: 3, how: "added" },
      { position: 6, how: "removed" },
    ],
  };
  const from = (step, side) => Object.values(nearestSight(op, { step, side }));
  assert.deepEqual(from(0, "after"), [2, "after"]);
  assert.deepEqual(from(2, "before"), [2, "after"]);
  assert.deepEqual(from(3, "before"), [3, "before"]);
  assert.deepEqual(from(4, "after"), [4, "after"]);
  assert.deepEqual(from(5, "after"), [5, "before"]);
  assert.deepEqual(from(9, "after"), [5, "before"]);
});
