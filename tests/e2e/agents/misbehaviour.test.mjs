// What real coding agents have been seen to do, played by the stand-in. @tsan
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { isRunning } from "../../support/wait.mjs";
import { assertNothingLeft, deathOf, everyPid, setUp, spawned, statusInProcess } from "./support.mjs";

const failureOf = async (asked) => (await asked).expect(1).json.error;
const CODEX_FAILED = {
  sessionUpdate: "session_info_update",
  _meta: { codex: { threadStatus: { type: "systemError" } } },
};
const NO_KEY = { code: -32000, message: "Authentication required" };

describe("permissions", { concurrency: 2 }, () => {
  for (const [allow, reject] of [
    ["once", "reject"],
    ["proceed_once", "cancel"],
    ["allow_once", "cancel"],
    ["allow-once", "reject"],
  ])
    test(`options are chosen by kind, when they are called ${allow} and ${reject}`, async (t) => {
      const kinds = { first: "allow_always", never: "reject_always", [reject]: "reject_once", [allow]: "allow_once" };
      const options = Object.entries(kinds).map(([optionId, kind]) => ({ optionId, kind, name: optionId }));
      const { agent, ask } = setUp(t, { options, turns: [[{ write: "a", text: "" }, { run: "true" }]] });
      (await ask()).expect(0);
      assert.deepEqual(
        agent.answers().map(({ outcome }) => outcome.optionId),
        [allow, reject],
      );
    });

  test("a turn that is cancelled after a refusal, with the call left open, is a known failure", async (t) => {
    const setup = setUp(t, [{ run: "make", giveUp: true }]);
    const result = await setup.ask();
    assert.match(result.json.error.message, /gave up when "make" was refused/);
    assert.match(result.stderr, /--allow execute/);
    assert.equal(await statusInProcess(setup), "failed");
  });
});

describe("failures before any work are known not to have run", { concurrency: 2 }, () => {
  test("a missing program is named, with how to install it", async (t) => {
    const result = await setUp(t, {}, { as: ["codex", "something-else"] }).ask([], { PATH: "/nonexistent" });
    assert.equal(result.json.error.message, "cannot start codex-acp: it is not on PATH");
    assert.match(result.stderr, /npm install -g @agentclientprotocol\/codex-acp/);
  });

  const cases = {
    "no key, at session/new": [{ replies: { "session/new": { error: NO_KEY } } }, /^gemini is not signed in/],
    "no key, at the prompt": [{ turns: [[{ fail: NO_KEY }]] }, /^gemini is not signed in/],
    "an exit while starting": [
      { before: { initialize: [{ exit: 7 }] } },
      /^gemini exited with status 7 while starting/,
    ],
    "another version": [{ replies: { initialize: { result: { protocolVersion: 2 } } } }, /speaks ACP version 2/],
    "no session id": [{ replies: { "session/new": { result: { sessionId: 7 } } } }, /no id/],
  };
  for (const [name, [script, message]] of Object.entries(cases))
    test(name, async (t) => {
      const setup = setUp(t, script, { as: ["gemini", "gemini"] });
      const result = await setup.ask();
      assert.equal(result.json.error.code, "EFFECT_UNBOUND");
      assert.match(result.json.error.message, message);
      if (name.startsWith("no key")) assert.match(result.stderr, /GEMINI_API_KEY/);
      assert.equal(await statusInProcess(setup), "failed");
    });

  test("a key in the environment is offered only after a refusal, and only if it is there", async (t) => {
    const replies = { initialize: { result: { authMethods: [{ id: "api-key", name: "Key" }] } } };
    const signedIn = setUp(t, { replies }, { as: ["codex", "codex-acp"] });
    (await signedIn.ask([], { OPENAI_API_KEY: "k" })).expect(0);
    assert.deepEqual(signedIn.agent.received("authenticate"), []);
    const { ask } = setUp(t, { replies, signIn: "api-key" }, { as: ["codex", "codex-acp"] });
    assert.match((await failureOf(ask())).message, /not signed in/);
    (await ask([], { OPENAI_API_KEY: "k" })).expect(0);
  });
});

describe("how a turn ends", { concurrency: 2 }, () => {
  const edit = { write: "a", text: "" };
  const cases = {
    "an internal error": [
      [{ fail: { code: -32603, message: "Internal error", data: { details: "quota" } } }],
      /Internal error: quota/,
      "failed",
    ],
    "an HTTP status as the code": [[{ fail: { code: 401, message: "bad key" } }], /bad key/, "failed"],
    "a model's failure as end_turn": [
      [{ update: CODEX_FAILED }, { say: "400 from the model" }],
      /failed .*400 from the model/,
      "failed",
    ],
    "end_turn with nothing said or done": [[], /without saying or doing anything/, "failed"],
    "a limit": [[{ say: "So" }, { stop: "max_tokens" }], /stopped early \(max_tokens\)/, "failed"],
    "end_turn with an edit left open": [
      [{ ...edit, leaveOpen: true }, { say: "Done." }],
      /"edit a" unfinished/,
      "uncertain",
    ],
    "no stop reason": [[edit, { stop: null }], /without a stop reason/, "uncertain"],
    "an exit": [[edit, { exit: 0 }], /exited with status 0 during its turn/, "uncertain"],
    "a crash": [[edit, { signal: "SIGKILL" }], /killed by SIGKILL during its turn/, "uncertain"],
  };
  for (const [name, [steps, message, status]] of Object.entries(cases))
    test(`${name} leaves a process ${status}`, async (t) => {
      const setup = setUp(t, steps);
      assert.match((await failureOf(setup.ask())).message, message);
      assert.equal(await statusInProcess(setup), status);
    });

  test("an unknown outcome is never launched again", async (t) => {
    const setup = setUp(t, [{ exit: 1 }]);
    await statusInProcess(setup);
    await setup.box.runAsync(["process", "tick", "p", ...setup.flags]);
    await setup.box.runAsync(["process", "schedule", ...setup.flags]);
    assert.equal(setup.agent.prompts().length, 1);
  });
});

describe("supervision", { concurrency: 2 }, () => {
  const daemon = { spawn: "trap '' TERM HUP; exec sleep 600" };

  test("silence ends at the deadline, and what the agent says on its way out is not believed", async (t) => {
    const turns = [[daemon, { hang: true }]];
    const onEnd = [{ say: "Done." }, { frame: { id: 2, result: { stopReason: "end_turn" } } }];
    const { agent, ask } = setUp(t, { turns, onEnd, stubborn: true, deaf: true });
    const error = await failureOf(ask(["--timeout", "1"]));
    assert.equal(error.code, "BUDGET_EXHAUSTED");
    assert.deepEqual(everyPid(agent).filter(isRunning), []);
  });

  test("a daemon does not outlive a clean turn, even of an agent that will not exit", async (t) => {
    const { agent, ask } = setUp(t, { turns: [[daemon, { say: "Done." }]], stubborn: true });
    (await ask()).expect(0);
    assertNothingLeft(agent);
  });

  test("Ctrl-C ends a command that the agent leaves running, and is recorded", async (t) => {
    const { agent, start } = setUp(t, { turns: [[daemon, { hang: true }]], stubborn: true, deaf: true });
    const child = start();
    await spawned(agent);
    child.kill("SIGINT");
    assert.equal((await failureOf(child.done)).code, "EFFECT_FAILED");
    assertNothingLeft(agent);
  });

  test("nothing outlives our own SIGKILL", async (t) => {
    const { agent, start } = setUp(t, { turns: [[daemon, { hang: true }]], stubborn: true });
    const child = start();
    await spawned(agent);
    child.kill("SIGKILL");
    await deathOf(everyPid(agent));
  });

  test("standard error is drained, and its end is shown but not recorded", async (t) => {
    const { ask } = setUp(t, [{ stderr: "noise\n", times: 500_000 }, { stderr: "\x1b[2Jlast words" }, { exit: 1 }]);
    const result = (await ask()).expect(1);
    assert.match(result.stderr, /noise\n.*last words/);
    assert.ok(result.stderr.length < 8192 && !result.stderr.includes("\x1b"));
    assert.doesNotMatch(result.stdout, /last words/);
  });
});

describe("the wire", { concurrency: 2 }, () => {
  test("a frame of 31 MiB is read, and one past the limit does not hang the turn", async (t) => {
    const { ask } = setUp(t, [{ say: "a", times: 31 << 20 }, { say: "b", times: 33 << 20 }, { say: "c" }]);
    assert.match((await ask()).expect(0).json.outputs.answer, /^\.\.\.a+c$/);
  });

  test("noise, odd updates and methods that were not offered do no harm", async (t) => {
    const early = [
      { frame: { method: "_auth/status_update", params: {} } },
      { update: { sessionUpdate: "available_commands_update", availableCommands: [] } },
    ];
    const { agent, ask } = setUp(t, {
      before: { "session/new": early },
      after: { "session/prompt": [{ update: { sessionUpdate: "session_info_update", title: "late" } }] },
      turns: [
        [
          { stdout: "Loaded cached credentials.\n" },
          { update: { sessionUpdate: "from_the_future" } },
          { update: null },
          { update: { sessionUpdate: "tool_call_update", toolCallId: "never announced" } },
          { frame: { method: "$/cancel_request", params: { requestId: 0 } } },
          { frame: { id: 99, result: {} } },
          ...[0, 1, 2].map(() => ({ request: "fs/write_text_file", params: { path: "/a", content: "" } })),
          { say: "a\0b" },
          { stop: "end_turn", usage: null },
        ],
      ],
    });
    assert.equal((await ask()).expect(0).json.outputs.answer, "a\0b");
    assert.deepEqual(
      agent.answers().map(({ code }) => code),
      [-32601, -32601, -32601],
    );
  });
});
