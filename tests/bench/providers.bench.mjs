// What a model call costs beside OpenAI's own client, and how close --jobs comes to the ideal.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import OpenAI from "openai";
import { sandbox } from "../support/algal.mjs";
import { row, time } from "../support/bench.mjs";
import { CHOICE, writeEach } from "../support/cell.mjs";
import { delta, ending, modelServer } from "../support/model.mjs";

const CALLS = 64;
const SHORT = 20;
const LONG = 1000;

/** Canned replies on a thread of their own, so that nearly all of the time measured is the client's. */
async function serveAtOnce() {
  const reply = (type, body) =>
    `HTTP/1.1 200 OK\r\ncontent-type: ${type}\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
  const streamed = (count) => Buffer.from(reply("text/event-stream", delta({ content: "a" }).repeat(count) + ending()));
  const choices = [{ message: { content: '{"value":"bug"}' }, finish_reason: "stop" }];
  const replies = {
    short: streamed(SHORT),
    long: streamed(LONG),
    whole: reply("application/json", JSON.stringify({ choices })),
  };
  const server = createServer({ noDelay: true }, (socket) => {
    let pending = "";
    socket.on("error", () => {});
    socket.on("data", (bytes) => {
      pending += bytes.toString("latin1");
      const start = pending.indexOf("\r\n\r\n") + 4;
      if (start < 4 || pending.length < start + Number(pending.match(/content-length: (\d+)/i)[1])) return;
      socket.write(replies[pending.match(/"model":"(\w+)"/)[1]]);
      pending = "";
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  parentPort.postMessage(`http://127.0.0.1:${server.address().port}/v1`);
}

/** What each further call adds to a run: the request, the reply, and also the cell and its part of the receipt. */
async function ourCall(url, model, cell) {
  using box = sandbox();
  const timeRun = (count) => {
    const items = Array.from({ length: count }, (_, index) => `item ${index}`);
    const command = [...writeEach(box, items, cell), "--base-url", url, "--model", model];
    return time(() => box.run(command).expect(0), { runs: 15 });
  };
  return ((await timeRun(CALLS)) - (await timeRun(1))) / (CALLS - 1);
}

async function theirCall(baseURL, model, stream) {
  const client = new OpenAI({ baseURL, apiKey: "none" });
  const call = async () => {
    const reply = await client.chat.completions.create({ model, stream, messages: [{ role: "user", content: "hi" }] });
    let text = stream ? "" : reply.choices[0].message.content;
    if (stream) for await (const chunk of reply) text += chunk.choices[0]?.delta.content ?? "";
    assert.notEqual(text, "");
  };
  const calls = async () => {
    for (let index = 0; index < CALLS; index++) await call();
  };
  return (await time(calls, { runs: 5, warmups: model === "long" ? 1 : 10 })) / CALLS;
}

async function compareCalls() {
  const worker = new Worker(import.meta.filename);
  const [url] = await once(worker, "message");
  const cases = [
    ["A model call, answered whole", "whole", CHOICE],
    [`A model call, streamed in ${SHORT} pieces`, "short"],
    [`A model call, streamed in ${LONG.toLocaleString("en-US")} pieces`, "long"],
  ];
  for (const [what, model, cell] of cases) {
    const [ours, peer] = [await ourCall(url, model, cell), await theirCall(url, model, !cell)];
    row({ what, unit: "ms", ours, peer, peerName: "openai, warm", target: 2 });
  }
  await worker.terminate();
}

async function timeJobs() {
  using box = sandbox();
  const model = await modelServer(undefined, () => sleep(200, "done"));
  const items = Array.from({ length: 32 }, (_, index) => `item ${index}`);
  const command = [...writeEach(box, items), ...model.flags, "--jobs", "16"];
  const ours = await time(async () => (await box.runAsync(command)).expect(0), { runs: 5 });
  row({ what: "32 calls of 200 ms at --jobs 16 (ideal: 400 ms)", unit: "ms", ours, limit: 500 });
  model.close();
}

if (isMainThread) {
  await compareCalls();
  await timeJobs();
} else {
  await serveAtOnce();
}
