// The xcb adapter, against a shell script that prints xcb's envelopes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { admit } from "../../support/model.mjs";
import { waitUntil } from "../../support/wait.mjs";
import { statusInProcess } from "./support.mjs";

function envelope(outcome = {}, rest = {}) {
  const settled = { terminal: "completed", joined: true, effects: "settled", pending_attention: false, failure: null };
  return { version: 1, session: "s_42", state: "idle", text: "Fixed.", ...rest, outcome: { ...settled, ...outcome } };
}

function setUp(t, report, script = "cat report; exit 1") {
  const box = sandbox(t);
  box.write("report", typeof report === "string" ? report : JSON.stringify(report, null, 2));
  const executable = box.write("bin/xcb", `#!/bin/sh\necho "$@" >args; cat >prompt\n${script}\n`, { mode: 0o755 });
  const env = { PATH: `${box.path("bin")}:${box.env.PATH}` };
  const flags = ["--agent", "xcb"];
  return { box, executable, env, flags, start: () => box.start(["agent", "-p", "Fix it", ...flags], { env }) };
}

test("a task goes to the chosen account and model, and added fields are ignored", (t) => {
  const { box, executable } = setUp(t, envelope({ later: 1 }, { textTruncated: true, diagnostic: "d" }), "cat report");
  admit(box, { xcb: { kind: "xcb", executable, cwd: box.dir, account: "work", model: "claude/sonnet/low" } });
  assert.equal(box.ok(["agent", "-p", "Fix it"]).outputs.answer, "Fixed.");
  assert.equal(box.read("args"), `--json --cwd ${box.dir} run --account work --model claude/sonnet/low\n`);
  assert.match(box.read("prompt"), /Fix it/);
});

const failed = (failure, effects) => envelope({ terminal: "failed", failure, effects }, { state: "failed" });
const refusal = (code) => ({ ok: false, error: { code, message: "it is so", next: "xcb accounts" } });
const cases = {
  "a spent quota": [failed("account_quota", "settled"), "EFFECT_FAILED", /account_quota$/, "failed"],
  "no reply": [envelope({ failure: "no_reply", effects: "none" }), "EFFECT_FAILED", /no_reply$/, "failed"],
  "a wait for approval": [
    envelope({ pending_attention: true }, { state: "needs_approval" }),
    "EFFECT_FAILED",
    /needs_approval$/,
    "failed",
  ],
  "no sign-in": [
    failed("authentication", "none"),
    "EFFECT_UNBOUND",
    /could not start the task: authentication/,
    "failed",
  ],
  "a provider that did not start": [refusal("provider-not-started"), "EFFECT_UNBOUND", /it is so/, "failed"],
  "an unproven cleanup": [refusal("cleanup-unproven"), "EFFECT_FAILED", /unknown$/, "uncertain"],
  "an unjoined provider": [envelope({ joined: false }), "EFFECT_FAILED", /unknown$/, "uncertain"],
  "uncertain effects": [envelope({ effects: "uncertain" }), "EFFECT_FAILED", /unknown$/, "uncertain"],
  "a later version": [envelope({}, { version: 2 }), "EFFECT_FAILED", /no report/, "uncertain"],
  "no JSON": ["panic", "EFFECT_FAILED", /exited with status 1 and gave no report/, "uncertain"],
};
for (const [name, [report, code, message, status]] of Object.entries(cases))
  test(`${name} leaves a process ${status}`, async (t) => {
    const setup = setUp(t, report);
    const { error } = (await setup.start().done).expect(1).json;
    assert.equal(error.code, code);
    assert.match(error.message, message);
    assert.equal(await statusInProcess(setup), status);
  });

test("SIGTERM comes first, so that xcb can report that it has settled", async (t) => {
  const report = envelope({ terminal: "cancelled" }, { state: "cancelled" });
  const setup = setUp(t, report, "trap 'cat report; exit 1' TERM; : >ready; while :; do sleep 1 & wait; done");
  const interrupt = (tick) => waitUntil(() => setup.box.exists("ready")).then(() => tick.kill("SIGINT"));
  assert.equal(await statusInProcess(setup, interrupt), "failed");
});
