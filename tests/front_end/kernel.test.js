import assert from "node:assert/strict";
import { EventEmitter } from "node:events";
import { test } from "node:test";

import { kernelTransport } from "../../explorer/widget/static/kernel.js";

function connect(context) {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const [sent, losses] = [[], []];
  const model = Object.assign(new EventEmitter(), { send: (message) => sent.push(message) });
  const { signal } = new AbortController();
  const request = kernelTransport(model, signal, (error) => losses.push(error))(3);
  return { model, sent, losses, request };
}

const GONE = { kernelIsGone: true, message: /Run this cell again/ };

test("a kernel that is busy for an hour is not gone, and is seldom pinged", async (context) => {
  const { model, sent, losses, request } = connect(context);
  const answer = request("step", { step: 1 });
  for (let second = 0; second < 3600; second++) context.mock.timers.tick(1000);
  model.emit("msg:custom", { id: sent[0].id, result: "late" });
  assert.equal(await answer, "late");
  assert.equal(sent[0].session, 3);
  assert.deepEqual(losses, []);
  const pings = sent.length;
  assert.ok(pings < 130);
  context.mock.timers.tick(60_000);
  assert.equal(sent.length, pings);
});

test("a restart rejects the requests that wait, and all later ones", async (context) => {
  const { model, losses, request } = connect(context);
  const answer = request("step");
  model.emit("comm_live_update");
  await assert.rejects(answer, GONE);
  await assert.rejects(request("step"), GONE);
  assert.equal(losses.length, 1);
});

test("a shutdown is noticed while a request waits", async (context) => {
  const { model, request } = connect(context);
  const answer = request("step");
  model.send = () => assert.fail("Cannot send");
  context.mock.timers.tick(1000);
  await assert.rejects(answer, GONE);
});
