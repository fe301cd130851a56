import assert from "node:assert/strict";
import { test } from "node:test";
import { fitting, matching, sorted } from "../../explorer/widget/static/table_logic.js";

const COLUMNS = [
  { key: "op", width: 100 },
  { key: "precision", width: 100, terms: ["float32", "float16"] },
  { key: "clipped", width: 100, spare: 1 },
  { key: "reason", width: 100, spare: 2 },
];
const ROWS = [
  { op: "add #1", precision: "bfloat16", clipped: "66.4%", reason: "it was float32 before" },
  { op: "add #12", precision: "float32", clipped: "6.4%", reason: "it is pinned", hidden: "x" },
];

function found(query, rows = ROWS) {
  return matching(rows, COLUMNS, query, (row, { key }) => row[key]).map((row) => row.op);
}

test("a term counts only in its own column, even when no row has it", () => {
  assert.deepEqual(found("FLOAT32"), ["add #12"]);
  assert.deepEqual(found("float32", ROWS.slice(0, 1)), []);
  assert.deepEqual(found("float16"), []);
});

test("words may be in any cells, or be a phrase of one", () => {
  assert.deepEqual(found("pinned add"), ["add #12"]);
  assert.deepEqual(found("was float32"), ["add #1"]);
  assert.deepEqual(found("x"), []);
  assert.deepEqual(found("(["), []);
});

test("a number is found from its start, and an id whole", () => {
  assert.deepEqual(found("66.4%"), ["add #1"]);
  assert.deepEqual(found("6.4%"), ["add #12"]);
  assert.deepEqual(found("add #1"), ["add #1"]);
});

test("spare columns give way in their order, and the others never", () => {
  const keys = (room) => fitting(COLUMNS, room).map(({ key }) => key);
  assert.equal(keys(400).length, 4);
  assert.deepEqual(keys(399), ["op", "precision", "clipped"]);
  assert.deepEqual(keys(10), ["op", "precision"]);
});

test("empty cells are sorted last in both directions", () => {
  const rows = [{ step: null }, { step: 10 }, { step: 2 }];
  const steps = (sign) => sorted(rows, { key: "step", numeric: true }, sign).map((r) => r.step);
  assert.deepEqual(steps(1), [2, 10, null]);
  assert.deepEqual(steps(-1), [10, 2, null]);
});
