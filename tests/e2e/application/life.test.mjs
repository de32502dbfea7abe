// An application as a person uses it: from definition files, with no digest typed.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { desk } from "../../support/applications.mjs";
import { assertValid } from "../../support/schema.mjs";

const change = { change: { lines: 12, migration: true } };
const SIGN = 'program sign() -> text { budget { max_agent_calls: 1 } return ask "Ship?" using "it" }';
const MIGRATE = "migrate release-platforms.json add-platform.algal.json";

function roll(app) {
  app.ok("start release rollout --args", change);
  assert.equal(app.ok("dispatch release").dispatches[0].status, "settled");
  return app.status().history[0].intents[0];
}

function storeFiles({ box }) {
  const entries = globSync(".algal/**/*", { cwd: box.dir, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, "utf8")]));
}

test("the example is created, observed, run, improved and migrated", (t) => {
  const app = desk(t);
  assert.equal(app.applies(), "unknown");
  assert.match(app.refusal("start release rollout --args", change), /does not apply: its query is unknown/);

  app.ok("investigate release operator");
  app.ok("dispatch release");
  const [{ receive }] = app.box.ok(["mailbox", "list"]).mailboxes;
  assert.equal(app.box.ok(["mailbox", "receive", receive]).message.entrypoint, "rollout");

  app.ok("observe release ci-passed.json");
  assert.deepEqual(roll(app).outputs, { result: "direct" });

  assert.equal(app.ok("propose release-better.json --dry-run").outcome, "accepted");
  assert.equal(app.head().epoch, 0);
  const { outcome, evaluations } = app.ok("propose release-better.json");
  assert.deepEqual([outcome, evaluations[0].before.passed, evaluations[0].after.passed], ["activated", 1, 2]);
  const episode = roll(app);
  assert.deepEqual(episode.outputs, { result: "canary" });
  assert.equal(app.box.ok(["process", "verify", episode.process]).ok, true);

  assert.equal(app.ok(MIGRATE).carried, 1);
  assert.equal(app.ok(MIGRATE).outcome, "unchanged");
  const { claims, epoch, entrypoints } = app.status();
  assert.deepEqual([claims.map(({ tuple }) => tuple), epoch], [[["tests", "linux"]], 2]);
  assert.equal(entrypoints[0].status, "supported");

  assert.equal(app.box.ok(["store", "check"]).ok, true);
  assertValid("application", app.box.readJson("release-better.json"));
  assertValid("application-report", app.report());
  assertValid("application-host", app.box.readJson(".algal/ext/applications/release/policy.json"));
  const { state, revision, memory } = app.head();
  for (const digest of [state, revision, memory, evaluations[0].evaluation])
    assertValid("application-records", app.get(digest));
});

test("a query's status follows its observations", (t) => {
  const app = desk(t);
  const failing = app.report({ claims: [{ relation: "passes", tuple: ["tests"], polarity: "opposed" }] });
  const steps = [
    ["observe release", app.report(), "supported"],
    ["observe release", failing, "conflicted"],
    ["observe release --replace", failing, "opposed"],
    ["observe release --replace", app.report(), "supported"],
    ["observe release", app.report({ versions: { commit: "next" }, claims: [] }), "stale"],
    ["observe release", app.report({ versions: { commit: "next" } }), "supported"],
    ["changed release", undefined, "stale"],
    ["observe release", app.report({ versions: { commit: "next" } }), "supported"],
  ];
  for (const [words, input, expected] of steps) {
    app.ok(words, input);
    assert.equal(app.applies(), expected, words);
  }
});

test("a query with too many rows is exhausted, and single-value makes two rows a conflict", (t) => {
  const app = desk(t, { create: false });
  const definition = app.box.readJson("release.json");
  definition.queries.green.conflict = "single-value";
  definition.queries.green.query.terms[0] = { var: "check" };
  app.box.write("release.json", definition);
  app.ok("create release.json");
  for (const [length, expected] of [
    [1, "supported"],
    [2, "conflicted"],
    [17, "exhausted"],
  ]) {
    const claims = Array.from({ length }, (_, index) => ({ relation: "passes", tuple: [index] }));
    app.ok("observe release --replace", app.report({ claims }));
    assert.equal(app.applies(), expected);
  }
});

test("a migration does not bring a stale claim back", (t) => {
  const app = desk(t);
  app.ok("propose release-better.json");
  app.ok("observe release ci-passed.json");
  app.ok("changed release");
  const { carried, left } = app.ok(MIGRATE);
  assert.deepEqual([carried, left, app.applies()], [0, 1, "unknown"]);
});

test("a full memory is refused, and compacting makes room", (t) => {
  const app = desk(t);
  const observe = (commit) => app.run("observe release", app.report({ versions: { commit: String(commit) } }));
  for (let commit = 0; commit < 128; commit++) observe(commit).expect(0);
  assert.match(observe(128).expect(2).error.message, /at most 128 observations/);
  const { carried, left } = app.ok("compact release");
  assert.deepEqual([carried, left, app.applies()], [1, 127, "supported"]);
  assert.equal(app.ok("compact release").outcome, "unchanged");
  observe(128).expect(0);
});

test("a candidate that is no better, or fails the holdout, is rejected", (t) => {
  const app = desk(t);
  const reasonsFor = (edit) => {
    const definition = app.box.readJson("release-better.json");
    edit(definition, definition.entrypoints.rollout.cases);
    app.box.write("edited.json", definition);
    return app.run("propose edited.json").expect(1).json.evaluations[0].verdict.reasons;
  };
  const expectDirect = (index) => (_, cases) => Object.assign(cases[index].expect, { result: "direct" });
  assert.deepEqual(reasonsFor(expectDirect(3)), ["holdout-failed"]);
  assert.deepEqual(reasonsFor(expectDirect(2)), ["selected-candidate-mismatch"]);
  assert.deepEqual(
    reasonsFor((_, cases) => Object.assign(cases[2], { split: "train" })),
    ["no-improvement"],
  );
  assert.deepEqual(
    reasonsFor((all) => Object.assign(all, { title: "Other" })),
    ["incompatible", "changed-views"],
  );
  assert.equal(app.head().sequence, 0);
});

test("an episode is denied once its memory has moved on", (t) => {
  const app = desk(t);
  app.ok("observe release ci-passed.json");
  const { state } = app.ok("start release rollout --args", change);
  assert.equal(app.ok("start release rollout --args", change).state, state);
  app.ok("observe release", app.report({ versions: { commit: "next" } }));
  const [denial] = app.ok("dispatch release").dispatches;
  assert.deepEqual([denial.status, app.ok("pending release").pending.length], ["denied", 1]);
  assert.equal(app.box.exists(".algal/processes"), false);
});

test("a waiting episode blocks a new revision until it is reconciled", (t) => {
  const app = desk(t, { create: false });
  app.box.write("sign.algal", SIGN);
  for (const name of ["release.json", "release-better.json"]) {
    const definition = app.box.readJson(name);
    definition.entrypoints.sign = { program: "sign.algal", when: "green" };
    app.box.write(name, definition);
  }
  app.ok("create release.json");
  app.ok("observe release ci-passed.json");
  app.ok("start release sign");
  const [blocked] = app.ok("dispatch release").dispatches;
  assert.equal(blocked.status, "blocked");
  assert.deepEqual(app.ok("dispatch release").dispatches, [blocked]);
  assert.match(app.refusal("propose release-better.json"), /reconcile it first/);

  app.box.ok(["process", "answer", blocked.plan.binding.process, "approve"]);
  app.ok("changed release");
  assert.equal(app.ok(`reconcile release ${blocked.intent}`).status, "settled");
  assert.equal(app.ok("propose release-better.json").outcome, "activated");
});

test("an episode that waits with no generation left settles", (t) => {
  const app = desk(t, { create: false });
  app.box.write("sign.algal", SIGN);
  const entrypoints = { sign: { program: "sign.algal", when: "green", maxGenerations: 2 } };
  app.ok("create", { ...app.box.readJson("release.json"), entrypoints });
  app.ok("observe release ci-passed.json");
  app.ok("start release sign");
  const [{ intent, status }] = app.ok("dispatch release").dispatches;
  assert.deepEqual([status, app.ok(`reconcile release ${intent}`).status], ["blocked", "settled"]);
  assert.equal(app.status().history[0].intents[0].outcome, "suspended");
});

test("a program gets a handle only if it declares it, and a tool that writes only with external-write", (t) => {
  const app = desk(t, { create: false });
  app.box.write(
    "tell.algal",
    'program tell(box: outbox) -> text { budget { max_agent_calls: 0 } return send to box using "hi" }',
  );
  const { send } = app.box.ok(["mailbox", "create", "news"]);
  const definition = (name, access, capabilities) => ({
    ...app.box.readJson("release.json"),
    name,
    access,
    entrypoints: { tell: { program: "tell.algal", when: "green", capabilities } },
  });
  assert.match(app.refusal("create", definition("sly", "observe", [])), /does not declare/);
  for (const [access, expected] of Object.entries({ observe: "denied", "external-write": "settled" })) {
    app.ok("create", definition(access, access, ["mailbox-send"]));
    app.ok(`observe ${access} ci-passed.json`);
    app.ok(`start ${access} tell --args`, { box: send });
    assert.equal(app.ok(`dispatch ${access}`).dispatches[0].status, expected);
  }
});

test("bad input changes nothing and names its cause", (t) => {
  const app = desk(t);
  app.ok("observe release ci-passed.json");
  const before = storeFiles(app);
  const good = app.box.readJson("release.json");
  const withRollout = (changes) => ({ ...good, entrypoints: { rollout: { ...good.entrypoints.rollout, ...changes } } });
  const withQuery = (query) => ({ ...good, queries: { green: { procedures: ["ci"], query } } });
  const cases = [
    ["create", { ...good, relatons: {} }, /did you mean relations/],
    ["create", { ...good, name: "../up" }, /name: expected a name/],
    ["create", { ...good, title: "Again" }, /exists already/],
    ["create", [], /expected object/],
    ["create", withRollout({ when: "gren" }), /entrypoints.rollout.*no query gren/],
    ["create", withRollout({ program: "absent.algal" }), /absent.algal/],
    ["create", withQuery({ relation: "pases", terms: [1, 2] }), /queries.green.*no relation pases/],
    ["create", withQuery({ relation: "passes", terms: ["tests"] }), /takes 2 terms/],
    ["create", withQuery({ relation: "passes", terms: ["tests", "supported"] }), /last term of passes is its polarity/],
    ["propose", withRollout({ program: "rollout-better.algal" }), /needs cases/],
    ["propose", withRollout({ capabilities: ["mailbox-send"] }), /cannot gain a capability/],
    ["propose", { ...good, access: "external-write" }, /access and routes are fixed/],
    ["propose", { ...good, relations: { passes: 1, other: 1 } }, /changes with migrate/],
    [MIGRATE, undefined, /cannot change the program of rollout/],
    ["observe release", app.report({ procedure: "cd" }), /no procedure cd/],
    ["observe release", app.report({ versions: {} }), /version of commit/],
    ["observe release", app.report({ claims: [{ relation: "passes", tuple: [] }] }), /passes takes 1 values/],
    ["observe release", app.report({ claims: [{ relation: "passes", tuple: [{}] }] }), /claims\[0\].tuple\[0\]/],
    ["observe absent", app.report(), /no application absent/],
    ["start release rollout", undefined, /input change is missing/],
    ["start release absent", undefined, /no entrypoint absent/],
    ["investigate release absent", undefined, /no route absent/],
  ];
  for (const [words, input, cause] of cases) assert.match(app.refusal(words, input), cause);
  assert.deepEqual(storeFiles(app), before);
});
