// Two actors each ask a model for a proposal and then wait for approval, with every step a separate run of `algal`.
// The model is a shell command that counts its calls. Run: node examples/durable-approval/count-calls.mjs
import { spawnSync } from "node:child_process";
import { mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const program = process.env.ALGAL ?? join(import.meta.dirname, "../../build/algal");
const manifest = join(import.meta.dirname, "proposal.algal.json");
const model = ["--executor-cmd", `cat >/dev/null; printf . >>calls; echo '"Release on Friday."'`];
const actors = ["north", "south"];

/** Calls `start` for each actor, approves, calls `goOn` for each, and gives the number of model calls. */
function countCalls({ start, goOn }) {
  using folder = mkdtempDisposableSync(join(tmpdir(), "approval-"));
  const algal = (...args) => {
    const { error, status, stdout, stderr } = spawnSync(program, args, { cwd: folder.path, encoding: "utf8" });
    if (error || status === 2) throw error ?? new Error(stderr);
    return JSON.parse(stdout);
  };
  const save = (name, value) => writeFileSync(join(folder.path, name), JSON.stringify(value));
  const expect = (outcome, wanted) => {
    if (outcome !== wanted) throw new Error(`expected ${wanted}, and got ${outcome}`);
  };

  const mailboxes = actors.map((actor) => {
    const mailbox = algal("mailbox", "create", actor);
    save(`${actor}.json`, { in: { actor, approvals: mailbox.receive } });
    expect(start(algal, actor), "suspended");
    return mailbox;
  });
  // Nothing is running now. The approvals could come days later.
  save("decision.json", "approve");
  for (const { send } of mailboxes) algal("mailbox", "send", send, "decision.json");
  for (const actor of actors) expect(goOn(algal, actor), "complete");
  return readFileSync(join(folder.path, "calls")).length;
}

const tick = (algal, actor) => algal("process", "tick", actor, ...model).process.status;
const asProcesses = countCalls({
  start(algal, actor) {
    algal("process", "create", actor, manifest, "--args", `${actor}.json`);
    return tick(algal, actor);
  },
  goOn: tick,
});
console.log(`As processes: ${asProcesses} model calls`);

const run = (algal, actor) => algal("run", manifest, "--args", `${actor}.json`, ...model).outcome;
console.log(`Restarted with no checkpoint: ${countCalls({ start: run, goOn: run })} model calls`);
