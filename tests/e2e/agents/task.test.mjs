// `algal agent`, the permission policy, and cells that are routed to a coding agent. @tsan
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { binary } from "../../support/algal.mjs";
import { admit } from "../../support/model.mjs";
import { askOrganism, organism } from "../../support/organisms.mjs";
import { waitUntil } from "../../support/wait.mjs";
import { setUp } from "./support.mjs";

const chosen = (agent) => agent.answers().map(({ outcome }) => outcome.optionId ?? outcome.outcome);

function runCell(box, cell, flags) {
  box.write("ask.json", askOrganism(cell));
  box.write("args.json", { in: { q: "a question" } });
  return box.runAsync(["run", "ask.json", "--args", "args.json", ...flags]);
}

test("a task is done in the workspace, and its receipt verifies with no agent", async (t) => {
  const usage = { inputTokens: 5, outputTokens: 3, totalTokens: 8 };
  const steps = [{ say: "Looking." }, { write: "a.c", text: "x" }, { say: "Done." }, { stop: "end_turn", usage }];
  const { box, agent, ask } = setUp(t, steps);
  mkdirSync(box.path("project"));
  const { receiptDigest, ...result } = (await ask(["--workspace", "project"])).expect(0).json;
  assert.deepEqual(result, { ok: true, outputs: { answer: "Looking.\n\nDone." }, error: null });
  assert.equal(box.read("project/a.c"), "x");
  assert.match(agent.prompts()[0], /<task>\nFix it\n<\/task>/);
  assert.deepEqual(agent.received("session/new"), [{ cwd: box.path("project"), mcpServers: [] }]);

  const [effect] = box.readJson(`.algal/runs/${receiptDigest.slice(7)}.json`).effects;
  assert.deepEqual([effect.retryable, effect.usage], [false, { tokensIn: 5, tokensOut: 3 }]);
  assert.equal(box.ok(["verify", receiptDigest]).ok, true);
  assert.equal(agent.pids("started").length, 1);
});

test("the task may come from standard input, and bad input starts nothing", async (t) => {
  const { box, agent, flags } = setUp(t, {});
  const fails = (args, code, input) => box.fails(["agent", ...args], code, { input }).message;
  assert.match(fails(flags, "PARSE_FAILED", " \n"), /no task/);
  assert.match(fails(flags, "BUDGET_EXHAUSTED", "x".repeat(65_537)), /65536/);
  assert.match(fails(flags, "PARSE_FAILED", Buffer.from([0x61, 0xff])), /UTF-8/);
  assert.match(fails(["--agent", "cluade"], "PARSE_FAILED", "x"), /claude, codex, .*--agent-cmd/);
  assert.match(fails([...flags, "--allow", "exec"], "PARSE_FAILED", "x"), /no tool kind "exec".*execute/);
  assert.match(fails([...flags, "--workspace", "nowhere"], "PARSE_FAILED", "x"), /no folder nowhere/);
  assert.deepEqual(agent.log(), []);
  box.ok(["agent", ...flags], { input: "\ufeffFrom a pipe é" });
  assert.match(agent.prompts()[0], /\nFrom a pipe é\n/);
});

test("unattended, only reads and edits inside the workspace are allowed", async (t) => {
  const unplaced = { request: "session/request_permission", params: { toolCall: { toolCallId: "u", kind: "edit" } } };
  const { box, agent, ask } = setUp(t, [
    { read: "a" },
    { write: "new/b", text: "" },
    { remove: "new/b" },
    { read: "../home/secret" },
    { write: "../outside", text: "" },
    { write: "../work-2/c", text: "" },
    { write: "link/d", text: "" },
    { write: ".git/hooks/pre-commit", text: "" },
    { run: "touch ran" },
    unplaced,
  ]);
  symlinkSync(box.home, box.path("link"));
  const result = (await ask()).expect(0);
  assert.deepEqual(chosen(agent), ["yes", "yes", "yes", "no", "no", "no", "no", "no", "no", "cancelled"]);
  assert.match(result.stderr, /refused "touch ran"; pass --allow execute/);
  assert.ok(!box.exists("ran") && !existsSync(join(box.home, "d")));
});

test("--allow widens the policy by kind, and never gives a standing permission", async (t) => {
  const { box, agent, ask } = setUp(t, [{ run: "touch ran" }, { write: "../outside", text: "" }]);
  (await ask(["--allow", "execute"])).expect(0);
  assert.ok(box.exists("ran"));
  assert.deepEqual(chosen(agent), ["yes", "no"]);

  const onlyAlways = setUp(t, { turns: [[{ run: "true" }]], options: [{ optionId: "a", kind: "allow_always" }] });
  await onlyAlways.ask(["--allow", "execute"]);
  assert.deepEqual(chosen(onlyAlways.agent), ["cancelled"]);
});

test("--allow and --workspace also reach an agent that the host file admits", async (t) => {
  const { box, agent } = setUp(t, [{ run: "touch ran" }]);
  assert.match(box.fails(["agent", "-p", "x", "--allow", "execute"], "PARSE_FAILED").message, /host has none/);
  admit(box, { coder: agent.entry });
  mkdirSync(box.path("project"));
  box.ok(["agent", "-p", "Fix it", "--allow", "execute", "--workspace", "project"]);
  assert.ok(box.exists("project/ran"));
});

test("at a terminal the person sees the change and chooses, and Enter refuses", async (t) => {
  const diff = { type: "diff", path: "/a.c", oldText: "same\nold\n", newText: "same\nnew\n" };
  const announce = { sessionUpdate: "tool_call", toolCallId: "e", kind: "edit", title: "Edit\x1b[2J", content: [diff] };
  const options = [{ optionId: "ok", name: "Go ahead", kind: "allow_once" }];
  const { box, agent, flags } = setUp(t, [
    { update: announce },
    { request: "session/request_permission", params: { toolCall: { toolCallId: "e" }, options } },
    { update: { sessionUpdate: "tool_call_update", toolCallId: "e", status: "completed" } },
    { write: "b.c", text: "" },
  ]);
  const env = { ...box.env, SHELL: "/bin/sh", NO_COLOR: "1", ALGAL: binary, AGENT: flags[1] };
  const command = 'exec "$ALGAL" agent -p go --agent-cmd "$AGENT"';
  const terminal = spawn("script", ["-qefc", command, "/dev/null"], { cwd: box.dir, env });
  t.after(() => terminal.kill());
  let screen = "";
  terminal.stdout.on("data", (text) => {
    screen += text;
  });
  for (const [index, typed] of ["1\n", "\n"].entries()) {
    await waitUntil(() => screen.split("Enter to refuse").length > index + 1);
    terminal.stdin.write(typed);
  }
  await once(terminal, "close");
  assert.match(screen, /\/a\.c\r\n- old\r\n\+ new\r\n {2}1\) Go ahead/);
  assert.ok(!screen.includes("\x1b[2J"));
  assert.deepEqual(chosen(agent), ["ok", "no"]);
});

test("a coding effect is neither retried nor cached", async (t) => {
  const failing = setUp(t, [{ fail: { code: -32603, message: "no" } }]);
  (await runCell(failing.box, { retry: { attempts: 3 } }, failing.flags)).expect(1);
  assert.equal(failing.agent.prompts().length, 1);

  const { box, agent, flags } = setUp(t, {});
  for (const _ of [1, 2]) (await runCell(box, {}, [...flags, "--cache-effects"])).expect(0);
  assert.equal(agent.prompts().length, 2);
});

test("a routed cell gets typed output from the last message, and can call the host's tools", async (t) => {
  const { box, agent } = setUp(t, {
    turns: [
      [{ say: '{"tool":"uppercase.v1","inputs":{"value":"quiet"}}' }],
      [{ say: "Let me look." }, { read: "a" }, { say: '```json\n{"n":3}\n```' }],
    ],
  });
  admit(box, { other: { kind: "scripted", responses: {} }, coder: agent.entry });
  const output = { kind: "json", schema: { type: "object", required: ["n"] } };
  const { cells } = (await runCell(box, { output, route: { provider: "coder" }, tools: ["uppercase.v1"] }, [])).json;
  assert.deepEqual(cells.say.outputs.out, { n: 3 });
  assert.match(agent.prompts()[0], /a question.*uppercase\.v1.*"required":\["n"\]/s);
  assert.match(agent.prompts()[1], /QUIET/);
});

test("a report that is too long for its cell loses its start, not the work", async (t) => {
  const { ask } = setUp(t, [{ say: `${"a".repeat(98)}"\n`, times: 8000 }, { say: "The end." }]);
  assert.match((await ask()).expect(0).json.outputs.answer, /^\.\.\.[a"\n]+The end\.$/);
});

test("an answersOnly entry serves classifier and decide cells afresh, elsewhere, with everything refused", async (t) => {
  const { box, agent } = setUp(t, {
    turns: [
      [{ read: "a" }, { write: "a", text: "" }, { say: "bug" }],
      [{ say: '{"answers":{"urgent":{"noul":0.8}}}' }],
    ],
  });
  admit(box, { judge: { ...agent.entry, answersOnly: true } });
  const cells = [
    {
      id: "kind",
      kind: "classifier",
      inputs: {},
      prompt: "Sort it.",
      output: { kind: "choice", labels: ["bug", "idea"] },
    },
    { id: "rank", kind: "decide", inputs: {}, questions: { urgent: { type: "noul", instructions: "Is it urgent?" } } },
  ];
  const receipt = (await box.runAsync(["run", box.write("o.json", organism("o", cells))])).expect(0).json;
  assert.equal(receipt.cells.kind.outputs.out, "bug");
  assert.equal(receipt.cells.rank.outputs.out.answers.urgent.noul, 0.8);
  assert.deepEqual(chosen(agent), ["no", "no"]);
  assert.equal(agent.pids("started").length, 2);
  assert.deepEqual(readdirSync(agent.received("session/new")[0].cwd), []);
  assert.equal((await runCell(box, {}, [])).json.failure.code, "EFFECT_UNBOUND");
});

test("a preset starts its program, and puts it in the mode in which it asks", async (t) => {
  const modes = { currentModeId: "auto", availableModes: ["auto", "default"].map((id) => ({ id, name: id })) };
  const script = { replies: { "session/new": { result: { modes } } } };
  const claude = setUp(t, script, { as: ["claude-code", "claude-agent-acp"] });
  (await claude.ask()).expect(0);
  const methods = claude.agent.log().flatMap(({ method }) => method ?? []);
  assert.deepEqual(methods, ["initialize", "session/new", "session/set_mode", "session/prompt"]);
  assert.equal(claude.agent.received("session/set_mode")[0].modeId, "default");

  script.replies["session/set_mode"] = { error: { code: -32603, message: "no" } };
  const stuck = setUp(t, script, { as: ["claude", "claude-agent-acp"] });
  assert.equal((await stuck.ask()).expect(1).json.error.code, "EFFECT_UNBOUND");
  assert.deepEqual(stuck.agent.prompts(), []);
});

test("Devin is `devin acp`, and is signed in when it asks to be", async (t) => {
  const replies = { initialize: { result: { authMethods: [{ id: "devin-browser", name: "Browser" }] } } };
  const { agent, ask } = setUp(t, { signIn: "devin-browser", replies }, { as: ["devin", "devin"] });
  (await ask()).expect(0);
  assert.deepEqual(agent.log()[0].args, ["acp"]);
  assert.deepEqual(agent.received("authenticate"), [{ methodId: "devin-browser" }]);
});
