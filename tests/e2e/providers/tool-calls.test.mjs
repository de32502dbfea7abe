// Cells with tools, on models that call them natively.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { jsonCell, runCell } from "../../support/cell.mjs";
import { delta, ending, modelServer } from "../../support/model.mjs";
import { askOrganism } from "../../support/organisms.mjs";

const signature = {
  inputs: { city: "text", unit: { type: "text", optional: true } },
  outputs: { seen: "json" },
  effect: "read",
  cost: 1,
  maxOutputBytes: 1000,
};
const tools = {
  "sky.look.v1": {
    signature,
    description: "The weather.",
    exec: `cmd:sed 's/.*"inputs":\\({[^}]*}\\).*/{"seen":\\1}/'`,
  },
};
const look = (city, rest) => ({ name: "sky_look_v1", arguments: { city }, ...rest });

async function run(t, script, cell) {
  const box = sandbox(t);
  const model = await modelServer(t, script);
  const flags = [...model.flags, "--tools", box.write("tools.json", tools)];
  const result = await runCell(box, flags, { cell: { tools: ["sky.look.v1"], ...cell } });
  const cities = result.json.cells.say.toolCalls?.map((call) => call.inputs.city);
  return Object.assign(result, { box, cities, sent: model.requests.map((request) => request.body) });
}

test("a native call runs the tool, and the model gets its result", async (t) => {
  const call = { name: "sky_look_v1", arguments: { city: "Oslo", unit: null } };
  const { out, effect, sent } = await run(t, [{ text: "Looking.", calls: [call] }, "Rain."]);
  assert.equal(out, "Rain.");
  assert.deepEqual(effect.output, { tool: "sky.look.v1", inputs: { city: "Oslo" }, text: "Looking." });
  const { name, description, parameters } = sent[0].tools[0].function;
  assert.deepEqual([name, description, parameters.required], ["sky_look_v1", "The weather.", ["city"]]);
  assert.deepEqual(sent[1].messages.slice(0, 2), sent[0].messages);
  assert.equal(sent[1].messages[2].content, "Looking.");
  assert.deepEqual(sent[1].messages[3], { role: "tool", tool_call_id: "call_0", content: '{"seen":{"city":"Oslo"}}' });
});

test("calls made at once cost one request, and go back as one message", async (t) => {
  const extra_content = { google: { thought_signature: "signed" } };
  const calls = [look("Oslo", { extra_content }), look("Lima"), look("Pune")];
  const { out, cities, sent, box, json } = await run(t, [{ calls }, { calls: [look("Oslo")] }, "Mixed."]);
  assert.deepEqual([out, cities, sent.length], ["Mixed.", ["Oslo", "Lima", "Pune", "Oslo"], 3]);
  const roles = sent[2].messages.map((message) => message.role).join(" ");
  assert.equal(roles, "system user assistant tool tool tool assistant tool");
  assert.deepEqual(sent[2].messages[2].tool_calls[0].extra_content, extra_content);
  assert.equal(box.ok(["verify", box.write("receipt.json", json), "ask.json", "--tools", "tools.json"]).ok, true);
});

test("calls that share an index and finish with stop are still told apart", async (t) => {
  const piece = (id, city) => delta({ tool_calls: [{ id, index: 0, function: look(city) }], reasoning_content: id });
  const { cities, sent } = await run(t, [{ raw: [piece("a", "Oslo"), piece("b", "Lima"), ending("stop")] }, "Done."]);
  assert.deepEqual(cities, ["Oslo", "Lima"]);
  assert.equal(sent[1].messages[2].reasoning_content, "ab");
});

test("a JSON cell can call tools, but a bad call is neither run nor taken for its answer", async (t) => {
  const good = await run(t, [{ calls: [look("Oslo")] }, { value: { wet: true } }], jsonCell());
  assert.deepEqual([good.out, good.sent[0].response_format], [{ wet: true }, undefined]);
  const cut = { calls: [look("Oslo")], finish: "length" };
  for (const bad of [{ calls: [{ name: "other" }] }, { calls: [{ ...look(), arguments: '{"city":"Os' }] }, cut]) {
    const { failure, json } = await run(t, bad, jsonCell());
    assert.deepEqual([failure.code, json.effects.length], ["EFFECT_UNPARSEABLE", 1]);
  }
});

test("a conversation is sent as real messages, with its stored images", async (t) => {
  const box = sandbox(t);
  const model = await modelServer(t, "A wave.");
  const hex = createHash("sha256").update("pixels").digest("hex");
  const images = [{ mimeType: "image/png", blob: `sha256:${hex}` }];
  const messages = [
    { role: "user", text: "Open it." },
    { role: "tool", tool: "fs.read.v1", inputs: { path: "a" }, output: { text: "gone", error: true }, text: "On it." },
    { role: "assistant", text: "It is gone." },
    { role: "user", text: "And this?", images },
  ];
  const manifest = JSON.stringify(askOrganism()).replaceAll('"q":"text"', '"q":"json"');
  box.write("chat.json", manifest.replaceAll('"q"', '"conversation"'));
  box.write("args.json", {
    in: { conversation: { contract: "algal.conversation.v1", instructions: "Be brief.", messages } },
  });
  const command = ["run", "chat.json", "--args", "args.json", ...model.flags];
  assert.equal((await box.runAsync(command)).json.failure.code, "STORE_MISS");

  box.write(`.algal/ext/blobs/${hex}.blob`, "pixels");
  (await box.runAsync(command)).expect(0);
  const [system, first, call, result, answer, last] = model.requests[0].body.messages;
  assert.deepEqual([system.content, first.content, answer.content], ["Reply.\n\nBe brief.", "Open it.", "It is gone."]);
  assert.deepEqual(
    [call.content, call.tool_calls[0].function],
    ["On it.", { name: "fs_read_v1", arguments: '{"path":"a"}' }],
  );
  assert.deepEqual(result, { role: "tool", tool_call_id: call.tool_calls[0].id, content: "Error: gone" });
  assert.equal(last.content[1].image_url.url, `data:image/png;base64,${btoa("pixels")}`);
});
