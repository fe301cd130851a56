import assert from "node:assert/strict";
import { test } from "node:test";
import { parseQuery } from "../../explorer/widget/static/tabs/whole_graph_search.js";

const OPS = [
  [
    "pd_op.conv2d",
    ["groups=1", "strides=[2,2]", "paddings=[0,0]"],
    ["/Net/Conv2D/", "conv2d_1.w_0"],
  ],
  ["onednn_op.conv2d", ["groups=16", "data_format=NCHW"], ["/Net/Conv2D_1/", "conv2d_12.w_0"]],
  ["pd_op.depthwise_conv2d", ["groups=1"], []],
  ["pd_op.add", [], ["/Net/Conv2D/", "conv2d_1.b_0"]],
  ["pd_op.batch_norm_", ["epsilon=1e-05"], []],
].map(([type, attributes, names], id) => ({ types: [type], attributes, names, ids: [`#${id}`] }));

const TYPES = [...OPS.flatMap(({ types }) => types), "pd_op.net"];

for (const [query, expected] of [
  ["conv2d groups=1", [0]],
  ["CONV2D", [0, 1]],
  ["onednn_op.conv2d", [1]],
  ["add", [3]],
  ["batch_norm", [4]],
  ["net", []],
  ["*conv2d", [0, 1, 2]],
  ["depthwise", [2]],
  ["/conv2d/", [0, 3]],
  ["conv2d_12", [1]],
  ["conv2d_1.", [0, 3]],
  ["strides = [2, 2]", [0]],
  ["epsilon=0.00001", [4]],
  ['data_format="NCHW"', [1]],
  ["nchw", [1]],
  ["groups=", [0, 1, 2]],
  ["padd", []],
  ["#1", [1]],
  ["([", []],
]) {
  test(`the search for ${query}`, () => {
    const hits = OPS.filter(parseQuery(query, TYPES)).map((op) => OPS.indexOf(op));
    assert.deepEqual(hits, expected);
  });
}

test("spaces are no query", () => assert.equal(parseQuery("  ", TYPES), null));
