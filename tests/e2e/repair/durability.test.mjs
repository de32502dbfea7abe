import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { sandbox } from "../../support/algal.mjs";
import { repository, scriptAgent, shell } from "../../support/repository.mjs";
import { assertValid } from "../../support/schema.mjs";
import { standIn } from "../../support/stand-in.mjs";
import { waitUntil } from "../../support/wait.mjs";

/** A script that hangs the first time that it is reached. */
const HANG_ONCE = 'test -e "$HOME/reached" || { touch "$HOME/reached"; sleep 99; }';
const COUNT = 'echo >>"$HOME/launches"';

function setUp(t, check, agent, extra = ["fix"]) {
  const box = sandbox(t);
  repository(box, { value: "broken\n" });
  const args = ["repair", "run", ...extra, "--check", check, ...scriptAgent(`${COUNT}; ${agent}`)];
  const file = join(box.home, "launches");
  const launches = () => (existsSync(file) ? readFileSync(file).length : 0);
  const interrupt = async (signal = "SIGKILL", meanwhile = () => {}) => {
    const child = box.start(args);
    await waitUntil(() => existsSync(join(box.home, "reached")));
    meanwhile();
    child.kill(signal);
    await child.done;
  };
  return { box, args, launches, interrupt };
}

for (const signal of ["SIGKILL", "SIGINT"]) {
  test(`after ${signal} in validation the checks run again and the attempt does not`, async (t) => {
    const { box, args, launches, interrupt } = setUp(
      t,
      `grep -q fixed value && { ${HANG_ONCE}; }`,
      "echo fixed >value",
      [],
    );
    await interrupt(signal);
    assert.equal(box.ok(args).result.action, "review");
    assert.equal(launches(), 1);
  });

  test(`after ${signal} in an attempt it is unknown, until a person validates what it left`, async (t) => {
    const { box, args, launches, interrupt } = setUp(t, "grep -q fixed value", `echo fixed >value; ${HANG_ONCE}`);
    await interrupt(signal, () => assert.match(box.fails(args).message, /running now/));
    const output = assertValid("repair", box.run(args).expect(1).json);
    assert.equal(output.result, null);
    assert.match(output.unknown.advice, /repair resolve fix/);
    assert.equal(box.ok(["repair", "list"]).repairs[0].status, "unknown");
    assert.equal(box.ok(["repair", "resolve", "fix", "--validate"]).result.action, "review");
    assert.equal(launches(), 1);
    assert.equal(box.ok(["repair", "verify", "fix"]).action, "review");
  });
}

test("discarded work leaves no trace, and the pinned source outlives a rewrite and a gc", async (t) => {
  const agent = `test -e "$HOME/reached" || echo junk >junk; ${HANG_ONCE}; echo fixed >value`;
  const { box, args, launches, interrupt } = setUp(t, "grep -q fixed value", agent);
  await interrupt();
  shell(
    box,
    "echo other >value; git commit -qa --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now",
  );
  assert.equal(box.run(["repair", "resolve", "fix", "--discard"]).expect(1).json.result, null);
  assert.equal(launches(), 1);
  const { result } = box.ok(args);
  assert.deepEqual(
    result.attempts.map(({ ending }) => ending),
    ["discarded", "finished"],
  );
  assert.equal(result.changedFiles, 1);
  assert.match(box.run(["repair", "patch", "fix"]).stdout, /^-broken\n\+fixed$/m);
});

test("an agent that cannot start spends no attempt, and one that dies is unknown", (t) => {
  const box = sandbox(t);
  repository(box, { value: "broken\n" });
  const args = ["repair", "run", "fix", "--check", "grep -q fixed value", "--attempts", "1"];
  box.fails([...args, "--agent-cmd", "exec no-such-agent"], "EFFECT_UNBOUND");
  const agent = standIn(box, { turns: [[{ write: "value", text: "fixed\n" }, { exit: 1 }]] });
  assert.equal(box.run([...args, ...agent.flags]).expect(1).json.result, null);
  assert.equal(box.ok(["repair", "resolve", "fix", "--validate"]).result.action, "review");
});

test("an attempt that runs out of time is ended, and what it left is checked", (t) => {
  const { box, args } = setUp(t, "grep -q fixed value", "echo fixed >value; sleep 99");
  assert.equal(box.ok([...args, "--timeout", "1"]).result.attempts[0].ending, "timed-out");
});

test("killed at any moment, the same command ends the repair with at most one launch", async (t) => {
  const { box, args, launches } = setUp(t, "grep -q fixed value", "echo fixed >value");
  const started = performance.now();
  box.ok(args);
  const whole = performance.now() - started;
  for (let step = 1; step <= 12; step++) {
    const before = launches();
    const again = args.with(2, `fix-${step}`);
    const child = box.start(again);
    await sleep((whole * step) / 12);
    child.kill("SIGKILL");
    await child.done;
    const output = box.run(again).json;
    if (output.unknown) box.run(["repair", "resolve", `fix-${step}`, "--validate"]);
    else assert.equal(output.result.action, "review");
    assert.ok(launches() - before <= 1);
  }
});

test("fifty repairs of one repository run at once", async (t) => {
  const { box, args } = setUp(t, "grep -q fixed value", 'echo "fixed in $PWD" >value');
  const results = await Promise.all(
    Array.from({ length: 50 }, (_, index) => box.runAsync(args.with(2, `fix-${index}`))),
  );
  assert.equal(new Set(results.map((result) => result.expect(0).json.result.patchRef)).size, 50);
});
