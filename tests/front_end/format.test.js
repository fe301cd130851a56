import assert from "node:assert/strict";
import { test } from "node:test";

import { agreement } from "../../explorer/widget/static/format.js";

test("top-1 agreement is rounded down, so that 100.0% means every row", () => {
  const shares = [1, 0.9996, 15 / 16, 0.29, 0];
  assert.deepEqual(shares.map(agreement), ["100.0%", "99.9%", "93.7%", "29.0%", "0.0%"]);
});
