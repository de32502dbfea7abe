import assert from "node:assert/strict";
import { sandbox } from "../../support/algal.mjs";
import { askOrganism } from "../../support/organisms.mjs";
import { standIn } from "../../support/stand-in.mjs";
import { isRunning, waitUntil } from "../../support/wait.mjs";

/** A sandbox with a stand-in. With `as: [PRESET, PROGRAM]` it is installed as that program and named by `--agent`. */
export function setUp(t, script, { as } = {}) {
  const box = sandbox(t);
  const agent = standIn(box, Array.isArray(script) ? { turns: [script] } : script);
  const flags = as ? ["--agent", as[0]] : agent.flags;
  const env = as ? agent.installAs(as[1]) : {};
  const command = (args) => ["agent", "-p", "Fix it", ...flags, ...args];
  return {
    box,
    agent,
    flags,
    env,
    ask: (args = [], moreEnv = {}) => box.runAsync(command(args), { env: { ...env, ...moreEnv } }),
    start: (args = []) => box.start(command(args), { env }),
  };
}

/** Runs one agent cell in a durable process, and gives its status: "uncertain" when the outcome is unknown. */
export async function statusInProcess({ box, flags, env }, meanwhile) {
  box.write("ask.json", askOrganism());
  box.write("args.json", { in: { q: "hi" } });
  box.ok(["process", "create", "p", "ask.json", "--args", "args.json"]);
  const tick = box.start(["process", "tick", "p", ...flags], { env });
  await Promise.all([tick.done, meanwhile?.(tick)]);
  return box.ok(["process", "inspect", "p"]).process.status;
}

export function everyPid(agent) {
  return [...agent.pids("started"), ...agent.pids("spawned")];
}

export function assertNothingLeft(agent) {
  assert.notDeepEqual(everyPid(agent), []);
  assert.deepEqual(everyPid(agent).filter(isRunning), []);
}

export function spawned(agent, count = 1) {
  return waitUntil(() => agent.pids("spawned").length >= count && agent.pids("spawned"), "the agent's command");
}

export function deathOf(pids) {
  return waitUntil(() => !pids.some(isRunning), `the end of ${pids}`);
}
