// What is asked of a chat model, and which replies count as answers.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { canonical } from "../../support/canonical.mjs";
import { ask, CHOICE, DECIDE, DECIDED, jsonCell, runCell, writeEach } from "../../support/cell.mjs";
import { delta, ending, event, modelServer } from "../../support/model.mjs";
import { assertValid } from "../../support/schema.mjs";

const refusal = (message, param) => ({ status: 400, error: { message, param } });
const reply = (message, finish_reason) => ({ json: { choices: [{ message, finish_reason }] } });

test("a text cell is plain streamed chat, and its receipt replays with no server", async (t) => {
  const { out, effect, sent, model, box, json } = await ask(t, "Hello there.");
  assert.equal(out, "Hello there.");
  assert.equal(model.requests[0].path, "/v1/chat/completions");
  assert.equal(model.requests[0].headers.authorization, undefined);
  assert.deepEqual([sent[0].stream, sent[0].stream_options], [true, { include_usage: true }]);
  assert.equal(sent[0].response_format, undefined);
  assert.equal(sent[0].messages[1].content, 'Reply.\n\nContext:\n{"inputs":{"q":"hi"}}');

  const defaults = { credentialEnv: null, responseFormat: "json_schema", timeoutMs: 120000, maxResponseBytes: 2097152 };
  const configuration = createHash("sha256").update(canonical({ ...model.entry, ...defaults }));
  assert.equal(effect.configurationDigest, `sha256:${configuration.digest("hex")}`);
  assert.equal(effect.executor, "default");
  assert.deepEqual(effect.usage, { model: "served", tokensIn: 11, tokensOut: 7 });
  model.close();
  assert.equal(box.ok(["verify", box.write("receipt.json", assertValid("receipt", json)), "ask.json"]).ok, true);
});

test("a stream gives the same answer when every byte comes by itself", async (t) => {
  const text = [
    ": OPENROUTER PROCESSING\r\n\r\n",
    delta({ role: "assistant", content: null }),
    delta({ content: "<think>hm</think>\n\nGrüße " }).replaceAll("\n\n", "\r\n\r\n"),
    'retry: 5\ndata: {"choices":\ndata: [{"delta":{"content":"🌊"}}]}\n\n',
    ending(),
  ].join("");
  const { out, effect } = await ask(t, { raw: Array.from(Buffer.from(text), (byte) => Buffer.of(byte)) });
  assert.equal(out, "Grüße 🌊");
  assert.equal(effect.usage.tokensOut, 7);
});

test("the ways in which servers wrap an answer are all read", async (t) => {
  const padded = (_body, _request, response) =>
    void response.end(`\n \n${JSON.stringify(reply({ content: "a" }).json)}`);
  const cases = [
    [padded, {}, "a"],
    [reply({ content: [{ type: "thinking" }, { type: "text", text: "a" }, { type: "text", text: "b" }] }), {}, "ab"],
    [{ raw: [delta({ content: "no usage" }, "stop")] }, {}, "no usage"],
    [{ raw: [delta({ content: "dropped late" }, "stop")], cut: true }, {}, "dropped late"],
    [{ text: "a", reasoning: "hm" }, {}, "a"],
    ["so, hm\n</think>\n\na", {}, "a"],
    ["```c\nint a;\n```", {}, "```c\nint a;\n```"],
    [{ raw: [delta({ content: '{"value":"bug"}' }), ending()] }, CHOICE, "bug"],
    ["idea\n", CHOICE, "idea"],
    ['<think>{"value":"idea"}</think>```json\n{"value":"bug"}\n```', CHOICE, "bug"],
    ['Here it is:\n```\n{"value":{"a":"```"}}\n```\nDone.', jsonCell(), { a: "```" }],
    ['{"a":"x</think>y"}', jsonCell(), { a: "x</think>y" }],
    ['{"value":3}', jsonCell({ type: "object", properties: { value: { type: "number" } } }), { value: 3 }],
  ];
  for (const [script, cell, expected] of cases) assert.deepEqual((await ask(t, script, { cell })).out, expected);
});

test("what is cut, refused or empty is never an answer", async (t) => {
  const part = delta({ content: "The first half" });
  const cases = [
    [{ raw: [part] }, /stream was cut/],
    [{ raw: [part, "data: [DONE]\n\n"] }, /stream was cut/],
    [{ raw: [part], cut: true }, /connection failed/],
    [{ raw: [part, delta({}, "stop").slice(0, -1)] }, /stream was cut/],
    [{ raw: [part, "data: {oops\n\n", ending()] }, /not JSON/],
    [{ raw: [part, event({ error: { code: 502 }, choices: [{ finish_reason: "error" }] })] }, /reported error 502/],
    [{ raw: [part, 'error: {"code":500,"message":"x"}\n\ndata: [DONE]\n\n'] }, /reported error 500/],
    [{ json: { error: { code: 402, message: "x" } } }, /reported error 402/],
    [{ text: "half", finish: "length" }, /length limit/],
    [{ text: "half", finish: "content_filter" }, /content filter/],
    [{ text: "half", finish: "function_call" }, /without finishing/],
    [{ calls: [{ name: "x" }] }, /the cell has none/],
    [{ raw: [delta({ refusal: "No." }), ending()] }, /refused/],
    [reply({ content: null, refusal: "No." }, "stop"), /refused/],
    [{ reasoning: "hm" }, /is empty/, /reasoningEffort/],
    ["<think>never closed", /is empty/],
    [{ json: { choices: [{ message: { content: "a" } }, { message: { content: "b" } }] } }, /exactly one choice/],
    [(_body, _request, response) => void response.end("<html>"), /not JSON/],
  ];
  for (const [script, message, hint] of cases) {
    const { status, out, failure, stderr } = await ask(t, script);
    assert.deepEqual([status, out], [1, undefined], String(message));
    assert.match(failure.message, message);
    if (hint) assert.match(stderr, hint);
  }
  assert.equal((await ask(t, { raw: [part] })).effect.retryable, false);
  assert.equal((await ask(t, { value: "other" }, { cell: CHOICE })).failure.code, "EFFECT_UNPARSEABLE");
});

test("a schema is strict only when it qualifies", async (t) => {
  const closed = {
    type: "object",
    properties: { a: { type: "string" } },
    required: ["a"],
    additionalProperties: false,
  };
  const format = async (cell, flags) => (await ask(t, { value: { a: "x" } }, { cell, flags })).sent[0].response_format;
  assert.deepEqual((await format(CHOICE)).json_schema.schema.properties.value.enum, ["bug", "idea"]);
  assert.equal((await format(CHOICE)).json_schema.strict, true);
  assert.equal((await format(jsonCell(closed))).json_schema.strict, true);
  for (const loose of [{ type: "object" }, { ...closed, required: [] }, { ...closed, properties: { a: {} } }])
    assert.equal((await format(jsonCell(loose))).json_schema.strict, false);
  const list = await format(jsonCell({ ...closed, properties: { a: { type: "array" } } }));
  assert.deepEqual([list.json_schema.strict, list.json_schema.schema.properties.value.properties.a.items], [false, {}]);
  assert.equal(await format(jsonCell(), ["--response-format", "prompt"]), undefined);

  const { sent } = await ask(t, { value: {} }, { cell: jsonCell(), flags: ["--response-format", "json_object"] });
  assert.deepEqual([sent[0].response_format, sent[0].stream], [{ type: "json_object" }, false]);
  assert.match(sent[0].messages[0].content, /JSON/);
});

test("a reasoning model's rules are learned once, over one connection", async (t) => {
  const model = await modelServer(t, (body) => {
    if ("max_tokens" in body)
      return refusal("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "max_tokens");
    if ("temperature" in body) return refusal("Unsupported value: only the default (1) works.", "temperature");
    return body.max_completion_tokens < 20_000 ? { finish: "length" } : "ok";
  });
  const box = sandbox(t);
  const command = writeEach(box, ["a", "b", "c"], { budget: { maxOutputBytes: 16 } });
  (await box.runAsync([...command, ...model.flags])).expect(0);
  assert.deepEqual([model.requests.length, model.connections], [5, 1]);
});

test("other parameters that a server refuses are left out", async (t) => {
  const window = "This model's maximum context length is 4096 tokens (40 in the messages, 16384 in the completion).";
  const cases = [
    [(body) => body.max_tokens, refusal(window)],
    [(body) => body.max_tokens, refusal("max_tokens is too large: 16384.", "max_tokens")],
    [(body) => body.stream_options, refusal("Unknown field stream_options")],
    [(body) => body.stream, refusal("Your organization must be verified to stream this model.", "stream")],
    [(body) => body.response_format, refusal("This response_format type is unavailable"), CHOICE],
  ];
  for (const [offends, refused, cell] of cases)
    assert.equal((await ask(t, (body) => (offends(body) ? refused : "bug"), { cell })).out, "bug");
  assert.equal((await ask(t, refusal("temperature, always"))).sent.length, 2);
  assert.equal((await ask(t, "a", { entry: { reasoningEffort: "none" } })).sent[0].reasoning_effort, "none");
});

test("a prompt that the server silently shortened is pointed out", async (t) => {
  const q = "word ".repeat(10_000);
  const counting = (prompt_tokens) => ask(t, { text: "a", usage: { prompt_tokens } }, { q });
  assert.match((await counting(4096)).stderr, /only part of the prompt/);
  assert.equal((await counting(10_050)).stderr, "");
});

test("a chat model answers decide cells only when admitted for them, and within the labels", async (t) => {
  const options = { cell: DECIDE, flags: ["--decide"] };
  const unasked = await ask(t, "", { cell: DECIDE });
  assert.deepEqual([unasked.failure.code, unasked.sent], ["EFFECT_UNBOUND", []]);

  const { out, sent } = await ask(t, { value: { answers: { ...DECIDED, extra: 1 } } }, options);
  assert.deepEqual(out, { answers: DECIDED });
  assert.equal(sent[0].response_format.json_schema.strict, true);
  assert.match(sent[0].messages[1].content, /Whose is it/);
  for (const wrong of [{ urgent: { noul: 25 } }, { team: { ...DECIDED.team, choice: "ops" } }, { size: undefined }]) {
    const { failure } = await ask(t, { value: { answers: { ...DECIDED, ...wrong } } }, options);
    assert.equal(failure.code, "EFFECT_UNPARSEABLE");
  }
});

test("the presets go to their services with their keys", async (t) => {
  const model = await modelServer(t, (body) => {
    const unroutable = { status: 404, error: { message: "No endpoints can handle the requested parameters." } };
    return body.provider && "temperature" in body ? unroutable : { value: "bug" };
  });
  const env = { ALGAL_GATEWAY_URL: model.url, VERCEL_OIDC_TOKEN: "oidc" };
  const gateway = await runCell(sandbox(t), ["--gateway-model", "a/b"], { cell: CHOICE, env });
  assert.deepEqual([gateway.out, gateway.effect.executor], ["bug", "vercel:a/b"]);
  assert.equal(model.requests[0].headers.authorization, "Bearer oidc");

  const routerEnv = { ALGAL_OPENROUTER_URL: model.url, OPENROUTER_API_KEY: "router" };
  const router = await runCell(sandbox(t), ["--openrouter-model", "a/b"], { cell: CHOICE, env: routerEnv });
  assert.equal(router.out, "bug");
  assert.equal(model.requests.at(-1).headers.authorization, "Bearer router");
  assert.deepEqual(model.requests.at(-1).body.provider, { require_parameters: true });
});
