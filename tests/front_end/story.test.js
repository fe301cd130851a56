import assert from "node:assert/strict";
import { test } from "node:test";
import { createMoves } from "../../explorer/widget/static/moves.js";
import { countStandings, createStory } from "../../explorer/widget/static/story.js";

// Two passes. In the second, two groups take turns.
const overview = {
  steps: 6,
  passes: [
    { start: 0, stop: 2 },
    { start: 2, stop: 2 },
    { start: 2, stop: 6 },
  ],
  flips: [],
  groups: [{ steps: "0 1" }, { steps: "2 4" }, { steps: "3 5" }],
  subjects: {
    stepKinds: { values: ["add", "conv2d"], places: "0 1 1 0 1 1" },
    stepOps: "1;2;2 12;1;3;",
    ops: "1 2 3 12",
    opKinds: { values: [["add_"], ["conv2d", "fused_conv2d"], ["fused_add"]], places: "0 1 1 2" },
    opLayers: { values: ["Net/Stem", "Net/Head"], places: "0 0 1 1" },
  },
};
const story = createStory(overview);
const verdicts = [
  { name: "unchecked", isTranslation: true },
  ...["unchecked", "exact", "exact", "wrong"].map((name) => ({ name })),
];
const kept = (text, standing = "") => [...story.keptBy({ text, standing }, verdicts)];

function from(wanted, move, state = {}) {
  return createMoves({ overview, story, state: { wanted, verdicts: [], ...state } })[move]();
}

test("a word is an id, a whole kind, or a part of a kind or a layer", () => {
  assert.deepEqual(kept("#1"), [0, 3]);
  assert.deepEqual(kept("12"), [2]);
  assert.deepEqual(kept("ADD"), [0, 3]);
  assert.deepEqual(kept("fused"), [1, 2, 4]);
  assert.deepEqual(kept("head"), [2, 4]);
  assert.deepEqual(kept("nothing"), []);
});

test("one op must fit all the words", () => {
  assert.deepEqual(kept("conv2d head"), [4]);
});

test("an empty filter is no filter", () => {
  assert.equal(story.keptBy({ text: " ", standing: "" }, verdicts), null);
});

test("the translation is not among the unchecked steps", () => {
  assert.deepEqual(kept("", "unchecked"), [1]);
  assert.deepEqual(kept("", "translation"), [0]);
  assert.deepEqual(kept("add", "exact"), [3]);
  assert.deepEqual(countStandings(verdicts), { translation: 1, unchecked: 1, exact: 2, wrong: 1 });
});

test("kinds come commonest first", () => {
  assert.deepEqual(story.byKind([0, 1, 2]), [
    ["conv2d", [1, 2]],
    ["add", [0]],
  ]);
});

test("groups are visited in their order, also where their steps take turns", () => {
  assert.deepEqual(
    [0, 4, 3].map((step) => from(step, "nextGroup")),
    [2, 3, undefined],
  );
  assert.deepEqual(
    [5, 4, 1].map((step) => from(step, "previousGroup")),
    [2, 0, undefined],
  );
});

test("a group is entered at its wrong step", () => {
  assert.equal(from(0, "nextGroup", { verdicts }), 4);
});

test("passes with no steps are skipped, and the last leads to the end", () => {
  assert.deepEqual(
    [0, 2, 5].map((step) => from(step, "nextPass")),
    [2, 5, undefined],
  );
  assert.deepEqual(
    [4, 2, 0].map((step) => from(step, "previousPass")),
    [2, 0, undefined],
  );
});

test("every move follows the filter", () => {
  const state = { kept: new Set([1, 5]) };
  for (const move of ["next", "nextGroup", "nextPass", "last"])
    assert.equal(from(1, move, state), 5);
  for (const move of ["previous", "previousGroup", "previousPass", "first"]) {
    assert.equal(from(5, move, state), 1);
  }
  for (const move of ["next", "nextGroup", "nextPass", "first"]) {
    assert.equal(from(0, move, { kept: new Set() }), undefined);
  }
});
