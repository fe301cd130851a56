import assert from "node:assert/strict";
import { test } from "node:test";

import { arrange, offset } from "../../explorer/widget/static/arrangement.js";

const side = (width, height) => ({ width, height, core: { x: 0, y: 0, width, height } });
const ROOM = { width: 700, height: 400 };

test("small drawings get equal panes and are not blown up", () => {
  const { isStacked, scale, panes } = arrange([side(100, 100), side(200, 100)], ROOM);
  assert.deepEqual([isStacked, scale, panes[0].width, panes[1].width], [false, 1.15, 350, 350]);
});

test("a wide side takes room from a narrow one", () => {
  const { isStacked, scale, panes } = arrange([side(200, 100), side(500, 100)], ROOM);
  assert.deepEqual([isStacked, scale, panes[0].width, panes[1].width], [false, 1, 200, 500]);
});

test("panes grow or stack before text falls below 10 px", () => {
  const tall = arrange([side(200, 800), side(200, 300)], ROOM);
  assert.ok(tall.scale * 11 >= 10 && tall.panes[0].height >= 800 * tall.scale);
  const wide = arrange([side(500, 200), side(500, 200)], ROOM);
  assert.ok(wide.isStacked && wide.scale * 11 >= 10);
});

test("a huge drawing stays readable unless all of it is asked for", () => {
  const sides = [side(7000, 300), side(7000, 300)];
  assert.ok(arrange(sides, ROOM).scale * 11 >= 10);
  assert.equal(arrange(sides, ROOM, { smallest: 0.05 }).scale, 0.1);
});

test("what does not fit is placed around its core, with no gap at an edge", () => {
  assert.equal(offset(400, 200, [0, 200]), 100);
  assert.equal(offset(400, 1000, [500, 100]), -350);
  assert.equal(offset(400, 1000, [900, 100]), -600);
  assert.equal(offset(400, 1000, [100, 600]), -100);
});
