import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../support/algal.mjs";
import { askOrganism, edge, exposing, organism } from "../support/organisms.mjs";
import { assertValid } from "../support/schema.mjs";

/** A parent with a child and a stored constant. Returns its bundle. */
function packGreeter(box, ...flags) {
  const child = { ...askOrganism(), ...exposing({ q: "in.q" }, { reply: "say.out" }) };
  const manifest = box.ok(["digest", box.write("modules/ask.algal.json", child)]).digest;
  const { ref } = box.ok(["store", "put", "-"], { input: '{"motto":"grow"}' });
  const cells = [
    { id: "src", kind: "input", outputs: { topic: "text", tone: { type: "choice", labels: ["dry"], optional: true } } },
    { id: "ask", kind: "organism", manifest },
    { id: "pin", kind: "const", outputs: { ref: { type: "ref", value: ref } } },
    { id: "get", kind: "load" },
  ];
  const edges = [edge("src.topic", "ask.q"), edge("pin.ref", "get.ref")];
  const ports = exposing({ topic: "src.topic", tone: "src.tone" }, { reply: "ask.reply", extra: "get.data" });
  box.write("greeter.json", organism("greeter", cells, edges, { note: "Greets.", ...ports }));
  box.write("responses.json", { say: "yo" });
  const bundle = box.ok(["pack", "greeter.json", "--modules", "modules", ...flags]);
  box.write("bundle.json", bundle);
  return assertValid("bundle", bundle);
}

const call = ["call", "bundle.json", "--args", "-", "--responses", "responses.json", "--dir", "far"];

test("a bundle carries children and values to a store that has neither", (t) => {
  const box = sandbox(t);
  const bundle = packGreeter(box);
  assert.deepEqual(box.ok(["unpack", "bundle.json", "--dir", "far"]), { ok: true, root: bundle.root });
  assert.equal(box.ok(["manifests", "--dir", "far"]).manifests.length, 2);
  assert.deepEqual(box.ok(["store", "get", Object.keys(bundle.values)[0], "--dir", "far"]), { motto: "grow" });
});

test("call takes what tool-def advertises, and its receipt verifies", (t) => {
  const box = sandbox(t);
  const bundle = packGreeter(box);
  const parameters = {
    type: "object",
    additionalProperties: false,
    properties: { tone: { type: "string", enum: ["dry"] }, topic: { type: "string" } },
    required: ["topic"],
  };
  const define = ["tool-def", "greeter.json", "--modules", "modules"];
  const tool = { name: "greeter", description: "Greets." };
  assert.deepEqual(box.ok(define), { type: "function", function: { ...tool, parameters } });
  assert.deepEqual(box.ok([...define, "--format", "anthropic"]), { ...tool, input_schema: parameters });

  const flat = box.ok(call, { input: '{"topic":"tides"}' });
  assert.deepEqual(flat.outputs, { reply: "yo", extra: { motto: "grow" } });
  assert.equal(flat.manifestDigest, bundle.root);
  assert.ok(box.ok(["verify", flat.receiptDigest, "--dir", "far"]).ok);
  assert.deepEqual(box.ok(call, { input: '{"src":{"topic":"tides"}}' }), flat);
});

test("without an interface, the input cells' ports are the tool's inputs", (t) => {
  const box = sandbox(t);
  box.write("ask.json", askOrganism());
  box.write("responses.json", {});
  box.write("bundle.json", box.ok(["pack", "ask.json"]));
  assert.deepEqual(box.ok(["tool-def", "ask.json"]).function.parameters.required, ["q"]);
  const failed = box.run(call, { input: '{"q":"hi"}' }).expect(1).json;
  assert.deepEqual(failed.error, { code: "EFFECT_UNBOUND", message: "no scripted response for cell say" });
  box.write("responses.json", { say: "yo" });
  assert.deepEqual(box.ok(call, { input: '{"q":"hi"}' }).outputs, { "say.out": "yo" });
});

test("inputs that were not advertised are refused before anything is installed", (t) => {
  const box = sandbox(t);
  packGreeter(box);
  assert.match(box.fails(call, "PARSE_FAILED", { input: '{"topik":"x"}' }).message, /did you mean topic/);
  assert.match(box.fails(call, "INPUT_MISSING", { input: "{}" }).message, /"topic" is required/);
  assert.match(box.fails(call, "TYPE_MISMATCH", { input: '{"topic":"x","tone":"wet"}' }).message, /port tone/);
  assert.ok(!box.exists("far"));
});

test("a rejected bundle installs nothing", (t) => {
  const box = sandbox(t);
  const bundle = packGreeter(box);
  const [ref] = Object.keys(bundle.values);
  const { [bundle.root]: root, ...children } = bundle.manifests;
  const damaged = [
    ["DIGEST_MISMATCH", { values: { [ref]: { motto: "shrink" } } }],
    ["DIGEST_MISMATCH", { manifests: { ...children, [bundle.root]: { ...root, name: "Other" } } }],
    ["PARSE_FAILED", { manifests: children }],
    ["PARSE_FAILED", { values: { "../escape": 1 } }],
    ["PARSE_FAILED", { contract: "algal.bundle.v2" }],
  ];
  for (const [code, change] of damaged) {
    box.write("bundle.json", { ...bundle, ...change });
    box.fails(["unpack", "bundle.json", "--dir", "far"], code);
    assert.ok(!box.exists("far"));
  }
});

test("pack --out names the file for its root, and never replaces another", (t) => {
  const box = sandbox(t);
  const name = `${packGreeter(box, "--out", "out/new").root.slice(7)}.bundle.json`;
  packGreeter(box, "--out", "out/new");
  assert.deepEqual(readdirSync(box.path("out/new")), [name]);
  box.write(`out/new/${name}`, { mine: true });
  box.fails(["pack", "greeter.json", "--modules", "modules", "--out", "out/new"], "DIGEST_MISMATCH");
  assert.deepEqual(box.readJson(`out/new/${name}`), { mine: true });
});
