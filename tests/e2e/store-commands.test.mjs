// The commands that read and write the store directly.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox } from "../support/algal.mjs";
import { digest } from "../support/canonical.mjs";
import { writeAsk } from "../support/organisms.mjs";

test("a stored value comes back by its digest", (t) => {
  const box = sandbox(t);
  const ref = digest({ a: 1, b: "é" });
  assert.deepEqual(box.ok(["store", "has", ref]), { ref, ok: false });
  box.fails(["store", "get", ref], "STORE_MISS");
  assert.deepEqual(box.ok(["store", "put", box.write("value.json", '{ "b": "é", "a": 1.0 }')]), { ref, bytes: 16 });
  assert.deepEqual(box.ok(["store", "has", ref]), { ref, ok: true });
  assert.equal(box.run(["store", "get", ref]).stdout, '{"a":1,"b":"é"}\n');
});

test("a slot holds the last value that was set", (t) => {
  const box = sandbox(t);
  box.fails(["slot", "get", "mood"], "STORE_MISS");
  assert.deepEqual(box.ok(["slot", "set", "mood", "-"], { input: '"calm"' }), { name: "mood", set: true });
  box.ok(["slot", "set", "mood", "-"], { input: "null" });
  box.ok(["slot", "set", "age", "-"], { input: "3" });
  assert.equal(box.ok(["slot", "get", "mood"]), null);
  assert.deepEqual(box.ok(["slots"]).slots, [
    { name: "age", value: 3 },
    { name: "mood", value: null },
  ]);
});

test("runs, manifests and manifest show what --write kept", (t) => {
  const box = sandbox(t);
  const receipt = box.ok([...writeAsk(box), "--write"]);
  assert.deepEqual(box.ok(["runs"]), {
    dir: ".algal/runs",
    runs: [{ digest: digest(receipt), manifestKey: "organism:ask", outcome: "complete", effects: 1 }],
  });
  assert.deepEqual(box.ok(["manifests"]), {
    dir: ".algal/manifests",
    manifests: [{ digest: receipt.manifestDigest, key: "organism:ask", name: "Ask", cells: 2 }],
  });
  assert.equal(digest(box.ok(["manifest", receipt.manifestDigest])), receipt.manifestDigest);
  box.fails(["manifest", digest("absent")], "STORE_MISS");
});

test("listing a store that does not exist finds nothing and creates nothing", (t) => {
  const box = sandbox(t);
  for (const listing of ["runs", "manifests", "slots"]) assert.deepEqual(box.ok([listing])[listing], []);
  assert.equal(box.exists(".algal"), false);
});

test("--dir picks the store, before or after the command", (t) => {
  const box = sandbox(t);
  box.ok(["--dir", "my störe", "slot", "set", "n", "-"], { input: "1" });
  assert.equal(box.ok(["slot", "get", "n", "--dir=my störe"]), 1);
  assert.equal(box.exists(".algal"), false);
});
