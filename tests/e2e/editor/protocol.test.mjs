// The wire, the methods beside prompting, and a second client that we did not write. @tsan
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { binary, root, sandbox } from "../../support/algal.mjs";
import { frameError, openEditor, textOf } from "../../support/editor.mjs";
import { admit, modelServer } from "../../support/model.mjs";
import { ask, echo } from "./organisms.mjs";

const run = promisify(execFile);
const lines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("a bad line is answered, and the connection lives on", (t) => {
  const box = sandbox(t);
  const request = (id, method, params) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
  const exchanges = [
    ["not json", null, -32700],
    ['{"jsonrpc":"2.0","id":1,"method":"initialize",}', null, -32700],
    ["[".repeat(1000) + "]".repeat(1000), null],
    ["[]", null, -32600],
    ['{"jsonrpc":"2.0","id":2}', 2, -32600],
    [request("early", "session/new", { cwd: box.dir }), "early", -32600],
    [request(3, "initialize", {}), 3, -32602],
    [`${request(4, "initialize", { protocolVersion: 2, info: {}, capabilities: {} })}\r`],
    [request(5, "_custom/thing"), 5, -32601],
    [request(6, "logout"), 6, -32601],
    [request(7, "session/new", "text"), 7, -32602],
    [request(8, "session/prompt", { sessionId: "../x", prompt: [] }), 8, -32002],
    [request(undefined, "_custom/notice")],
    [request(undefined, "session/cancel", { sessionId: "unknown" })],
    [request(undefined, "$/cancel_request", { requestId: 99 })],
    ['{"jsonrpc":"2.0","id":77,"result":{}}'],
    [request(9, "session/new", { cwd: box.dir })],
  ];
  const frames = lines(box.run(["acp"], { input: exchanges.map(([line]) => line).join("\n") }).expect(0).stdout);
  const refused = exchanges.filter((exchange) => exchange.length > 1);
  const errors = frames.filter(({ error }) => error);
  assert.deepEqual(
    errors.map(({ id }) => id),
    refused.map(([, id]) => id),
  );
  for (const [index, [, , code]] of refused.entries()) if (code) assert.equal(errors[index].error.code, code);
  assert.equal(errors.at(-1).error.data.sessionId, "../x");

  const results = frames.filter(({ result }) => result);
  assert.deepEqual(
    results.map(({ id }) => id),
    [4, 9],
  );
  assert.equal(results[0].result.protocolVersion, 1);
  for (const frame of frames) assert.equal(frameError(frame, { 4: "initialize", 9: "session/new" }[frame.id]), null);
  assert.ok(
    frames.findIndex(({ method }) => method) > frames.indexOf(results[1]),
    "updates follow the session's reply",
  );
});

test("bad params are refused, and nothing is stored", async (t) => {
  const box = sandbox(t);
  const editor = await openEditor(t, box);
  const text = [{ type: "text", text: "Be brief." }];
  for (const params of [
    { cwd: "relative" },
    { cwd: box.path("missing") },
    { additionalDirectories: ["relative"] },
    { mcpServers: 3 },
    { systemPrompt: { mode: "override", content: text } },
    { systemPrompt: { mode: "append", content: [{ type: "image", data: "", mimeType: "image/png" }] } },
  ])
    await assert.rejects(editor.newSession(params), { code: -32602 });
  await assert.rejects(editor.loadSession("s0"), { code: -32002, data: { sessionId: "s0" } });
  await assert.rejects(editor.request("session/list", { cursor: "made-up" }), { code: -32602 });
  assert.deepEqual(await editor.request("session/list"), { sessions: [] });

  const session = await editor.newSession();
  for (const prompt of [[{ type: "text" }], [{ type: "audio", data: "", mimeType: "audio/wav" }]])
    await assert.rejects(session.prompt(prompt), { code: -32602 });
  await assert.rejects(session.request("session/set_mode", { modeId: "wild" }), { code: -32602 });
  for (const configId of ["mode", "executor", "other"])
    await assert.rejects(session.request("session/set_config_option", { configId, value: "x" }), { code: -32602 });
});

test("sessions are listed in pages, titled, closed and deleted", async (t) => {
  const box = sandbox(t);
  const editor = await openEditor(t, box);
  const other = await editor.newSession({ cwd: box.home, additionalDirectories: [box.dir] });
  const card = box.readJson(`${box.algalHome}/ext/sessions/${other.id}.json`);
  for (let n = 0; n < 120; n++)
    box.write(`${box.algalHome}/ext/sessions/old-${n}.json`, { ...card, cwd: "/old", updatedAtMs: n >> 1 });
  box.write(`${box.algalHome}/ext/sessions/damaged.json`, "{");
  const session = await editor.newSession();
  await session.prompt("/help me\nplease");

  const first = await editor.request("session/list");
  const second = await editor.request("session/list", { cursor: first.nextCursor });
  assert.deepEqual([first.sessions.length, second.sessions.length, second.nextCursor], [100, 22, undefined]);
  assert.equal(new Set([...first.sessions, ...second.sessions].map(({ sessionId }) => sessionId)).size, 122);
  assert.deepEqual(
    first.sessions.slice(0, 2).map(({ title }) => title),
    ["/help me", undefined],
  );
  const list = async (cwd) => (await editor.request("session/list", { cwd })).sessions;
  assert.deepEqual((await list(box.home))[0].additionalDirectories, [box.dir]);

  assert.deepEqual(await other.request("session/set_title", { title: " Mine " }), { title: "Mine" });
  await other.prompt("/help");
  await other.request("session/close");
  await assert.rejects(other.prompt("/help"), { code: -32002 });
  assert.equal((await list(box.home))[0].title, "Mine");
  await other.request("session/set_title", { title: "Closed" });
  assert.equal((await list(box.home))[0].title, "Closed");
  await assert.rejects(other.request("session/set_title", { title: " " }), { code: -32602 });

  for (const method of ["session/delete", "session/delete", "session/close"]) await session.request(method);
  assert.deepEqual(await list(box.dir), []);
  await assert.rejects(editor.resumeSession(session.id), { code: -32002 });
});

test("the chosen executor and mode hold, across a restart too", async (t) => {
  const box = sandbox(t);
  const scripted = (answer) => ({ kind: "scripted", responses: { say: answer } });
  admit(box, { fast: scripted("quick"), deep: scripted("slow") });
  box.write("organisms/ask.algal.json", ask);
  const current = ({ configOptions }) => configOptions.map(({ id, currentValue }) => `${id}=${currentValue}`);
  const editor = await openEditor(t, box);
  const session = await editor.newSession();
  assert.deepEqual(current(session.result), ["executor=fast", "mode=ask"]);
  assert.equal((await session.prompt("/ask x")).text, "quick");

  await session.request("session/set_mode", { modeId: "read-only" });
  assert.deepEqual(current(editor.updates(session.id).at(-1)), ["executor=fast", "mode=read-only"]);
  const changed = await session.request("session/set_config_option", { configId: "executor", value: "deep" });
  assert.deepEqual(current(changed), ["executor=deep", "mode=read-only"]);
  await editor.kill();

  const resumed = await (await openEditor(t, box)).resumeSession(session.id);
  assert.equal(textOf(resumed.replay), "");
  assert.equal(resumed.result.modes.currentModeId, "read-only");
  assert.equal((await resumed.prompt("/ask x")).text, "slow");
});

test("with no model the agent says how to add one, and notices when that is done", async (t) => {
  const box = sandbox(t);
  box.write("organisms/ask.algal.json", ask);
  const editor = await openEditor(t, box);
  assert.deepEqual(
    editor.info.authMethods.map(({ id, type }) => [id, type]),
    [["host", undefined]],
  );
  const session = await editor.newSession();
  assert.match((await session.prompt("hello")).text, /Run `algal setup`/);
  assert.match((await session.prompt("/ask x")).text, /Cell `say` failed.*Run `algal setup`/s);
  await assert.rejects(editor.request("authenticate", { methodId: "host" }), { code: -32000 });
  assert.equal((await editor.request("auth/status")).state, "unauthenticated");

  const guided = await openEditor(t, box, { capabilities: { auth: { terminal: true } } });
  assert.deepEqual(guided.info.authMethods[0].args, ["setup"]);
  await assert.rejects((await guided.newSession()).prompt("hello"), { code: -32000 });

  box.write(`${box.algalHome}/host.json`, "{ half saved");
  assert.match((await session.prompt("/ask x")).text, /host.json/);
  admit(box, { model: (await modelServer(t, "Hello.")).entry });
  await editor.request("authenticate", { methodId: "host" });
  assert.deepEqual(editor.calls("auth/status_update"), [{ state: "authenticated" }]);
  const turn = await session.prompt("/ask x");
  assert.equal(turn.text, "Hello.");
  assert.equal(turn.updates.find(({ configOptions }) => configOptions).configOptions[0].currentValue, "model");
});

test("a long answer comes in small frames of whole characters", async (t) => {
  const box = sandbox(t);
  box.write("organisms/echo.algal.json", echo({ a: "text" }));
  const editor = await openEditor(t, box);
  const text = "é\u0001😀".repeat(9000);
  assert.equal((await (await editor.newSession()).prompt(`/echo ${text}`)).text, text);
  assert.ok(editor.frames.every((frame) => Buffer.byteLength(JSON.stringify(frame)) < 65_536));
});

test("a mistake in the flags ends the program with nothing on stdout", (t) => {
  const box = sandbox(t);
  assert.match(box.fails(["acp", "--responses", "missing.json"]).message, /missing.json/);
  assert.match(box.fails(["acp", "--organisms", "nowhere"]).message, /not a folder/);
});

test("acpx approves or denies a gate by the kind of its options", async (t) => {
  const box = sandbox(t);
  const converse = async (policy) => {
    const agent = `'${binary}' acp --organisms '${join(root, "examples")}'`;
    const args = ["--agent", agent, policy, "--format", "json", "exec", "/approval Ship it"];
    const acpx = run(join(root, "node_modules/.bin/acpx"), args, { cwd: box.dir, env: box.env });
    const frames = lines((await acpx.catch((denied) => denied)).stdout);
    const sent = frames.filter(({ method }) => /^session\/(update|request_permission)$/.test(method));
    for (const frame of sent) assert.equal(frameError(frame), null);
    const { receiptRef } = frames.find(({ result }) => result?.stopReason).result._meta.algal;
    assert.equal(box.ok(["verify", receiptRef, "--dir", box.algalHome]).ok, true);
    return textOf(sent.flatMap(({ params }) => params.update ?? []));
  };
  const [approved, denied] = await Promise.all([converse("--approve-all"), converse("--deny-all")]);
  assert.match(approved, /Released: Ship it/);
  assert.match(denied, /Held back/);
});

test("the demo runs to its end", async () => {
  const { stdout } = await run(process.execPath, [join(root, "scripts/demo.mjs")]);
  assert.match(stdout, /scripted.*ended by SIGKILL.*Released: .*Verified 1 run.*ok: true/s);
});
