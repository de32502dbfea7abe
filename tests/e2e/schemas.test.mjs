// The schemas must agree with the conformance vectors about what is well formed.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { root } from "../support/algal.mjs";
import { assertValid, schemaErrors } from "../support/schema.mjs";
import { readVectors } from "../support/vectors.mjs";

const vectors = readVectors("kernel.jsonl");
const admitted = vectors.filter((vector) => vector.first.expect.receipt);

test("every schema compiles, with all its references", () => {
  for (const file of globSync(join(root, "schemas/*.schema.json")))
    assert.doesNotThrow(() => schemaErrors(basename(file, ".schema.json"), {}), file);
});

test("the schemas accept the inputs and the receipt of every vector that runs", () => {
  for (const { manifest, modules, args, first, resume } of admitted) {
    for (const text of [manifest, ...modules]) assertValid("manifest", JSON.parse(text));
    assertValid("args", JSON.parse(args));
    assertValid("responses", JSON.parse(first.responses));
    for (const { signature } of Object.values(JSON.parse(first.tools)))
      assertValid("tools#/$defs/signature", signature);
    for (const receipt of [first.expect.receipt, resume?.expect.receipt].filter(Boolean))
      assertValid("receipt", receipt);
  }
});

test("the manifest schema catches mistakes of shape", () => {
  const output = { kind: "text" };
  const mistakes = [
    { id: "Upper", kind: "store" },
    { id: "a", kind: "unheard-of" },
    { id: "a", kind: "agent", promt: "a misspelt key", output },
    { id: "a", kind: "gate", prompt: "gates choose a label", output },
    { id: "a", kind: "input", outputs: { x: { type: "text", labels: ["only-for-choices"] } } },
    { id: "a", kind: "input", outputs: { x: { type: "text", many: true } } },
    { id: "a", kind: "const", outputs: { x: { type: "text" } } },
    { id: "a", kind: "slot", name: "n", mode: "write", default: 0 },
  ];
  const manifest = (cell) => ({ contract: "algal.organism.v1", key: "organism:a", name: "A", cells: [cell] });
  assertValid("manifest", manifest({ id: "a", kind: "store" }));
  for (const cell of mistakes) assert.ok(schemaErrors("manifest", manifest(cell)), JSON.stringify(cell));
});
