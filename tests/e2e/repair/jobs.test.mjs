import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { repository, shell } from "../../support/repository.mjs";
import { assertValid } from "../../support/schema.mjs";
import { waitUntil } from "../../support/wait.mjs";

const digestOf = (text) => `sha256:${createHash("sha256").update(text, "latin1").digest("hex")}`;
const FIX = "echo fixed >value";

/** What xcb prints, as a shell command. */
function envelope(outcome = {}) {
  const settled = { terminal: "completed", joined: true, effects: "settled", pending_attention: false, failure: null };
  return `echo '${JSON.stringify({ version: 1, session: "s_1", state: "idle", text: "Done.", outcome: { ...settled, ...outcome } })}'`;
}

function setUp(t, script, fields = () => ({})) {
  const box = sandbox(t);
  const expectedHead = repository(box, {
    value: "broken\n",
    latin: Buffer.from("caf\xe9\n", "latin1"),
    "tests/old": "",
  });
  const head = `#!/bin/sh\ncat >"$HOME/request"; echo "$*" >>"$HOME/calls"; cd ${box.dir}\n`;
  const executable = box.write("../adapter", `${head}${script}\n`, { mode: 0o755 });
  const request = {
    workspace: box.dir,
    expectedHead,
    prompt: "Fix it",
    adapter: { executable },
    ...fields(executable),
  };
  const file = box.write("../job.json", request);
  const calls = () => readFileSync(join(box.home, "calls"), "utf8").trim().split("\n");
  return { box, request, file, calls };
}

function xcbJob(t, script, fields) {
  const job = setUp(t, script, fields);
  assertValid("job", job.request);
  return { ...job, id: job.box.ok(["job", "prepare", job.file]).jobId };
}

function startRepair(box, id, script, limits = {}) {
  const checks = [
    { name: "unit", argv: ["/bin/sh", "-c", script], timeoutMs: 60_000, maxOutputBytes: 1000, ...limits },
  ];
  return box.ok([
    "repair",
    "start",
    "fix",
    "--job",
    id,
    "--checks",
    box.write("../checks.json", assertValid("repair-checks", checks)),
  ]);
}

test("a repair waits for its job, which is launched once, and then validates the exact patch", (t) => {
  const { box, id, calls } = xcbJob(t, `${FIX}; echo new >new; printf 'th\\351\\n' >latin; ${envelope()}`);
  assert.deepEqual(
    startRepair(box, id, "echo log >log; grep fixed value"),
    startRepair(box, id, "echo log >log; grep fixed value"),
  );
  for (let tick = 0; tick < 2; tick++) assert.equal(box.ok(["repair", "tick", "fix"]).process.process.generation, 1);

  const job = assertValid("job-status", box.ok(["job", "run", id]));
  assert.deepEqual([job.status, job.result.changedFiles], ["completed", 3]);
  assert.deepEqual(box.ok(["job", "run", id]), job);
  assert.equal(calls().length, 1);
  const patch = JSON.parse(readFileSync(join(box.algalHome, `values/${job.result.patchRef.slice(7)}.json`)));
  assert.equal(patch.statusDigest, digestOf(shell(box, "git status --porcelain=v1 -z -uall")));

  const { result } = assertValid("repair", box.ok(["repair", "tick", "fix"]));
  assert.deepEqual([result.action, result.patchRef], ["review", job.result.patchRef]);
  assert.equal(box.ok(["repair", "verify", "fix"]).ok, true);
  shell(box, "git stash -qu; git apply; test -f new; grep -q ^th latin", {
    input: box.run(["repair", "patch", "fix"]).bytes,
  });
});

for (const [reason, agent, check, limits, meanwhile = ""] of [
  ["check-failed:unit", FIX, "sleep 99", { timeoutMs: 50 }],
  ["check-failed:unit", FIX, "yes"],
  ["workspace-changed-before:unit", FIX, "true", {}, "echo more >>value"],
  ["workspace-changed-after:unit", FIX, "echo more >>value"],
  ["empty-patch", "true", "true"],
  ["protected-file-changed:tests/old", "echo x >tests/old", "true"],
  ["coding-job-failed", `${envelope({ terminal: "failed" })}; exit 1`, "true"],
])
  test(`a job that ran \`${agent.slice(0, 20)}\`, checked by \`${check}\`, is rejected as ${reason}`, (t) => {
    const { box, id } = xcbJob(t, `${agent}; ${envelope()}`);
    box.run(["job", "run", id]);
    shell(box, meanwhile);
    startRepair(box, id, check, limits);
    assert.equal(box.run(["repair", "tick", "fix"]).expect(1).json.result.reason, reason);
  });

test("an agent that commits completes, and one that passes a limit fails without holding the workspace", (t) => {
  const committed = xcbJob(t, `${FIX}; git commit -qam agent; ${envelope()}`);
  assert.equal(committed.box.ok(["job", "run", committed.id]).result.changedFiles, 1);

  const { box, id, request } = xcbJob(t, `touch a b; ${envelope()}`, () => ({ limits: { maxChangedFiles: 1 } }));
  assert.equal(box.run(["job", "run", id]).expect(1).json.reason, "settled-patch-rejected:BUDGET_EXHAUSTED");
  shell(box, "rm a b");
  box.ok(["job", "prepare", box.write("../job.json", { ...request, prompt: "Again" })]);
});

test("a killed job keeps its workspace until a person releases it", async (t) => {
  const { box, id, request, calls } = xcbJob(t, 'touch "$HOME/reached"; sleep 99');
  const child = box.start(["job", "run", id]);
  await waitUntil(() => existsSync(join(box.home, "reached")));
  box.fails(["job", "release", id], "CAPABILITY_DENIED");
  child.kill("SIGKILL");
  await child.done;

  assert.equal(box.run(["job", "run", id]).expect(1).json.status, "uncertain");
  assert.equal(calls().length, 1);
  const next = ["job", "prepare", box.write("../next.json", { ...request, prompt: "Again" })];
  assert.match(box.fails(next, "CAPABILITY_DENIED").message, /job release/);
  box.fails(["job", "reconcile", id], "CAPABILITY_DENIED");
  assert.equal(box.ok(["job", "release", id]).status, "failed");
  box.ok(next);
});

test("only a clean checkout at the expected commit, apart from the store, is admitted", (t) => {
  const { box, file } = setUp(t, "");
  assert.match(box.fails(["job", "prepare", file, "--dir", "store"]).message, /one within the other/);
  for (const [script, words] of [
    ["touch stray", /stray is added/],
    ["rm stray; git update-index --assume-unchanged value", /assume-unchanged/],
    ["git update-index --no-assume-unchanged value; git commit -q --allow-empty -m moved", /HEAD is/],
  ]) {
    shell(box, script);
    assert.match(box.fails(["job", "prepare", file], "CAPABILITY_DENIED").message, words);
  }
});

function operationJob(t) {
  const job = setUp(t, `test "$2" != submit || ${FIX}; cat "$HOME/reply"`, (executable) => ({
    operationId: "op-1",
    adapter: { protocol: "algal.coding-operation.v1", authorityId: "ledger-1", executable, argvPrefix: ["-q"] },
  }));
  assertValid("job", job.request);
  const { jobId, intent } = job.box.ok(["job", "prepare-operation", job.file]);
  const reply = (fields) =>
    job.box.write(join(job.box.home, "reply"), {
      contract: "algal.coding-operation.v1",
      ...intent.operation,
      ...fields,
    });
  return { ...job, id: jobId, reply };
}

const ACCEPTED = { state: "accepted", revision: 2, acceptanceRef: digestOf("accepted") };
const result = { text: "Done.", digest: digestOf("Done."), length: 5 };
const TERMINAL = {
  ...ACCEPTED,
  state: "terminal",
  revision: 3,
  outcome: "completed",
  settlement: "all-admitted-work-settled",
  result,
};

test("a lost acknowledgement is reconciled with no second launch", (t) => {
  const { box, id, calls, reply } = operationJob(t);
  box.fails(["job", "reconcile", id], "CAPABILITY_DENIED");
  assert.equal(box.run(["job", "run", id]).expect(1).json.status, "uncertain");
  box.run(["job", "run", id]).expect(1);
  reply(ACCEPTED);
  box.run(["job", "reconcile", id]).expect(1);
  for (const lie of [
    { revision: 1 },
    { acceptanceRef: digestOf("other") },
    { operationId: "op-2" },
    { result: { ...result, length: 4 } },
  ]) {
    reply({ ...TERMINAL, ...lie });
    assert.equal(box.run(["job", "reconcile", id]).expect(1).json.status, "uncertain");
  }
  assertValid("coding-operation", JSON.parse(readFileSync(reply(TERMINAL))));
  const job = assertValid("job-status", box.ok(["job", "reconcile", id]));
  assert.deepEqual([job.status, job.result.session, job.result.changedFiles], ["completed", "op-1", 1]);
  assert.deepEqual(box.ok(["job", "reconcile", id]), job);
  assert.deepEqual(calls(), ["-q submit", ...Array(6).fill("-q observe")]);
});

test("an operation's key belongs to one job for ever", (t) => {
  const { box, id, request, reply } = operationJob(t);
  box.fails(
    ["job", "prepare-operation", box.write("../next.json", { ...request, prompt: "Other" })],
    "DIGEST_MISMATCH",
  );
  reply({ ...TERMINAL, outcome: "cancelled" });
  const job = box.run(["job", "run", id]).expect(1).json;
  assert.deepEqual([job.status, job.reason, job.result.exitCode], ["failed", "external-task-cancelled", 130]);
});
