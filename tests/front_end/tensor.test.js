import assert from "node:assert/strict";
import { test } from "node:test";

import {
  firstPlace,
  holding,
  indexAt,
  movedTo,
  withAxis,
} from "../../explorer/widget/static/tabs/tensor_paging.js";
import { inputsText } from "../../explorer/widget/static/tabs/tensor_words.js";

const SIZE = [10, 8];

test("the first page shows an image's height and width in either layout", () => {
  assert.deepEqual(firstPlace([2, 3, 20, 30], 1).axes, [2, 3]);
  assert.deepEqual(firstPlace([2, 20, 30, 3], -1).axes, [1, 2]);
  assert.deepEqual(firstPlace([16, 8, 1, 1], 0).axes, [0, 1]);
  assert.deepEqual(firstPlace([1, 500, 1]).axes, [1]);
  assert.deepEqual(firstPlace([]).axes, []);
});

test("the page that holds an element has it in one of its cells", () => {
  const image = holding(firstPlace([2, 3, 20, 30], 1), [1, 2, 13, 29], SIZE);
  assert.deepEqual(indexAt(image, 3, 5, SIZE), [1, 2, 13, 29]);
  const wrapped = holding(firstPlace([1, 500]), [0, 171], SIZE);
  assert.deepEqual(indexAt(wrapped, 1, 3, SIZE), [0, 171]);
});

test("whatever is typed as an index stays inside the tensor", () => {
  const starts = [-3, 99, 2.7, NaN].map((index) => movedTo(firstPlace([5]), 0, index).start[0]);
  assert.deepEqual(starts, [0, 4, 2, 0]);
});

test("rows and columns never share an axis", () => {
  assert.deepEqual(withAxis([2, 3], 0, 3), [3, 2]);
  assert.deepEqual(withAxis([2, 3], 1, 0), [2, 0]);
});

test("the inputs of a comparison are named", () => {
  const inputs = { sample: 0, samples: 1, shapes: [["x", [3, 4]]], iteration: null };
  assert.equal(inputsText(inputs), "Compared on the feeds.");
  assert.match(
    inputsText({ ...inputs, sample: 1, samples: 3, iteration: 4 }),
    /sample 1, .* iteration 4/,
  );
  assert.match(inputsText({ ...inputs, sample: null }), /at other sizes, where x is 3×4/);
  assert.match(inputsText({ ...inputs, isProbed: true }), /made-up values/);
});
