// Each real agent takes a task from `algal agent`, with nobody there to ask.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { sandbox } from "../support/algal.mjs";
import { organism } from "../support/organisms.mjs";
import { realAgent, selectedAgents } from "./agents.mjs";

async function setUp(t, name) {
  const box = sandbox(t);
  const git = (...args) => execFileSync("git", args, { cwd: box.dir, env: box.env, encoding: "utf8" });
  box.write("greeting.txt", "helo\n");
  git("init", "-q");
  git("add", ".");
  const agent = await realAgent(t, box, name);
  const ask = (steps) => {
    agent.model.play(steps);
    return box.runAsync(["agent", "-p", "Fix the greeting", ...agent.flags], { env: agent.env });
  };
  return { box, git, agent, ask };
}

for (const name of selectedAgents) {
  test(`${name} edits a repository, and the receipt verifies`, async (t) => {
    const { box, git, agent, ask } = await setUp(t, name);
    const result = await ask([{ edit: box.path("greeting.txt"), from: "helo", to: "hello" }, { say: "Fixed it." }]);
    assert.match(result.expect(0).json.outputs.answer, /Fixed it\./);
    assert.match(agent.model.requests[0], /Fix the greeting/);
    assert.equal(box.read("greeting.txt"), "hello\n");
    assert.equal(git("status", "--porcelain"), "AM greeting.txt\n");
    assert.equal(box.ok(["verify", result.json.receiptDigest]).ok, true);
  });

  test(`${name} asks before a command, which is refused`, async (t) => {
    const { box, ask } = await setUp(t, name);
    const result = await ask([{ run: "touch made.txt" }, { say: "I tried." }]);
    assert.match(result.stderr, /--allow execute/);
    assert.ok(!box.exists("made.txt"));
  });

  test(`${name} is admitted by setup, passes the doctor, and answers a classifier`, async (t) => {
    const { box, agent } = await setUp(t, name);
    const run = async (...args) => (await box.runAsync(args, { env: agent.env })).expect(0).json;
    await run("setup", ...agent.flags);
    await run("doctor");
    agent.model.play([{ say: '"bug"' }]);
    const output = { kind: "choice", labels: ["bug", "idea"] };
    box.write("sort.json", organism("sort", [{ id: "sort", kind: "classifier", inputs: {}, prompt: "Sort.", output }]));
    assert.equal((await run("run", "sort.json")).cells.sort.outputs.out, "bug");
  });

  test(`${name} fails when its model does`, async (t) => {
    const { ask } = await setUp(t, name);
    const { error } = (await ask([{ status: 400 }])).expect(1).json;
    assert.match(error.message, new RegExp(`^${name} failed during its turn: .*out of order`, "s"));
  });
}
