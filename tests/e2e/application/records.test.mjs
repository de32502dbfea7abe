// An application as a program drives it: with commands and records of its own making.
import assert from "node:assert/strict";
import { test } from "node:test";
import { desk, key } from "../../support/applications.mjs";

const POLICY = ".algal/ext/applications/release/policy.json";
const HEAD = ".algal/applications/release/head.json";

const expecting = (head, operation) => ({
  application: "release",
  operation: key(operation),
  expectedHead: head.state,
  expectedMemory: head.memory,
});

test("an operation gives its first state for ever, and serves no other command", (t) => {
  const app = desk(t);
  const first = app.command(app.head(), "first");
  const committed = app.ok("commit", first);
  const latest = app.ok("commit", app.command(committed, "second"));
  assert.deepEqual(app.ok("commit", first), committed);
  assert.match(app.refusal("commit", app.command(latest, "first")), /used for another command/);
  assert.match(app.refusal("commit", app.command(committed, "third")), /expectedHead is not the head/);
  assert.equal(app.head().state, latest.state);
});

test("of racing commits one wins, and racing observations all land", async (t) => {
  const app = desk(t);
  const head = app.head();
  const racers = [0, 1, 2, 3, 4, 5, 6, 7];
  const results = await Promise.all(racers.map((racer) => app.runAsync("commit", app.command(head, racer))));
  const { 0: winners, 2: losers } = Object.groupBy(results, ({ status }) => status);
  assert.deepEqual(
    losers.map(({ error }) => error.code),
    Array(7).fill("RECEIPT_MISMATCH"),
  );
  assert.equal(app.head().state, winners[0].json.state);

  await Promise.all(racers.map((source) => app.runAsync("observe release", app.report({ source }))));
  assert.equal(app.status().claims.length, 8);
});

test("a prepared intent never dispatches, even once another commit has taken its place", (t) => {
  const app = desk(t);
  const head = app.head();
  const intents = [{ kind: "deliver", route: "operator", message: app.put({ text: "hello" }) }];
  const command = app.command(head, "send", { kind: "investigate", intents });
  const oldHead = app.box.read(HEAD);
  app.ok("commit", command);
  app.box.write(HEAD, oldHead);
  assert.deepEqual(app.ok("dispatch release").dispatches, []);
  app.ok("commit", app.command(head, "other"));
  assert.match(app.refusal("commit", command), /not the head/);
  assert.deepEqual(app.ok("dispatch release").dispatches, []);
});

test("intents go in order and once, a denied one does not count, and 128 may wait", (t) => {
  const app = desk(t);
  const message = app.put({ text: "hello" });
  let head = app.head();
  const queue = (name, routes) =>
    app.command(head, name, { intents: routes.map((route) => ({ kind: "deliver", route, message })) });
  head = app.ok("commit", queue("few", ["absent", "operator", "operator"]));
  const statuses = (words) => app.ok(words).dispatches.map(({ status }) => status);
  assert.deepEqual(statuses("dispatch release --max 1"), ["denied", "settled"]);
  assert.deepEqual(statuses("dispatch release"), ["denied", "settled"]);
  assert.deepEqual(statuses("dispatch release"), ["denied"]);
  const many = Array(32).fill("absent");
  for (const name of [1, 2, 3]) head = app.ok("commit", queue(name, many));
  assert.match(app.refusal("commit", queue(4, many)), /at most 128 intents/);
});

test("activation takes an accepted evaluation of this revision at this state, and no new capability", (t) => {
  const app = desk(t);
  const head = app.head();
  const [{ evaluation }] = app.ok("propose release-better.json --dry-run").evaluations;
  const record = app.get(evaluation);
  const revision = record.candidateRevision;
  const activation = (changes) =>
    app.command(head, "activate", { kind: "activate", revision, evidence: [evaluation], ...changes });
  assert.equal(app.ok("evaluate", app.get(record.request)).evaluation, evaluation);
  assert.equal(app.ok("verify-evaluation", { evaluation, expectedState: head.state }).ok, true);
  assert.equal(app.ok("admit-activation", { evaluation, expectedState: head.state, revision }).ok, true);

  const greedy = app.put({ ...app.get(revision), capabilityRequirements: ["mailbox-send"] });
  assert.deepEqual(app.ok("compatible", { previous: head.revision, candidate: greedy }).reasons, [
    "capability-expansion",
  ]);
  for (const kind of ["activate", "migrate"])
    assert.match(app.refusal("commit", activation({ kind, revision: greedy })), /cannot gain a capability/);
  assert.match(app.refusal("commit", activation({ kind: "memory" })), /only activate and migrate/);
  assert.match(app.refusal("commit", activation({ evidence: [] })), /needs an accepted evaluation/);

  const harder = app.get(record.cases);
  harder.cases[3].expect.result = "direct";
  const cases = app.put(harder);
  const request = { ...app.get(record.request), cases };
  const rejected = app.ok("evaluate", request).evaluation;
  const refusalOf = (cited) => app.refusal("commit", activation({ evidence: [cited] }));
  assert.match(refusalOf(rejected), /was rejected/);
  assert.match(refusalOf(app.put({ ...app.get(rejected), verdict: record.verdict })), /not what its evidence gives/);
  assert.match(refusalOf(app.put({ ...record, cases, request: app.put(request) })), /other cases/);

  const moved = app.ok("commit", app.command(head, "between"));
  assert.match(app.refusal("commit", activation({ expectedHead: moved.state })), /stale/);
});

test("observations are published, queried and acted on by digest, under the policy that admitted them", (t) => {
  const app = desk(t);
  const empty = app.head();
  assert.equal(app.ok("schedule", { ...expecting(empty, "ask"), route: "operator" }).requests.length, 1);
  app.ok("observe release", app.report({ claims: [] }));
  const before = app.head();
  const { contract: _, admission: __, claims: ___, ...earlier } = app.get(app.get(before.memory).observations[0]);
  assert.equal(app.ok("scope", app.get(earlier.scope)).scope, earlier.scope);

  const claims = [{ relation: "passes", tuple: ["tests"], polarity: "supported" }];
  const raw = app.put({ ...app.get(earlier.raw), claims });
  assert.match(app.refusal("observe", { ...earlier, raw }), /not bound to the raw value/);
  const forged = app.put({ ...app.get(app.ok("observe", earlier).observation), claims });
  const memory = { ...app.get(empty.memory), observations: [forged] };
  assert.match(app.refusal("snapshot", memory), /claims that its source does not/);

  const observation = { ...earlier, raw, receipt: app.put({ ...app.get(earlier.receipt), raw }) };
  const head = app.ok("publish", { ...expecting(before, "publish"), observation });
  const query = `query ${head.state} ${app.get(head.revision).entrypoints[0].applicability}`;
  const { derivation, status } = app.ok(query);
  assert.equal(status, "supported");
  app.box.write("other.json", { ...app.box.readJson(POLICY), routes: [] });
  assert.match(app.refusal(`--policy other.json ${query}`), /admitted under another policy/);
  app.box.write("other.json", { ...app.box.readJson(POLICY), application: "other" });
  assert.match(app.refusal("commit --policy other.json", app.command(head, "no")), /no policy admits release/);

  const episode = { ...expecting(head, "run"), entrypoint: "rollout", input: app.put({ input: { change: {} } }) };
  assert.match(app.refusal("execute", { ...episode, derivation: raw }), /must cite the derivation/);
  assert.equal(app.ok("execute", { ...episode, derivation }).state, app.head().state);
});

test("a migration commits only with the claims that its program gives", (t) => {
  const app = desk(t);
  app.ok("propose release-better.json");
  app.ok("observe release ci-passed.json");
  const [head, oldHead] = [app.head(), app.box.read(HEAD)];
  const { revision, memory } = app.ok("migrate release-platforms.json add-platform.algal.json");
  app.box.write(HEAD, oldHead);
  const snapshot = app.get(memory);
  const { application, scope, procedure, decoder, raw, receipt } = app.get(snapshot.observations[0]);
  const { from, program, previousRevision, candidateRevision } = app.get(raw);
  const cited = { application, scope, procedure, decoder };
  const input = { ...cited, from, program, previousRevision, candidateRevision, schema: snapshot.schema };
  assert.equal(app.ok("migrate-memory", input).snapshot, memory);

  const migration = (changes) => app.command(head, "move", { kind: "migrate", revision, memory, ...changes });
  const forged = app.put({ ...app.get(raw), claims: [] });
  const observations = [app.ok("observe", { ...cited, raw: forged, receipt }).observation];
  const lie = migration({ memory: app.put({ ...snapshot, observations }), evidence: [forged] });
  assert.match(app.refusal("commit", lie), /does not replay/);
  assert.match(app.refusal("commit", migration()), /must cite a migration/);
  assert.equal(app.ok("commit", migration({ evidence: [raw] })).memory, memory);
});

test("a read finds a state that does not follow from its transition", (t) => {
  const app = desk(t);
  const { state } = app.ok("commit", app.command(app.head(), "one"));
  app.box.write(HEAD, { ...app.box.readJson(HEAD), state: app.put({ ...app.get(state), epoch: 7 }) });
  assert.match(app.refusal("inspect release"), /does not follow/);
  assert.equal(app.ok("inspect absent"), null);
});
