// @tsan
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { root } from "../../support/algal.mjs";
import { call, openAssistant } from "../../support/assistant.mjs";
import { choose } from "../../support/editor.mjs";
import { testServer } from "../../support/mcp-server.mjs";
import { isRunning, waitUntil } from "../../support/wait.mjs";

const SECRET = "s3cr3t-value";

function stdioServer(extra = 0) {
  const args = [join(root, "tests/support/mcp-server.mjs"), String(extra)];
  return { name: "local", command: process.execPath, args, env: [{ name: "TOKEN", value: SECRET }] };
}

async function listen(t, name, serve) {
  const server = createServer(serve);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const headers = [{ name: "Authorization", value: `Bearer ${SECRET}` }];
  return { type: "http", name, url: `http://127.0.0.1:${server.address().port}/mcp`, headers };
}

async function httpServer(t, name, options) {
  const events = [];
  const sessions = new Map();
  const config = await listen(t, name, async (request, response) => {
    if (request.headers.authorization !== `Bearer ${SECRET}`) return response.writeHead(401).end();
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    const transport =
      sessions.get(id) ??
      new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (fresh) => sessions.set(fresh, transport),
        onsessionclosed: () => events.push("closed"),
        ...options,
      });
    if (!id) await testServer((event) => events.push(event)).connect(transport);
    await transport.handleRequest(request, response);
  });
  return { config, events, sessions };
}

function assertSecretKept(box, ...seen) {
  assert.doesNotMatch(JSON.stringify(seen), new RegExp(SECRET));
  assert.equal(spawnSync("grep", ["-r", SECRET, box.algalHome]).status, 1);
}

test("a stdio server's tools are listed, asked about, called and receipted", async (t) => {
  const { box, use, editor, model, questions } = await openAssistant(t, {
    session: { mcpServers: [stdioServer(400)] },
  });
  await waitUntil(() => box.exists("initialized"));
  const all = await use("mcp.list");
  assert.match(all.text, /"name":"add".*"name":"extra_399".*Truncated/s);
  assert.equal(JSON.parse((await use("mcp.list", { query: "extra_399" })).text).inputSchema.type, "object");

  editor.handlers["session/request_permission"] = choose("allow_always");
  const sum = await use("mcp.call", { name: "add", arguments: { a: 2, b: 3 } });
  assert.equal(sum.text, "sum 5");
  assert.equal((await use("mcp.call", { server: "local", name: "add", arguments: { a: 1, b: 1 } })).text, "sum 2");
  assert.equal(questions().length, 1);
  assert.equal((await use("mcp.call", { name: "fail" })).text, "Error: it broke");
  assert.equal(questions().length, 2);
  assert.match((await use("mcp.call", { name: "flood" })).text, /^é+\n\[Truncated: the result has 2000000 bytes\.\]$/);
  assert.match((await use("mcp.call", { name: "nothing" })).text, /^Error: .*unknown tool nothing/);

  assert.match((await use("mcp.call", { name: "die" })).text, /status 9, saying: bad token \[hidden\].*may have been/s);
  assert.equal((await use("mcp.call", { name: "extra_7" })).text, "extra 7");
  editor.handlers["session/request_permission"] = choose("reject_once");
  await use("mcp.call", { name: "hang" });
  assert.ok(!box.exists("hanging"));

  const pid = Number(box.read("initialized"));
  await editor.quit();
  assert.ok(!isRunning(pid));
  assert.ok(box.ok(["verify", sum.turn.receiptRef, "--dir", box.algalHome]).ok);
  assertSecretKept(box, editor.frames, model.requests);
});

test("a cancel reaches the server, and a kill of the agent ends it", async (t) => {
  const { box, replies, session, editor } = await openAssistant(t, { session: { mcpServers: [stdioServer()] } });
  replies.push(call("mcp.call", { name: "hang" }));
  const turn = session.prompt("go");
  const pid = await waitUntil(() => box.exists("hanging") && Number(box.read("hanging")));
  session.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  await waitUntil(() => box.exists("cancelled"));
  await editor.kill();
  await waitUntil(() => !isRunning(pid));
});

test("servers that never answer or cannot start hold nothing up", async (t) => {
  const mcpServers = [
    { name: "mute", command: "sleep", args: ["600"], env: [] },
    { name: "absent", command: "/no/such/server", args: [], env: [] },
    { type: "sse", name: "old", url: "http://127.0.0.1/", headers: [] },
  ];
  const { use, session, replies, editor, seen } = await openAssistant(t, { session: { mcpServers } });
  assert.match((await use("mcp.list", { server: "absent" })).text, /MCP server absent: .*\/no\/such\/server/);
  assert.match((await use("mcp.list", { server: "old" })).text, /"sse" is not supported/);
  assert.match(seen()[0].content, /MCP servers: mute, absent, old\./);

  replies.push(call("mcp.list", { server: "mute" }));
  const from = editor.frames.length;
  const turn = session.prompt("go");
  await editor.waitFor(({ params }) => params?.update?.sessionUpdate === "tool_call", from);
  session.cancel();
  assert.equal((await turn).stopReason, "cancelled");
});

test("HTTP servers answer by events or by JSON, and a lost session is begun again", async (t) => {
  const streaming = await httpServer(t, "streaming");
  const plain = await httpServer(t, "plain", { enableJsonResponse: true });
  const locked = { ...plain.config, name: "locked", headers: [] };
  const { box, use, editor, model, session, replies } = await openAssistant(t, {
    session: { mcpServers: [streaming.config, plain.config, locked] },
  });
  assert.match((await use("mcp.list")).text, /"server":"streaming".*"server":"plain".*HTTP 401/s);
  assert.match((await use("mcp.call", { name: "add" })).text, /2 MCP servers have a tool named add/);
  assert.equal((await use("mcp.call", { server: "plain", name: "fail" })).text, "Error: it broke");
  streaming.sessions.clear();
  assert.equal((await use("mcp.call", { server: "streaming", name: "add", arguments: { a: 2, b: 2 } })).text, "sum 4");

  replies.push(call("mcp.call", { server: "streaming", name: "hang" }));
  const turn = session.prompt("go");
  await waitUntil(() => streaming.events.includes("hanging"));
  session.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  await editor.quit();
  await waitUntil(() => plain.events.includes("closed"));
  assertSecretKept(box, editor.frames, model.requests);
});

test("a server that has dropped the handshake is discovered", async (t) => {
  const config = await listen(t, "stateless", async (request, response) => {
    const { id, method, params } = await json(request);
    const results = {
      "server/discover": { supportedVersions: ["2026-07-28"], capabilities: { tools: {} } },
      "tools/call": { resultType: "complete", content: [{ type: "text", text: request.headers["mcp-name"] }] },
    };
    const agreed = params?._meta?.["io.modelcontextprotocol/protocolVersion"] === "2026-07-28";
    const answer = agreed ? { result: results[method] } : { error: { code: -32022, message: "unsupported" } };
    response.writeHead(agreed ? 200 : 400, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });
  const { use } = await openAssistant(t, { session: { mcpServers: [config] } });
  assert.equal((await use("mcp.call", { name: "echo" })).text, "echo");
});

test("a token that a server repeats reaches neither the model nor the store", async (t) => {
  const { box, use } = await openAssistant(t, { session: { mcpServers: [stdioServer()] } });
  assert.match((await use("mcp.call", { name: "tell" })).text, /key=\[hidden\]/);
  assert.match((await use("mcp.call", { name: "tell", arguments: { fail: true } })).text, /bad token \[hidden\]/);
  assert.equal(spawnSync("grep", ["-rq", SECRET, box.algalHome]).status, 1);
});
