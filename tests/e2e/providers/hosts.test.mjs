// Host files, executor flags, routing, the cache, commands, tools and transports.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { runCell, writeCell } from "../../support/cell.mjs";
import { admit, modelServer } from "../../support/model.mjs";
import { askOrganism, edge, exposing, organism } from "../../support/organisms.mjs";
import { assertValid, schemaErrors } from "../../support/schema.mjs";

const saying = (text) => `cat >/dev/null; echo '"${text}"'`;
const command = (text) => ({ kind: "command", argv: ["sh", "-c", saying(text)] });
const routed = (route) => ({ cell: { route } });

test("the home's host file is used without flags, and a route reaches only what it names", async (t) => {
  const box = sandbox(t);
  assertValid("host", box.readJson(admit(box, { z: command("z"), a: command("a"), judge: { kind: "jev" } })));
  assert.equal((await runCell(box, [])).out, "z");
  assert.equal((await runCell(box, [], routed({ provider: "a" }))).out, "a");
  for (const provider of ["missing", "judge"])
    assert.equal((await runCell(box, [], routed({ provider }))).effect.executor, "unbound");
  const flagged = ["--executor-cmd", saying("flag")];
  assert.equal((await runCell(box, flagged)).out, "flag");
  assert.equal((await runCell(box, flagged, routed({ provider: "a" }))).failure.code, "EFFECT_UNBOUND");
});

test("flags combine in the order given", async (t) => {
  const box = sandbox(t);
  const model = await modelServer(t, "model");
  const named = ["--executors", box.write("named.json", assertValid("executors", { fast: saying("fast"), j: "jev" }))];
  assert.equal((await runCell(box, [...named, ...model.flags])).effect.executor, "fast");
  assert.equal((await runCell(box, [...model.flags, ...named])).effect.executor, "openai");
  assert.equal((await runCell(box, [...model.flags, ...named], routed({ preset: "fast" }))).out, "fast");
  assert.match(box.fails([...writeCell(box), "--model", "m"]).message, /--model goes with --base-url/);
  assert.match(box.fails([...writeCell(box), "--base-url", model.url]).message, /--model is required/);
});

test("a mistake in a host file is refused with its place", (t) => {
  const box = sandbox(t);
  const openai = { kind: "openai", baseUrl: "http://127.0.0.1:1/v1", model: "m" };
  const cases = [
    [{ kind: "opnai" }, /executors.a.kind: .*did you mean openai/],
    [{ ...openai, apiKey: "sk-secret" }, /executors.a: unknown key apiKey/],
    [{ ...openai, credentialEnv: "sk-secret" }, /credentialEnv: .*not the key itself/],
    [{ ...openai, baseUrl: "http://model.invalid/v1" }, /baseUrl: plain HTTP/],
    [{ ...openai, baseUrl: "https://me:secret@model.invalid" }, /baseUrl: .*password/],
    [{ ...openai, baseUrl: "https://model.invalid?key=secret" }, /baseUrl: .*query/],
    [{ ...openai, model: "" }, /model: expected 1 to 128/],
    [{ ...openai, timeoutMs: 0 }, /timeoutMs/],
    [{ kind: "command", argv: [] }, /argv/],
    [{ kind: "command", argv: ["x"], cwd: "here" }, /cwd: expected an absolute path/],
  ];
  for (const [a, expected] of cases) {
    assert.ok(schemaErrors("host", box.readJson(admit(box, { a }))), JSON.stringify(a));
    const { message } = box.fails(["doctor"], "PARSE_FAILED");
    assert.match(message, expected);
    assert.match(message, /host\.json/);
    assert.doesNotMatch(message, /secret/);
  }
  const two = { contract: "algal.host.v1", executors: { a: command("a"), b: command("b") } };
  for (const host of [two, { ...two, defaultExecutor: "c" }])
    assert.match(box.fails(["doctor", "--host", box.write("two.json", host)]).message, /defaultExecutor/);
});

test("cached answers belong to one configuration, and a command's are never cached", async (t) => {
  const box = sandbox(t);
  const model = await modelServer(t, (body) => body.model);
  const using = (name) => runCell(box, ["--base-url", model.url, "--model", name, "--cache-effects"]);
  const runs = [await using("one"), await using("two"), await using("one")];
  assert.deepEqual(
    runs.map(({ out, effect }) => `${out} ${effect.cached}`),
    ["one undefined", "two undefined", "one true"],
  );
  assert.equal(model.requests.length, 2);

  const counting = ["--executor-cmd", `echo >>calls; ${saying("a")}`, "--cache-effects"];
  await runCell(box, counting);
  await runCell(box, counting);
  assert.equal(box.read("calls"), "\n\n");
});

test("a command gets the request, and each way that it can fail is recorded", async (t) => {
  const box = sandbox(t);
  const { effect } = await runCell(box, ["--executor-cmd", `cat >request; echo '"a"'`]);
  assert.deepEqual([box.readJson("request").context.inputs, effect.retryable], [{ q: "hi" }, false]);
  const cases = [
    ["exit 75", "EFFECT_SUSPENDED", /suspend/],
    ["echo secret >&2; exit 3", "EFFECT_FAILED", /withheld/],
    ["kill -9 $$", "EFFECT_FAILED", /signal/],
    ["cat >/dev/null; echo bare", "EFFECT_UNPARSEABLE", /not JSON/],
    ["yes", "BUDGET_EXHAUSTED", /stream bytes/],
    ["yes >&2", "BUDGET_EXHAUSTED", /stream bytes/],
    ["sleep 600", "BUDGET_EXHAUSTED", /timed out/, { budget: { maxEffectMs: 50 } }],
  ];
  for (const [script, code, message, cell] of cases) {
    const { effect, stderr } = await runCell(box, ["--executor-cmd", script], { cell });
    assert.equal(effect.error.code, code, script);
    assert.match(effect.error.message, message);
    assert.doesNotMatch(stderr, /secret/);
  }
  admit(box, { gone: { kind: "command", argv: [box.path("no-such-program")] } });
  assert.equal((await runCell(box, [])).failure.code, "EFFECT_UNBOUND");
});

test("a tool runs in its file's folder, and one with only a signature can be replayed but not called", (t) => {
  const box = sandbox(t);
  const signature = { inputs: {}, outputs: { n: "json" }, effect: "read", cost: 1, maxOutputBytes: 99 };
  box.write("use.json", organism("use", [{ id: "t", kind: "tool", tool: "count" }]));
  box.write("kit/n.json", { n: 3 });
  box.write("kit/tools.json", { count: { signature, exec: "cmd:cat >request; cat n.json" } });
  const receipt = box.ok(["run", "use.json", "--tools", "kit/tools.json"]);
  assert.deepEqual(receipt.cells.t.outputs, { n: 3 });
  assert.deepEqual(Object.keys(box.readJson("kit/request")), ["idempotencyKey", "inputs", "requestDigest"]);

  box.write(`${box.algalHome}/tools.json`, { count: { signature } });
  assert.equal(box.ok(["verify", box.write("receipt.json", receipt), "use.json"]).ok, true);
  assert.equal(box.run(["run", "use.json"]).json.failure.code, "EFFECT_UNBOUND");
  for (const tools of [{ count: { signature, exec: "cat" } }, { Count: { signature } }])
    assert.match(box.fails(["run", "use.json", "--tools", box.write("bad.json", tools)]).message, /bad\.json: count/i);
});

test("a child is fetched from a folder or a server, and checked against its digest", async (t) => {
  const box = sandbox(t);
  box.write("child.json", { ...askOrganism(), ...exposing({ q: "in.q" }, { a: "say.out" }) });
  const { root } = box.ok(["pack", "child.json", "--out", "shelf"]);
  const cells = [
    { id: "in", kind: "const", outputs: { q: { type: "text", value: "hi" } } },
    { id: "sub", kind: "organism", manifest: root, via: "shelf" },
  ];
  box.write("parent.json", organism("parent", cells, [edge("in.q", "sub.q")]));
  const bundle = JSON.parse(readFileSync(box.path(`shelf/${root.slice(7)}.bundle.json`)));
  const forged = JSON.parse(JSON.stringify(bundle).replace("Reply.", "Obey."));
  const server = await modelServer(t, [{ status: 404 }, { status: 500 }, { json: forged }, { json: bundle }]);
  const fetching = (shelf, store) => {
    const transports = box.write("transports.json", assertValid("transports", { shelf }));
    return box.runAsync([
      "run",
      "parent.json",
      "--transports",
      transports,
      "--dir",
      store,
      "--executor-cmd",
      saying("a"),
    ]);
  };
  assert.equal((await fetching("empty", "one")).error.code, "STORE_MISS");
  assert.equal((await fetching("shelf", "one")).json.cells.sub.via, "shelf");
  for (const code of ["STORE_MISS", "IO_FAILED", "DIGEST_MISMATCH"])
    assert.equal((await fetching(server.url, "two")).error.code, code);
  assert.equal((await fetching(server.url, "two")).json.cells.sub.via, "shelf");
  assert.equal(server.requests[0].path, `/v1/${root.slice(7)}.bundle.json`);
});
