import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root, sandbox } from "../../support/algal.mjs";
import { canonical, digest } from "../../support/canonical.mjs";
import { askOrganism, edge, organism } from "../../support/organisms.mjs";
import { onBothStores, postgresForFile } from "../../support/postgres.mjs";
import {
  agentCell,
  create,
  createWaiter,
  gateCell,
  hex,
  input,
  inspect,
  lines,
  receiptOf,
  send,
  shellTool,
  tick,
  toolCell,
  waiter,
} from "../../support/processes.mjs";
import { assertValid } from "../../support/schema.mjs";

const storeTest = onBothStores(await postgresForFile());
const schedule = (box, flags = []) => box.run(["process", "schedule", ...flags]).expect(0);
const ticked = (result) => result.json.processes.map(({ process }) => `${process.name} ${process.status}`);

test("each record follows from the one before, and the last receipt is that of a plain run", (t) => {
  const box = sandbox(t);
  const args = { in: { q: "hi" } };
  const ready = create(box, "ask", askOrganism(), args);
  const manifestDigest = box.ok(["digest", "ask.algal.json"]).digest;
  const first = {
    contract: "algal.process.v1",
    name: "ask",
    manifestDigest,
    args,
    maxGenerations: 16,
    generation: 0,
    status: "ready",
    wake: [],
  };
  assert.deepEqual(ready, { digest: digest(first), process: first });

  const responses = ["--responses", box.write("responses.json", { say: "yo" })];
  const receipt = box.ok(["run", "ask.algal.json", "--args", "ask.args.json", ...responses]);
  const intent = { ...first, previous: ready.digest, generation: 1, status: "uncertain", cause: "start" };
  const outcome = { ...intent, previous: digest(intent), status: "complete", receipt: digest(receipt) };
  assert.deepEqual(assertValid("process", tick(box, "ask", ["--journal", ...responses])), outcome);
  assert.equal(
    box.read(".algal/processes/ask/head.json"),
    canonical({ contract: "algal.process-head.v1", name: "ask", record: digest(outcome) }),
  );
  assert.equal(statSync(box.path(".algal/processes/ask/head.json")).mode & 0o777, 0o600);
  assert.deepEqual(box.ok(["process", "verify", "ask"]), {
    ok: true,
    generations: 1,
    receipts: 1,
    digest: digest(outcome),
  });
  assert.deepEqual(box.ok(["process", "list"]), { processes: [{ digest: digest(outcome), process: outcome }] });
  assertValid("journal", box.ok(["process", "journal", "ask"]));
  box.fails(["process", "tick", "ask"], "PARSE_FAILED");
});

test("a refused command creates no store, and spends no name", (t) => {
  const box = sandbox(t);
  box.write("ask.json", askOrganism());
  const createWith = (name, args) => ["process", "create", name, "ask.json", "--args", box.write("args.json", args)];
  box.fails(createWith("../up", {}), "PARSE_FAILED");
  assert.match(box.fails(createWith("a", { say: { q: "x" } }), "PARSE_FAILED").message, /"say" is not an input cell/);
  assert.match(box.fails(createWith("a", { in: { z: "x" } }), "PARSE_FAILED").message, /no port "z"/);
  box.fails(createWith("a", { in: { q: 1 } }), "TYPE_MISMATCH");
  box.fails(createWith("a", { in: { q: "x".repeat(250_000) } }), "BUDGET_EXHAUSTED");
  for (const command of ["tick", "inspect", "verify", "journal", "export"])
    box.fails(["process", command, "a"], "STORE_MISS");
  assert.deepEqual(box.ok(["process", "list"]), { processes: [] });
  assert.deepEqual(schedule(box).json, { processes: [], ticks: 0 });
  assert.equal(box.exists(".algal"), false);

  box.ok(createWith("a", {}));
  assert.equal(box.read(".algal/.gitignore"), "*\n");
  assert.match(box.fails(createWith("a", {}), "PARSE_FAILED").message, /already exists/);
});

storeTest("a failed process exits 1, and a spent budget is refused", (box) => {
  create(box, "ask", askOrganism(), { in: { q: "hi" } });
  assert.equal(box.run(["process", "tick", "ask"]).expect(1).json.process.status, "failed");

  const mailbox = createWaiter(box, "brief", waiter(), ["--max-generations", "1"]);
  assert.deepEqual(tick(box, "brief").wake, [mailbox.receive]);
  send(box, mailbox, 1);
  box.fails(["process", "tick", "brief"], "BUDGET_EXHAUSTED");
  assert.equal(schedule(box).json.ticks, 0);
});

test("a pass goes in name order, and no bad process stops it", (t) => {
  const box = sandbox(t);
  const mailboxes = Object.fromEntries(["a", "b", "d", "e"].map((name) => [name, createWaiter(box, name)]));
  assert.deepEqual(ticked(schedule(box, ["--max-ticks", "3"])), ["a suspended", "b suspended", "d suspended"]);
  create(box, "c", askOrganism(), { in: { q: "hi" } });
  for (const mailbox of Object.values(mailboxes)) send(box, mailbox, "go");
  box.write(".algal/processes/a/head.json", "{");
  box.ok(["mailbox", "revoke", mailboxes.b.receive]);

  const pass = schedule(box);
  assert.deepEqual(ticked(pass), ["d complete", "e complete"]);
  assert.equal(pass.json.processes[0].process.cause, mailboxes.d.receive);
  assert.match(pass.stderr, /^a: passed over: .*\nc: passed over: no executor here serves its agent cell say/);
  assert.deepEqual(
    box.ok(["process", "list"]).processes.map((row) => row.process?.status ?? row.name),
    ["a", "suspended", "ready", "complete", "complete"],
  );
});

storeTest("a gate waits for an answer that is given once, to that gate alone", (box) => {
  create(box, "twice", organism("twice", [gateCell("first"), gateCell("second")]));
  box.fails(["process", "answer", "twice", "yes"], "PARSE_FAILED");
  assert.equal(tick(box, "twice").status, "suspended");
  assert.equal(schedule(box).json.ticks, 0);
  assert.match(box.fails(["process", "answer", "twice", "maybe"], "PARSE_FAILED").message, /\["yes","no"\]/);
  box.ok(["process", "answer", "twice", "yes"]);
  box.ok(["process", "answer", "twice", "yes"]);
  box.fails(["process", "answer", "twice", "no"], "CAPABILITY_DENIED");

  assert.deepEqual(ticked(schedule(box)), ["twice suspended"]);
  assert.equal(schedule(box).json.ticks, 0);
  assert.equal(tick(box, "twice").status, "suspended");
  box.ok(["process", "answer", "twice", "no"]);
  assert.equal(tick(box, "twice").status, "complete");
  assert.deepEqual(
    receiptOf(box, "twice").effects.map((effect) => [effect.executor, effect.output]),
    [
      ["person", "yes"],
      ["person", "no"],
    ],
  );
  box.ok(["process", "verify", "twice"]);
});

storeTest("a tool's idempotency key belongs to the process, and a slot is written once", (box) => {
  const keyTool = { ...shellTool("write", ""), exec: "cmd:cat >>requests; echo >>requests; echo '{}'" };
  const tools = ["--tools", box.write("tools.json", { "act.v1": keyTool })];
  const cells = [
    input({ n: "json" }),
    toolCell("act", "act.v1"),
    { id: "keep", kind: "slot", name: "n", mode: "write" },
    gateCell("ask"),
  ];
  create(box, "desk", organism("desk", cells, [edge("in.n", "keep.data")]), { in: { n: 1 } }, tools);
  tick(box, "desk", tools);
  box.ok(["slot", "set", "n", "-"], { input: "2" });
  box.ok(["process", "answer", "desk", "yes"]);
  assert.equal(tick(box, "desk", tools).status, "complete");
  assert.equal(box.ok(["slot", "get", "n"]), 2);

  const [{ idempotencyKey, requestDigest }, ...repeats] = lines(box, "requests").map(JSON.parse);
  assert.deepEqual(
    [idempotencyKey, repeats],
    [digest({ contract: "algal.process-effect.v1", process: "desk", requestDigest }), []],
  );
});

test("a suspended process goes on in a store that has no ext/", (t) => {
  const box = sandbox(t);
  const mailbox = createWaiter(box, "old", waiter(["first", "second", "third"], [agentCell("say")]));
  tick(box, "old", ["--responses", box.write("responses.json", { say: "yo" })]);
  const key = (digit) => ["--idempotency-key", `sha256:${digit.repeat(64)}`];
  send(box, mailbox, "late key", key("f"));
  send(box, mailbox, "early key", key("0"));
  box.ok(["mailbox", "post", mailbox.send, "-"], { input: '"event"' });
  rmSync(box.path(".algal/ext"), { recursive: true });
  const shelves = globSync("*", { cwd: box.path(".algal") }).sort();
  assert.deepEqual(shelves, ["capabilities", "host-events", "mailboxes", "manifests", "processes", "runs", "values"]);
  box.write(".algal/processes/.owner.sqlite", "");

  assert.deepEqual(box.ok(["process", "work", "--until-idle"]), { ticks: 1 });
  const { cells, outcome } = receiptOf(box, "old");
  assert.deepEqual(
    [outcome, cells.first.outputs.message, cells.second.outputs.message, cells.third.outputs.message.payload],
    ["complete", "early key", "late key", "event"],
  );
  assert.equal(box.ok(["process", "verify", "old"]).receipts, 2);
});

test("a changed record or receipt, or a link in place of one, is refused", (t) => {
  const box = sandbox(t);
  createWaiter(box, "p");
  const state = tick(box, "p");
  for (const file of [`.algal/values/${hex(state.previous)}.json`, `.algal/runs/${hex(state.receipt)}.json`]) {
    const original = box.read(file);
    box.write(file, original.replace("mailbox-receive", "mailbox-deceive"));
    box.fails(["process", "inspect", "p"], "DIGEST_MISMATCH");
    rmSync(box.path(file));
    symlinkSync(box.write("elsewhere.json", original), box.path(file));
    box.fails(["process", "tick", "p"], "IO_FAILED");
    rmSync(box.path(file));
    box.write(file, original);
  }
  assert.equal(inspect(box, "p").process.generation, 1);
  symlinkSync(box.path(".algal"), box.path("link"));
  box.fails(["process", "list", "--dir", "link/"], "IO_FAILED");
});

test("the approval example makes two model calls where restarting makes four", (t) => {
  const script = join(root, "examples/durable-approval/count-calls.mjs");
  const env = { ...sandbox(t).env, ALGAL: process.env.ALGAL };
  assert.equal(
    execFileSync(process.execPath, [script], { env, encoding: "utf8" }),
    "As processes: 2 model calls\nRestarted with no checkpoint: 4 model calls\n",
  );
});
