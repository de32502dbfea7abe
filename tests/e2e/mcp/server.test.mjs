// @tsan
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { binary, sandbox } from "../../support/algal.mjs";
import { modelServer } from "../../support/model.mjs";

/** An organism that hands its `text` to one cell. */
function organism(cell, { from = "text", to = "out" } = {}) {
  return {
    contract: "algal.organism.v1",
    key: "organism:one",
    name: "One cell",
    note: "What it does",
    interface: { inputs: { text: { cell: "in", port: "text" } }, outputs: { result: { cell: "work", port: to } } },
    cells: [
      { id: "in", kind: "input", outputs: { text: "text" } },
      { id: "work", ...cell },
    ],
    edges: [{ from: { cell: "in", port: "text" }, to: { cell: "work", port: from } }],
  };
}

const shout = organism({ kind: "fn", fn: "uppercase.v1" }, { from: "value", to: "value" });
const ask = organism({ kind: "agent", inputs: { text: "text" }, prompt: "Reply.", output: { kind: "text" } });
const approve = organism({
  kind: "gate",
  inputs: { text: "text" },
  prompt: "Ship it?",
  output: { kind: "choice", labels: ["yes", "no"] },
});

async function connect(t, box, args = [], capabilities = {}) {
  const client = new Client({ name: "test", version: "1" }, { capabilities });
  const options = { command: binary, args: ["mcp", ...args], cwd: box.dir, env: box.env, stderr: "ignore" };
  await client.connect(new StdioClientTransport(options));
  t.after(() => client.close());
  return client;
}

test("an organism is a tool whose result has a receipt that verifies", async (t) => {
  const box = sandbox(t);
  box.write("organisms/shout.algal.json", shout);
  box.write("organisms/broken.algal.json", "{");
  const client = await connect(t, box);
  const { tools } = await client.listTools();
  assert.deepEqual(
    tools.map(({ name, description, inputSchema }) => [name, description, inputSchema.required]),
    [["shout", "What it does", ["text"]]],
  );

  const result = await client.callTool({ name: "shout", arguments: { text: "hi" } });
  assert.deepEqual([result.isError, result.structuredContent.outputs], [false, { result: "HI" }]);
  assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
  assert.ok(box.ok(["verify", result.structuredContent.receiptDigest]).ok);

  const mistakes = [
    [{ name: "shout" }, /"text" is required/],
    [{ name: "shout", arguments: { text: 1 } }, /text/],
    [{ name: "broken" }, /broken\.algal\.json/],
  ];
  for (const [params, reason] of mistakes) {
    const { isError, content } = await client.callTool(params);
    assert.ok(isError);
    assert.match(content[0].text, reason);
  }
  await assert.rejects(client.callTool({ name: "nothing" }), { code: -32602 });

  box.write(`${box.algalHome}/organisms/ask.v2.algal.json`, ask);
  const unbound = await client.callTool({ name: "ask_v2", arguments: { text: "hi" } });
  assert.deepEqual([unbound.isError, unbound.structuredContent.error.code], [true, "EFFECT_UNBOUND"]);
});

test("a slow call holds up no other, and can be cancelled", async (t) => {
  const box = sandbox(t);
  box.write("mine/ask.algal.json", ask);
  const [arrived, dropped] = [Promise.withResolvers(), Promise.withResolvers()];
  const hang = (_body, _request, response) => arrived.resolve(response.on("close", dropped.resolve));
  const model = await modelServer(t, [hang, "Quick."]);
  const client = await connect(t, box, ["--organisms", "mine", ...model.flags]);

  const stop = new AbortController();
  const slow = client.callTool({ name: "ask", arguments: { text: "slow" } }, undefined, { signal: stop.signal });
  await arrived.promise;
  const quick = await client.callTool({ name: "ask", arguments: { text: "quick" } });
  assert.deepEqual(quick.structuredContent.outputs, { result: "Quick." });
  stop.abort();
  await assert.rejects(slow);
  await dropped.promise;
});

test("a gate goes to the client's user, and otherwise leaves a run that can be resumed", async (t) => {
  const box = sandbox(t);
  box.write("organisms/approve.algal.json", approve);
  const params = { name: "approve", arguments: { text: "release 2" } };
  const asking = await connect(t, box, [], { elicitation: {} });
  asking.setRequestHandler(ElicitRequestSchema, ({ params: { message } }) => {
    assert.match(message, /Ship it\?.*release 2/s);
    return { action: "accept", content: { answer: "no" } };
  });
  assert.deepEqual((await asking.callTool(params)).structuredContent.outputs, { result: "no" });

  const { isError, content, structuredContent } = await (await connect(t, box)).callTool(params);
  assert.ok(isError);
  assert.match(content[1].text, /waiting.*tell the user/);
  const responses = box.write("yes.json", { work: "yes" });
  assert.equal(box.ok(["resume", structuredContent.receiptDigest, "--responses", responses]).outcome, "complete");
});

test("a probe for the stateless era is refused, and piped requests are answered with progress", (t) => {
  const box = sandbox(t);
  box.write("organisms/shout.algal.json", shout);
  const requests = [
    ["server/discover", {}],
    ["initialize", { protocolVersion: "2025-06-18", capabilities: {} }],
    ["tools/call", { name: "shout", arguments: { text: "a" }, _meta: { progressToken: "p" } }],
  ];
  const input = requests.map(([method, params], id) => JSON.stringify({ jsonrpc: "2.0", id, method, params }));
  const { stdout } = box.run(["mcp"], { input: input.join("\n") }).expect(0);
  const [probe, greeting, first, second, called] = stdout.trim().split("\n").map(JSON.parse);
  assert.deepEqual([probe.error.code, greeting.result.protocolVersion], [-32601, "2025-06-18"]);
  assert.deepEqual([first.params.progress, second.params.progress], [1, 2]);
  assert.deepEqual(called.result.structuredContent.outputs, { result: "A" });
});
