import assert from "node:assert/strict";
import { cpSync, renameSync, statSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../support/algal.mjs";
import { digest, sealed } from "../support/canonical.mjs";
import { writeAsk } from "../support/organisms.mjs";
import { assertValid } from "../support/schema.mjs";

const HOSTILE = `</pre><script>alert(1)</script><img src=x onerror="alert('2')">{}`;

const follow = (report, name) => report.commands[name].slice(1);

function assertSelfContained(page) {
  assert.match(page, /^<!doctype html>/);
  assert.match(page, /default-src 'none'/);
  assert.doesNotMatch(page, /<script|<link|<img src=x|(src|href)="(?!data:)/);
  assert.ok(page.includes("&#60;script&#62;alert(1)"), "the hostile text is not shown");
}

test("a review waits, publishes once when approved, and travels as evidence", (t) => {
  const box = sandbox(t);
  const waiting = assertValid("demo-report", box.ok(["demo", "start", "my review"]));
  assert.deepEqual([waiting.status, waiting.counters], ["waiting", { decisions: 0, proposals: 1, publications: 0 }]);
  assert.equal(statSync(waiting.root).mode & 0o777, 0o700);
  assert.deepEqual(box.ok(follow(waiting, "inspect")), waiting);

  const approved = assertValid("demo-report", box.ok(follow(waiting, "approve")));
  assert.deepEqual([approved.status, approved.counters], ["approved", { decisions: 1, proposals: 1, publications: 1 }]);
  assert.equal(digest(box.readJson(approved.artifacts.publication)), waiting.proposal.digest);
  assert.deepEqual(box.ok(follow(waiting, "approve")), approved);
  box.fails(follow(waiting, "deny"), "CAPABILITY_DENIED");

  assert.deepEqual(box.ok(follow(approved, "export")), box.readJson("my review/evidence.algal.json"));
  assert.equal(box.ok(follow(approved, "verify")).digest, approved.verification.digest);
});

test("a denial publishes nothing, and cannot be reversed", (t) => {
  const box = sandbox(t);
  const waiting = box.ok(["demo", "start", "review"]);
  const denied = box.ok(follow(waiting, "deny"));
  assert.deepEqual([denied.status, denied.counters.publications, denied.artifacts.publication], ["denied", 0, null]);
  box.fails(follow(waiting, "approve"), "CAPABILITY_DENIED");
});

test("of racing decisions one way wins", async (t) => {
  const box = sandbox(t);
  const waiting = box.ok(["demo", "start", "review"]);
  const verbs = ["approve", "deny", "approve", "deny"];
  const results = await Promise.all(verbs.map((verb) => box.runAsync(follow(waiting, verb))));
  const { status } = box.ok(follow(waiting, "inspect"));
  assert.deepEqual(
    results.map((result) => result.status),
    status === "approved" ? [0, 2, 0, 2] : [2, 0, 2, 0],
  );
});

test("a decision must name this proposal and its action, in the folder where it was made", (t) => {
  const box = sandbox(t);
  const waiting = box.ok(["demo", "start", "review"]);
  const approve = follow(waiting, "approve");
  box.fails(approve.with(4, digest("another")), "CAPABILITY_DENIED");
  box.fails(approve.with(6, "publish-everywhere"), "CAPABILITY_DENIED");
  assert.equal(box.ok(follow(waiting, "inspect")).status, "waiting");
  cpSync(box.path("review"), box.path("copy"), { recursive: true });
  box.fails(approve.with(2, "copy"), "DIGEST_MISMATCH");
  renameSync(box.path("review"), box.path("moved"));
  box.fails(approve.with(2, "moved"), "DIGEST_MISMATCH");
});

test("a review that cannot start leaves nothing", (t) => {
  const box = sandbox(t);
  box.fails(["demo", "start", "review", "--evidence", box.write("big.json", ["x".repeat(8192)])], "BUDGET_EXHAUSTED");
  box.fails(["demo", "start", "review", "--dir", "store"], "PARSE_FAILED");
  box.fails(["demo", "start", "a/../review"], "PARSE_FAILED");
  assert.ok(!box.exists("review"));
  box.fails(["demo", "start", "."], "IO_FAILED");
});

test("prove kills a read and a write, and recovers only the read", (t) => {
  const box = sandbox(t);
  const proof = assertValid("demo-proof", box.ok(["demo", "prove", "proof"]));
  assert.deepEqual(box.readJson("proof/proof.json"), proof);
  assert.deepEqual([proof.readCrash.status, proof.writeCrash.status], ["complete", "uncertain"]);
  assert.deepEqual([box.read("proof/read-crash/calls"), box.read("proof/write-crash/calls")], ["xx", "x"]);
  assert.ok(box.ok(["process", "verify-evidence", "proof/portable.algal.json"]).ok);
});

test("a user's text stays text in the pages of a review and of its evidence", (t) => {
  const box = sandbox(t);
  box.ok(["demo", "start", "<script>", "--evidence", box.write("evidence.json", { [HOSTILE]: HOSTILE })]);
  assertSelfContained(box.read("<script>/report.html"));
  assert.deepEqual(
    new Set(
      box
        .read("<script>/report.html")
        .matchAll(/cap:[a-z-]+:sha256:(\w+)/g)
        .map(([, hex]) => hex.length),
    ),
    new Set([8]),
  );
  box.ok(["demo", "export", "<script>"]);
  assertSelfContained(box.run(["report", "<script>/evidence.algal.json"]).expect(0).stdout);
});

test("the page of a run says whether it verifies", (t) => {
  const box = sandbox(t);
  const run = writeAsk(box);
  box.write("responses.json", { say: HOSTILE });
  const receipt = box.ok(run);
  box.write("receipt.json", receipt);
  assert.match(box.run(["report", "receipt.json"]).expect(0).stdout, /Not replayed/);
  assert.deepEqual(box.ok(["report", "receipt.json", "ask.json", "--out", "run.html"]), {
    ok: true,
    report: "run.html",
  });
  assertSelfContained(box.read("run.html"));
  assert.match(box.read("run.html"), /<b>Verified/);

  receipt.cells.say.outputs.out = "something nicer";
  for (const forged of [receipt, sealed(receipt)])
    assert.match(box.run(["report", box.write("forged.json", forged), "ask.json"]).expect(1).stdout, /Not verified/);
});

test("a stored receipt is found by the digest that it shows, too", (t) => {
  const box = sandbox(t);
  const receipt = box.ok([...writeAsk(box), "--write"]);
  for (const name of [receipt.digest, receipt.digest.slice(7, 15)])
    assert.match(box.run(["report", name]).expect(0).stdout, /<b>Verified/);
});
