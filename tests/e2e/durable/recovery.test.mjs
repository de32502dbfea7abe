// Real processes, real SIGKILLs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { sandbox } from "../../support/algal.mjs";
import { organism } from "../../support/organisms.mjs";
import { onBothStores, postgresForFile } from "../../support/postgres.mjs";
import {
  agentCell,
  create,
  createWaiter,
  gateCell,
  inspect,
  lines,
  receiptOf,
  send,
  shellTool,
  tick,
  toolCell,
  waiter,
} from "../../support/processes.mjs";
import { seeded } from "../../support/random.mjs";
import { waitUntil } from "../../support/wait.mjs";

const storeTest = onBothStores(await postgresForFile());
const TOOLS = ["--tools", "tools.json"];
const JOURNAL = ".algal/ext/journals/p.1.log";

/** Kills a tick inside the second of two tools, which has the given effect. Returns the flags that name the intent. */
async function killInside(box, effect, tickFlags = []) {
  box.write("hang", "");
  box.write("tools.json", {
    "first.v1": shellTool("write", "echo first >>calls"),
    "second.v1": shellTool(effect, "echo second >>calls; if [ -e hang ]; then sleep 600; fi"),
  });
  create(box, "p", organism("two", [toolCell("first", "first.v1"), toolCell("second", "second.v1")]), {}, TOOLS);
  await killAtCall(box, ["process", "tick", "p", ...TOOLS, ...tickFlags], 2);
  rmSync(box.path("hang"));
  return ["--expected-intent", inspect(box, "p").digest];
}

async function killAtCall(box, args, count) {
  const child = box.start(args);
  await waitUntil(() => lines(box, "calls").length === count);
  child.kill("SIGKILL");
  await child.done;
}

const recover = (intent) => ["process", "recover", "p", ...intent, ...TOOLS];

storeTest("a read that was interrupted is issued again, and the write before it is not", async (box) => {
  const intent = await killInside(box, "read");
  const states = box.ok(["process", "journal", "p"]).effects.map(({ record }) => record.state);
  assert.deepEqual(states, ["completed", "started"]);
  box.fails(["process", "tick", "p", ...TOOLS], "PARSE_FAILED");
  assert.equal(box.ok(["process", "schedule", ...TOOLS]).ticks, 0);
  box.fails(recover(["--expected-intent", `sha256:${"0".repeat(64)}`]), "RECOVERY_BLOCKED");
  box.fails(["process", "settle", "p", ...intent, "--not-done"], "RECOVERY_BLOCKED");

  const { process } = box.ok(recover(intent));
  assert.deepEqual([process.status, process.generation, process.previous], ["complete", 1, intent[1]]);
  assert.deepEqual(lines(box, "calls"), ["first", "second", "second"]);
  box.fails(recover(intent), "RECOVERY_BLOCKED");
});

const settlements = [
  { flags: ["--result", "result.json"], status: "complete", calls: 2, outputs: { note: "by hand" } },
  { flags: ["--failed"], status: "failed", calls: 2 },
  { flags: ["--not-done"], status: "complete", calls: 3 },
];
for (const { flags, status, calls, outputs } of settlements)
  storeTest(`an unknown write blocks everything until it is settled with ${flags[0]}`, async (box) => {
    const intent = await killInside(box, "write");
    const journal = box.read(JOURNAL);
    assert.match(box.fails(recover(intent), "RECOVERY_BLOCKED").message, /tool:second.v1 in cell second/);
    assert.match(box.run(["process", "work", "--until-idle", ...TOOLS]).expect(0).stderr, /process settle p/);
    assert.deepEqual([box.read(JOURNAL), inspect(box, "p").digest], [journal, intent[1]]);

    box.fails(["process", "settle", "p", ...intent], "PARSE_FAILED");
    box.fails(["process", "settle", "p", ...intent, "--result", box.write("text.json", '"text"')], "PARSE_FAILED");
    for (const slip of [{ nope: "x" }, { note: 1 }])
      box.fails(["process", "settle", "p", ...intent, "--result", box.write("slip.json", slip)], "TYPE_MISMATCH");
    box.write("result.json", { note: "by hand" });
    box.ok(["process", "settle", "p", ...intent, ...flags]);
    assert.equal(box.run(recover(intent)).json.process.status, status);
    assert.deepEqual([lines(box, "calls").length, receiptOf(box, "p").cells.second.outputs], [calls, outputs]);
    box.ok(["process", "verify", "p", ...TOOLS]);
  });

test("a torn tail of the journal is dropped, while damage or another tool is refused", async (t) => {
  const box = sandbox(t);
  const intent = await killInside(box, "read");
  const journal = box.read(JOURNAL);
  box.write(JOURNAL, journal.replace("tool:first", "tool:fir5t"));
  assert.match(box.fails(recover(intent), "PARSE_FAILED").message, /damaged at byte/);
  rmSync(box.path(JOURNAL));
  assert.match(box.fails(recover(intent), "PARSE_FAILED").message, /no journal/);

  box.write(JOURNAL, journal);
  appendFileSync(box.path(JOURNAL), '0123456789abcdef {"record":{"exec');
  box.write("other.json", { ...box.readJson("tools.json"), "first.v1": shellTool("write", "true") });
  box.fails(["process", "recover", "p", ...intent, "--tools", "other.json"], "RECOVERY_BLOCKED");
  assert.equal(box.ok(recover(intent)).process.status, "complete");
});

storeTest("a worker gives up on a step that keeps dying, and a person can still go on", async (box) => {
  const intent = await killInside(box, "read", ["--max-recoveries", "1"]);
  box.write("hang", "");
  await killAtCall(box, ["process", "work", ...TOOLS], 3);
  assert.match(box.run(["process", "work", "--until-idle", ...TOOLS]).stderr, /no further in 1 recoveries/);
  rmSync(box.path("hang"));
  assert.equal(box.ok(recover(intent)).process.status, "complete");
});

storeTest("a write that dies by a signal leaves no outcome", (box) => {
  box.write("tools.json", { "die.v1": shellTool("write", "kill -9 $$") });
  create(box, "p", organism("dies", [toolCell("die", "die.v1")]), {}, TOOLS);
  box.fails(["process", "tick", "p", ...TOOLS], "RECOVERY_BLOCKED");
  assert.equal(inspect(box, "p").process.status, "uncertain");
});

storeTest("a command executor with an unknown outcome is settled with an answer that fits its cell", (box) => {
  const executor = ["--executor-cmd", "echo call >>calls; kill -9 $$"];
  create(box, "p", organism("ask", [agentCell("say")]));
  box.fails(["process", "tick", "p", ...executor], "RECOVERY_BLOCKED");
  const intent = ["--expected-intent", inspect(box, "p").digest];
  const settle = ["process", "settle", "p", ...intent, "--result", "-"];
  box.fails(settle, "TYPE_MISMATCH", { input: "{}" });
  box.ok(settle, { input: '"by hand"' });
  box.fails(["process", "recover", "p", ...intent], "RECOVERY_BLOCKED");
  box.ok(["process", "recover", "p", ...intent, ...executor]);
  assert.deepEqual([receiptOf(box, "p").cells.say.outputs.out, lines(box, "calls")], ["by hand", ["call"]]);
});

storeTest("a worker wakes for a new process, a message, an answer, a timer and a death", async (box) => {
  box.write("hang", "");
  box.write("tools.json", { "look.v1": shellTool("read", "echo look >>calls; if [ -e hang ]; then sleep 600; fi") });
  create(box, "held", organism("look", [toolCell("look", "look.v1")]), {}, TOOLS);
  const holder = box.start(["process", "tick", "held", ...TOOLS]);
  await waitUntil(() => box.exists("calls"));

  const worker = box.start(["process", "work", ...TOOLS]);
  const reaches = (name, status, generation) =>
    waitUntil(() => {
      const { process } = inspect(box, name);
      return process.status === status && process.generation === generation;
    });
  const mailbox = createWaiter(box, "p", waiter(["mail", "timer"], [gateCell("ask")]));
  await reaches("p", "suspended", 1);
  box.ok(["process", "answer", "p", "yes"]);
  await reaches("p", "suspended", 2);
  send(box, mailbox, "hello");
  await reaches("p", "suspended", 3);
  const due = Date.now() + 200;
  box.ok(["mailbox", "post", mailbox.send, "-", "--at", `${due}`], { input: "null" });
  await reaches("p", "complete", 4);
  assert.ok(Date.now() >= due);

  assert.equal(lines(box, "calls").length, 1);
  rmSync(box.path("hang"));
  holder.kill("SIGKILL");
  await reaches("held", "complete", 1);
  worker.kill("SIGTERM");
  assert.deepEqual((await worker.done).expect(0).json, { ticks: 5 });
});

storeTest("kills at random times never repeat a write or lose a message", async (box) => {
  const random = seeded(3);
  const writes = random.array(12, (index) => `w${index}`);
  const write = (id) =>
    shellTool("write", `flock lock sh -c '[ "$ATTEMPT" != "$(cat attempt)" ] || echo ${id} >>calls'`);
  box.write("tools.json", Object.fromEntries(writes.map((id) => [`${id}.v1`, write(id)])));
  const asAttempt = () => ({ env: { ATTEMPT: box.read("attempt") } });
  box.write("attempt", "+");
  const receives = random.array(12, (index) => `r${index}`);
  const manifest = waiter(receives);
  manifest.cells = manifest.cells.flatMap((cell, index) =>
    index ? [cell, toolCell(writes[index - 1], `${writes[index - 1]}.v1`)] : [cell],
  );
  const mailbox = createWaiter(box, "p", manifest, [...TOOLS, "--max-generations", "64"]);

  let sent = 0;
  // A worker takes longer to get going when it has a server to connect to.
  const pace = box.url ? 8 : 1;
  for (let patience = 12 * pace; inspect(box, "p").process.status !== "complete"; patience += 0.5 * pace) {
    if (sent < receives.length) send(box, mailbox, sent++);
    const worker = box.start(["process", "work", "--max-recoveries", "8", ...TOOLS], asAttempt());
    await sleep(random.float() * patience);
    worker.kill("SIGKILL");
    await worker.done;

    box.ok(["process", "verify", "p", ...TOOLS]);
    const { digest, process } = inspect(box, "p");
    const intent = ["--expected-intent", digest];
    if (process.status !== "uncertain" || box.run(recover(intent), asAttempt()).status === 0) continue;
    const { path, state, repeatable } = box.ok(["process", "journal", "p"]).effects.at(-1).record;
    assert.deepEqual([state, repeatable], ["started", false]);
    // A tool's shell outlives its parent by a moment. The lock waits for one that has begun, and the file stops one that has not.
    const attempt = box.read("attempt");
    box.write("attempt", `${attempt}+`);
    execFileSync("flock", [box.path("lock"), "true"]);
    box.ok([
      "process",
      "settle",
      "p",
      ...intent,
      ...(lines(box, "calls").includes(path) ? ["--result", box.write("done.json", {})] : ["--not-done"]),
    ]);
  }
  assert.deepEqual(lines(box, "calls"), writes);
  const { cells } = receiptOf(box, "p");
  assert.deepEqual(
    receives.map((id) => cells[id].outputs.message),
    [...receives.keys()],
  );
});

storeTest("of 16 racing ticks exactly one runs", async (box) => {
  box.write("tools.json", { "act.v1": shellTool("write", "echo act >>calls") });
  create(box, "p", organism("act", [toolCell("act", "act.v1")]), {}, TOOLS);
  const results = await Promise.all(Array.from({ length: 16 }, () => box.runAsync(["process", "tick", "p", ...TOOLS])));
  assert.deepEqual(results.map((result) => result.status).sort(), [0, ...Array(15).fill(2)]);
  assert.deepEqual(lines(box, "calls"), ["act"]);
  assert.equal(box.ok(["process", "verify", "p", ...TOOLS]).generations, 1);
});

storeTest("racing workers give each waiter on one mailbox its own message, and tick none in vain", async (box) => {
  const mailbox = box.ok(["mailbox", "create", "shared"]);
  const names = [..."abcdef"];
  for (const name of names) {
    create(box, name, waiter(), { in: { box: mailbox.receive } }, ["--max-generations", "2"]);
    tick(box, name);
  }
  for (const _ of names) box.start(["process", "work"]);
  for (const name of names) send(box, mailbox, name);
  await waitUntil(() =>
    box
      .ok(["process", "list"])
      .processes.every(({ process }) => process.generation === 2 && process.status !== "uncertain"),
  );
  assert.deepEqual(names.map((name) => receiptOf(box, name).cells.wait.outputs.message).sort(), names);
});
