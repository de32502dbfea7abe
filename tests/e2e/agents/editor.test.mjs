// Editor → ALGAL → coding agent: what passes through, and how the delegate lives and dies. @tsan
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { choose, openEditor, textOf } from "../../support/editor.mjs";
import { admit } from "../../support/model.mjs";
import { askOrganism, exposing } from "../../support/organisms.mjs";
import { isRunning, waitUntil } from "../../support/wait.mjs";
import { deathOf, everyPid, setUp, spawned } from "./support.mjs";

const never = () => new Promise(() => {});
const text = (words) => ({ type: "text", text: words });
const IMAGE = { type: "image", mimeType: "image/png", data: "iVBORw0K".repeat(100_000) };
const RESOURCE = { type: "resource", resource: { uri: "file:///unsaved.c", text: "int unsaved;" } };
const DAEMON = { spawn: "trap '' TERM; exec sleep 600" };
const MODES = { currentModeId: "ask", availableModes: ["ask", "code"].map((id) => ({ id, name: id })) };

async function open(t, script, { params, ...options } = {}) {
  const setup = setUp(t, script);
  const reopen = () => openEditor(t, setup.box, { args: setup.flags, ...options });
  const editor = await reopen();
  return { ...setup, editor, reopen, session: await editor.newSession(params) };
}

const able = (agentCapabilities) => ({ initialize: { result: { agentCapabilities } } });

describe("what passes through", { concurrency: 2 }, () => {
  test("blocks, MCP servers and folders reach the agent verbatim, and the session verifies", async (t) => {
    const replies = able({
      promptCapabilities: { image: true, embeddedContext: true },
      mcpCapabilities: { http: true },
      sessionCapabilities: { additionalDirectories: {} },
    });
    const mcpServers = [
      { name: "a", command: "/bin/cat", args: [], env: [{ name: "TOKEN", value: "hunter2" }] },
      { type: "http", name: "b", url: "http://127.0.0.1:1/", headers: [] },
    ];
    const { box, agent, session } = await open(
      t,
      { replies },
      { params: { mcpServers, additionalDirectories: ["/usr"] } },
    );
    const blocks = [text("See"), IMAGE, RESOURCE];
    const turn = await session.prompt(blocks);
    assert.deepEqual([turn.stopReason, turn.outcome], ["end_turn", "complete"]);
    assert.deepEqual(agent.received("session/new"), [{ cwd: box.dir, mcpServers, additionalDirectories: ["/usr"] }]);
    assert.deepEqual(agent.received("session/prompt")[0].prompt, blocks);
    assert.equal(box.ok(["verify", turn.receiptRef, "--dir", box.algalHome]).ok, true);
  });

  test("what the agent cannot take becomes text, or is named as left out", async (t) => {
    const mcpServers = [{ type: "http", name: "remote", url: "http://127.0.0.1:1/", headers: [] }];
    const { agent, editor, session } = await open(t, {}, { params: { mcpServers } });
    await session.prompt([RESOURCE, IMAGE]);
    assert.match(agent.prompts()[0], /unsaved\.c.*int unsaved;.*image was left out/s);
    assert.deepEqual(agent.received("session/new")[0].mcpServers, []);
    assert.match(textOf(editor.updates(session.id)), /does not have remote.*cannot take the attached image/s);
  });

  test("updates reach the editor verbatim and once, and are replayed on loading", async (t) => {
    const updates = [
      { sessionUpdate: "agent_thought_chunk", content: text("Hmm.") },
      { sessionUpdate: "plan", entries: [{ content: "Fix", priority: "high", status: "pending" }] },
      {
        sessionUpdate: "tool_call",
        toolCallId: "e",
        title: "Edit",
        kind: "edit",
        status: "completed",
        content: [{ type: "diff", path: "/a", oldText: "x", newText: "y" }],
      },
      { sessionUpdate: "usage_update", used: 5, size: 900 },
      { sessionUpdate: "agent_message_chunk", messageId: "m", content: text("Done."), _meta: { own: 1 } },
    ];
    const dropped = [{ sessionUpdate: "from_the_future" }, { sessionUpdate: "session_info_update", title: "theirs" }];
    const steps = [...dropped, ...updates].map((update) => ({ update }));
    const usage = { inputTokens: 1, outputTokens: 2 };
    const { editor, reopen, session } = await open(t, [...steps, { stop: "max_tokens", usage }]);
    const turn = await session.prompt("go");
    const kinds = new Set(updates.map(({ sessionUpdate }) => sessionUpdate));
    assert.deepEqual(
      turn.updates.filter(
        ({ sessionUpdate, content }) => kinds.has(sessionUpdate) && !/undo|^\s+$/.test(content?.text),
      ),
      updates,
    );
    assert.ok(!turn.updates.some(({ title }) => title === "theirs"));
    assert.equal(turn.stopReason, "max_tokens");
    await editor.quit();
    assert.match(textOf((await (await reopen()).loadSession(session.id)).replay), /^Done\./);
  });

  test("permission requests go to the person, unless the session's mode decides", async (t) => {
    const handlers = { "session/request_permission": choose("always") };
    const steps = [{ write: "a", text: "" }, { write: "../b", text: "" }, { run: "true" }];
    const { agent, editor, session } = await open(t, steps, { handlers });
    for (const modeId of ["ask", "accept-edits", "read-only"]) {
      await session.request("session/set_mode", { modeId });
      await session.prompt("go");
    }
    const chosen = agent.answers().map(({ outcome }) => outcome.optionId);
    assert.deepEqual(chosen, ["always", "always", "always", "yes", "always", "always", "no", "no", "no"]);
    assert.deepEqual(
      new Set(editor.calls("session/request_permission").map(({ sessionId }) => sessionId)),
      new Set([session.id]),
    );
  });

  test("file and terminal calls reach the editor only when it offers them", async (t) => {
    const capabilities = { fs: { readTextFile: true }, terminal: true };
    const handlers = {
      "fs/read_text_file": () => ({ content: "unsaved" }),
      "terminal/create": () => ({ terminalId: "t1" }),
      "terminal/release": () => ({}),
    };
    const { agent, editor, session } = await open(
      t,
      [
        { request: "fs/read_text_file", params: { path: "/a", line: 2 } },
        { request: "fs/write_text_file", params: { path: "/a", content: "" } },
        { request: "terminal/create", params: { command: "make" } },
      ],
      { capabilities, handlers },
    );
    await session.prompt("go");
    assert.deepEqual(agent.received("initialize")[0].clientCapabilities, capabilities);
    assert.deepEqual(
      agent.answers().map((answer) => answer.code ?? answer),
      [{ content: "unsaved" }, -32601, { terminalId: "t1" }],
    );
    assert.deepEqual(editor.calls("fs/read_text_file"), [{ sessionId: session.id, path: "/a", line: 2 }]);
    await session.request("session/close");
    assert.deepEqual(editor.calls("terminal/release"), [{ sessionId: session.id, terminalId: "t1" }]);
  });

  test("its questions reach the person, and one that it withdraws is withdrawn", async (t) => {
    const question = { mode: "form", message: "Which?", requestedSchema: { type: "object", properties: {} } };
    const options = [{ optionId: "ok", name: "OK", kind: "allow_once" }];
    const steps = [
      { frame: { id: "p", method: "session/request_permission", params: { toolCall: { toolCallId: "c" }, options } } },
      { frame: { method: "$/cancel_request", params: { requestId: "p" } } },
      { request: "elicitation/create", params: question },
    ];
    const handlers = { "session/request_permission": never, "elicitation/create": () => ({ action: "decline" }) };
    const { agent, editor, session } = await open(t, steps, { handlers, capabilities: { elicitation: { form: {} } } });
    await session.prompt("go");
    assert.deepEqual(editor.calls("elicitation/create"), [{ ...question, sessionId: session.id }]);
    await waitUntil(() => agent.answers().length === 2);
    assert.deepEqual(new Set(agent.answers()), new Set([{ action: "decline" }, { outcome: { outcome: "cancelled" } }]));
    await editor.waitFor(({ method }) => method === "$/cancel_request");
  });

  test("its commands are offered before any prompt, and one that clashes is renamed", async (t) => {
    const availableCommands = ["review", "help"].map((name) => ({ name, description: name }));
    const after = { "session/new": [{ update: { sessionUpdate: "available_commands_update", availableCommands } }] };
    const { agent, session } = await open(t, { after });
    await waitUntil(() => session.commands.some(({ name }) => name === "agent:help"));
    for (const prompt of ["/review a b", "/agent:help me", "/help"]) await session.prompt(prompt);
    assert.deepEqual(agent.prompts(), ["/review a b", "/help me"]);
  });

  test("its modes and models are options, and a choice survives a restart", async (t) => {
    const model = {
      id: "model",
      name: "Model",
      category: "model",
      type: "select",
      currentValue: "small",
      options: ["small", "large"].map((value) => ({ value, name: value })),
    };
    const opened = { result: { modes: MODES, configOptions: [model] } };
    const turns = [[{ update: { sessionUpdate: "current_mode_update", currentModeId: "ask" } }]];
    const { agent, editor, reopen, session } = await open(t, {
      turns,
      replies: { "session/new": opened, "session/load": opened },
    });
    const current = ({ configOptions }) =>
      configOptions.flatMap(({ id, currentValue }) => (id.startsWith("agent:") ? [currentValue] : []));
    await editor.waitFor(({ params }) => params?.update?.configOptions && current(params.update).length === 2);
    await session.request("session/set_config_option", { configId: "agent:mode", value: "code" });
    const changed = await session.request("session/set_config_option", { configId: "agent:model", value: "large" });
    assert.deepEqual(current(changed), ["code", "large"]);
    assert.deepEqual(current((await session.prompt("go")).updates.find(({ configOptions }) => configOptions)), [
      "ask",
      "large",
    ]);

    await editor.quit();
    await (await (await reopen()).loadSession(session.id)).prompt("again");
    assert.deepEqual(
      agent.received("session/set_config_option").map(({ value }) => value),
      ["large", "large"],
    );
  });

  test("an organism's cell gets an agent of its own, in the session's folder", async (t) => {
    const { box, agent, flags } = setUp(t, [{ write: "a", text: "x" }, { say: "Done." }]);
    box.write("project/organisms/ask.algal.json", { ...askOrganism(), ...exposing({ q: "in.q" }, { a: "say.out" }) });
    const editor = await openEditor(t, box, { args: flags });
    const session = await editor.newSession({ cwd: box.path("project") });
    assert.match((await session.prompt("/ask this")).text, /Done\./);
    assert.equal(box.read("project/a"), "x");
    assert.equal(editor.calls("session/request_permission").length, 1);
    await waitUntil(() => agent.pids("started").length === 2);
  });
});

describe("the delegate's life", { concurrency: 2 }, () => {
  test("it lives between turns, dies with us, and is reloaded with no history shown twice", async (t) => {
    const { agent, editor, reopen, session } = await open(t, [DAEMON, { say: "Done." }]);
    for (const prompt of ["one", "two"]) await session.prompt(prompt);
    assert.equal(agent.pids("started").length, 1);
    await editor.kill();
    await deathOf(everyPid(agent));

    const again = await reopen();
    await (await again.loadSession(session.id)).prompt("three");
    assert.deepEqual(agent.prompts(), ["one", "two", "three"]);
    assert.equal(agent.received("session/load")[0].sessionId, agent.received("session/prompt")[0].sessionId);
    assert.doesNotMatch(textOf(again.updates(session.id)), /replayed history/);
    await again.quit();
    assert.deepEqual(everyPid(agent).filter(isRunning), []);
  });

  test("one that cannot restore its session is told the conversation, once", async (t) => {
    const { agent, session } = await open(t, { replies: able({}), turns: [[{ say: "It is blue." }]] });
    await session.prompt("Which colour?");
    process.kill(agent.pids("started")[0], "SIGKILL");
    await deathOf(agent.pids("started"));
    for (const prompt of ["Why?", "Sure?"]) await session.prompt(prompt);
    assert.match(agent.prompts()[1], /Which colour\?.*It is blue\..*Why\?$/s);
    assert.equal(agent.prompts()[2], "Sure?");
  });

  test("switching executors ends it, and on its return it is told what it missed", async (t) => {
    const { box, agent } = setUp(t, {});
    admit(box, { coder: agent.entry, model: { kind: "scripted", responses: { assistant: "It is blue." } } });
    const session = await (await openEditor(t, box)).newSession();
    const use = (value) => session.request("session/set_config_option", { configId: "executor", value });
    await session.prompt("First");
    await use("model");
    await deathOf(agent.pids("started"));
    await session.prompt("Which colour?");
    await use("coder");
    await session.prompt("Why?");
    assert.match(agent.prompts()[1], /Which colour\?.*It is blue\..*Why\?$/s);
    assert.doesNotMatch(agent.prompts()[1], /First/);
  });

  test("a cancel ends that turn's commands and questions, while it and older commands live on", async (t) => {
    const handlers = {
      "session/request_permission": never,
      "terminal/create": () => ({ terminalId: "t1" }),
      "terminal/kill": () => ({}),
    };
    const terminal = { request: "terminal/create", params: { command: "make" } };
    const turns = [[DAEMON], [DAEMON, terminal, { run: "true" }], [{ say: "Still here." }]];
    const { agent, editor, session } = await open(t, { turns }, { handlers, capabilities: { terminal: true } });
    await session.prompt("start a server");
    const asked = session.prompt("work");
    await editor.waitFor(({ method }) => method === "session/request_permission");
    const [older, newer] = await spawned(agent, 2);
    await session.cancel();
    assert.equal((await asked).stopReason, "cancelled");
    await deathOf([newer]);

    assert.match((await session.prompt("next")).text, /Still here\./);
    assert.ok(isRunning(older));
    assert.equal(agent.pids("started").length, 1);
    assert.equal(editor.calls("terminal/kill").length, 1);
    assert.deepEqual(agent.answers().at(-1), { outcome: { outcome: "cancelled" } });
  });

  test("one that ignores a cancel does not hold up the answer, and is replaced", async (t) => {
    const { agent, session } = await open(t, { deaf: true, turns: [[DAEMON, { hang: true }], [{ say: "Back." }]] });
    const asked = session.prompt("work");
    await spawned(agent);
    await session.cancel();
    assert.equal((await asked).stopReason, "cancelled");
    assert.match((await session.prompt("next")).text, /Back\./);
    assert.equal(everyPid(agent).filter(isRunning).length, 1);
  });

  test("time spent on a permission does not count towards --timeout", async (t) => {
    const { box, flags } = setUp(t, [{ run: "true" }, { say: "Done." }]);
    const slowly = (params) => new Promise((done) => setTimeout(done, 2200, choose("yes")(params)));
    const editor = await openEditor(t, box, {
      args: [...flags, "--timeout", "2"],
      handlers: { "session/request_permission": slowly },
    });
    assert.equal((await (await editor.newSession()).prompt("go")).outcome, "complete");
  });

  test("a death in a turn is unknown, is not repeated, and blocks nothing", async (t) => {
    const handlers = { "session/request_permission": () => ({ outcome: { outcome: "cancelled" } }) };
    const { agent, editor, session } = await open(
      t,
      { turns: [[{ stderr: "segfault" }, { exit: 1 }], [{ say: "Back." }]] },
      { handlers },
    );
    await session.prompt("one").catch(() => {});
    assert.equal(editor.calls("session/request_permission").length, 1);
    assert.match(JSON.stringify(editor.frames), /exited with status 1.*segfault/);
    assert.match((await session.prompt("two")).text, /Back\./);
    assert.deepEqual(agent.prompts(), ["one", "two"]);
  });

  test("a missing sign-in is an error that says what to do", async (t) => {
    const replies = { "session/new": { error: { code: -32000, message: "Authentication required" } } };
    const { box, flags, env } = setUp(t, { replies }, { as: ["gemini", "gemini"] });
    const session = await (await openEditor(t, box, { args: flags, env })).newSession();
    await assert.rejects(session.prompt("go"), /gemini is not signed in.*GEMINI_API_KEY/);
  });

  test("xcb is told the conversation at each turn", async (t) => {
    const { box } = setUp(t, {});
    const outcome = { terminal: "completed", joined: true, effects: "none" };
    const report = JSON.stringify({ version: 1, state: "idle", text: "It is blue.", outcome });
    admit(box, {
      xcb: { kind: "xcb", executable: box.write("xcb", `#!/bin/sh\ncat >prompt; echo '${report}'`, { mode: 0o755 }) },
    });
    const session = await (await openEditor(t, box)).newSession();
    assert.match((await session.prompt("Which colour?")).text, /^It is blue\./);
    await session.prompt("Why?");
    assert.match(box.read("prompt"), /Which colour\?.*It is blue\..*Why\?$/s);
  });
});

test("accepting edits covers neither dotfiles nor files elsewhere, in a conversation or in a cell", async (t) => {
  const files = ["a.c", ".claude/settings.json", "../outside"];
  const steps = [...files.map((write) => ({ write, text: "" })), { say: "Done." }];
  const handlers = { "session/request_permission": choose("reject_once") };
  const { box, agent, editor, session } = await open(t, steps, { handlers });
  box.write("organisms/ask.algal.json", { ...askOrganism(), ...exposing({ q: "in.q" }, { out: "say.out" }) });
  await session.request("session/set_mode", { modeId: "accept-edits" });
  for (const prompt of ["go", "/ask go"]) await session.prompt(prompt);
  await session.request("session/set_mode", { modeId: "read-only" });
  await session.prompt("/ask go");
  const chosen = agent.answers().map(({ outcome }) => outcome.optionId);
  assert.deepEqual(chosen, ["yes", "no", "no", "yes", "no", "no", "no", "no", "no"]);
  assert.equal(editor.calls("session/request_permission").length, 4);
});

test("the agent hears of the turns that another editor took", async (t) => {
  const { agent, session, reopen } = await open(t, [{ say: "Done." }]);
  await session.prompt("first");
  await (await (await reopen()).loadSession(session.id)).prompt("second");
  for (const prompt of ["third", "fourth"]) await session.prompt(prompt);
  const [, second, third, fourth] = agent.prompts();
  assert.deepEqual([second, fourth], ["second", "fourth"]);
  assert.match(third, /<earlier>\nuser: second\n\nassistant: Done\..*<\/earlier>\n\nthird$/s);
});

test("/resume after a cancel asks the agent to carry on", async (t) => {
  const { agent, session } = await open(t, { turns: [[{ hang: true }], [{ say: "Finished." }]] });
  const asked = session.prompt("work");
  await waitUntil(() => agent.prompts().length === 1);
  await session.cancel();
  await asked;
  const turn = await session.prompt("/resume");
  assert.deepEqual([turn.outcome, turn.text.includes("Finished.")], ["complete", true]);
  assert.match(agent.prompts()[1], /^work\s+You were stopped/);
});
