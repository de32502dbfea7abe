// Jev, embeddings and Apple's bridge, each against a stand-in.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { built, sandbox } from "../../support/algal.mjs";
import { CHOICE, DECIDE, DECIDED, jsonCell, runCell, writeEach } from "../../support/cell.mjs";
import { modelServer } from "../../support/model.mjs";
import { isRunning } from "../../support/wait.mjs";

const apple = ["--apple", "--apple-bridge", join(import.meta.dirname, "bridge.mjs")];
const jevSays = (answers) => ({ json: { model: "jev-1.2", answers, usage: { input_tokens: 5, output_tokens: 1 } } });
const bridgeLog = (box) =>
  box
    .read("bridge.log")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

async function jev(t, script) {
  const server = await modelServer(t, script);
  return { server, box: sandbox(t), env: { ALGAL_JEV_URL: server.url, TYPESAFE_API_KEY: "jev-key-1234" } };
}

test("Jev decides and classifies, and only what was asked is recorded", async (t) => {
  const label = { type: "choice", choice: "idea", confidence: 1, probabilities: { bug: 0, idea: 1 } };
  const chatty = { ...DECIDED, size: { ...DECIDED.size, legend: {} }, extra: {} };
  const { server, box, env } = await jev(t, [jevSays(chatty), jevSays({ answer: label }), jevSays({})]);
  const decided = await runCell(box, ["--jev"], { cell: DECIDE, env });
  assert.deepEqual([decided.out, decided.effect.executor], [{ answers: DECIDED }, "jev"]);
  assert.deepEqual(decided.effect.usage, { model: "jev-1.2", tokensIn: 5, tokensOut: 1 });
  const [{ path, headers, body }] = server.requests;
  assert.deepEqual([path, headers.authorization], ["/v1/systemone", "Bearer jev-key-1234"]);
  assert.deepEqual(
    [body.model, body.questions, body.state.context.inputs],
    ["jev-latest", DECIDE.questions, { q: "hi" }],
  );

  const classified = await runCell(box, ["--jev=jev-2"], { cell: CHOICE, env });
  assert.deepEqual([classified.out, classified.effect.executor], ["idea", "jev:jev-2"]);
  assert.deepEqual(server.requests[1].body.questions.answer.criteria, { bug: null, idea: null });
  assert.equal((await runCell(box, ["--jev"], { cell: DECIDE, env })).failure.code, "EFFECT_UNPARSEABLE");
});

test("a score with more levels than Jev takes is refused before it is sent", async (t) => {
  const { server, box, env } = await jev(t, jevSays({}));
  const questions = { size: { ...DECIDE.questions.size, criteria: [..."abcdefghijk"] } };
  assert.match(
    (await runCell(box, ["--jev"], { cell: { ...DECIDE, questions }, env })).failure.message,
    /10 score levels/,
  );
  assert.equal(server.requests.length, 0);
});

test("doctor --jev asks one question", async (t) => {
  const { box, env } = await jev(t, [jevSays({ probe: { noul: 0.9 } }), { status: 401, json: { detail: "no" } }]);
  const good = (await box.runAsync(["doctor", "--jev"], { env })).expect(0).json;
  assert.deepEqual([good.available, good.noul, good.credential.hint], [true, 0.9, "…1234"]);
  assert.match((await box.runAsync(["doctor", "--jev"], { env })).expect(1).json.error, /algal auth jev/);
});

test("embeddings are batched within the service's limits and placed by index", async (t) => {
  const embed = (url, texts, env) => promisify(execFile)(built("programs/embed"), [url, ...texts], { env });
  const box = sandbox(t);
  const server = await modelServer(t, ({ input }) => {
    return { json: { data: input.map((text, index) => ({ index, embedding: [text.length, 0.5] })).toReversed() } };
  });
  const texts = Array.from({ length: 70 }, (_, index) => "x".repeat(index < 5 ? 65_000 : index));
  const { stdout } = await embed("", texts, { ...box.env, ALGAL_GATEWAY_URL: server.url, AI_GATEWAY_API_KEY: "gate" });
  assert.equal(stdout, texts.map((text) => `${text.length} 0.5\n`).join(""));
  assert.deepEqual(
    server.requests.map(({ body }) => body.input.length),
    [4, 64, 2],
  );
  assert.deepEqual(
    [server.requests[0].path, server.requests[0].headers.authorization],
    ["/v1/embeddings", "Bearer gate"],
  );

  const row = (index, ...embedding) => ({ index, embedding });
  for (const second of [[], [row(0, 1)], [row(2, 1)], [row(1, 1, 2)], [row(1, null)]]) {
    const broken = await modelServer(t, { json: { data: [row(0, 1), ...second] } });
    await assert.rejects(embed(broken.url, ["a", "b"], box.env), /one vector for each text/);
  }
});

test("one Apple bridge serves a whole run, and ends with it", (t) => {
  const box = sandbox(t);
  const { effects } = box.ok([...writeEach(box, ["a", "b"], CHOICE), ...apple]);
  const { output, executor, usage, retryable } = effects[1];
  assert.deepEqual([output, executor, usage, retryable], ["bug", "apple:system", { model: "apple/system" }, false]);
  const [first, second] = bridgeLog(box);
  assert.deepEqual([first.pid, JSON.parse(second.prompt).context.inputs], [second.pid, { q: "b" }]);
  assert.equal(isRunning(first.pid), false);
});

test("a schema that the bridge refuses falls back to free text", async (t) => {
  const box = sandbox(t);
  const cell = jsonCell({ type: "object", properties: { list: { type: "array" } } });
  assert.deepEqual((await runCell(box, apple, { cell })).out, { list: [1] });
  assert.deepEqual(
    bridgeLog(box).map((request) => "schema" in request),
    [true, false],
  );
});

test("a bridge that fails, strays or is missing fails the cell, and doctor says why", async (t) => {
  const box = sandbox(t);
  const cases = {
    exit: /ended before/,
    stray: /does not answer/,
    silent: /timed out/,
    modelUnavailable: /unavailable/,
  };
  for (const [BRIDGE, message] of Object.entries(cases)) {
    const cell = BRIDGE === "silent" ? { budget: { maxEffectMs: 200 } } : {};
    assert.match((await runCell(box, apple, { cell, env: { BRIDGE } })).failure.message, message);
  }
  assert.equal((await runCell(box, ["--apple"])).failure.code, "EFFECT_UNBOUND");
  assert.equal(box.ok(["doctor", "--apple"], { env: { ALGAL_APPLE_BRIDGE: apple[2] } }).available, true);
  assert.equal(
    box.run(["doctor", ...apple], { env: { BRIDGE: "modelNotReady" } }).expect(1).json.reason,
    "modelNotReady",
  );
  assert.match(box.run(["doctor", "--apple"]).expect(1).json.error, /macOS 26/);
});
