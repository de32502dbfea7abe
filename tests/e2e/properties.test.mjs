import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox } from "../support/algal.mjs";
import { canonical, digest, sealed } from "../support/canonical.mjs";
import { randomOrganism, writeRandomOrganism } from "../support/graphs.mjs";
import { seeded } from "../support/random.mjs";
import { assertValid } from "../support/schema.mjs";

/** Stores `text`, which spells `value`, and expects JavaScript's canonical text and its digest back. */
function assertCanonical(box, text, value) {
  const { ref } = box.ok(["store", "put", "-"], { input: text });
  const printed = box.run(["store", "get", ref]).expect(0).stdout;
  assert.deepEqual(printed.split(","), `${canonical(value)}\n`.split(","));
  assert.equal(ref, digest(value));
}

function assertNumbers(box, numbers) {
  const perValue = 8000;
  for (let start = 0; start < numbers.length; start += perValue) {
    const batch = numbers.slice(start, start + perValue);
    // Eighteen digits name the same double, but are never the answer, so copying the input cannot pass.
    assertCanonical(box, `[${batch.map((number) => number.toExponential(17))}]`, batch);
  }
}

const fromBits = (bits) => new Float64Array(BigUint64Array.of(bits).buffer)[0];
const toBits = (number) => new BigUint64Array(Float64Array.of(number).buffer)[0];
const withNeighbours = (number) => [-1n, 0n, 1n].map((step) => fromBits(toBits(number) + step));

test("every power of two and of ten, and each neighbour, prints as JSON.stringify prints it", (t) => {
  const twos = Array.from({ length: 2098 }, (_, index) => 2 ** (index - 1074));
  const tens = Array.from({ length: 632 }, (_, index) => Number(`1e${index - 323}`));
  assertNumbers(sandbox(t), [...twos, ...tens].flatMap(withNeighbours));
});

test("random doubles print as JSON.stringify prints them", (t) => {
  const random = seeded(1);
  const anyBits = () => fromBits((BigInt(random.uint32()) << 32n) | BigInt(random.uint32()));
  const shortDecimal = () => Number(`${random.int(-999_999, 999_999)}e${random.int(-12, 22)}`);
  const fraction = () => random.float() / (1 + random.float());
  const numbers = [anyBits, shortDecimal, fraction].flatMap((make) => random.array(16_000, make));
  assertNumbers(sandbox(t), numbers.filter(Number.isFinite));
});

const KEYS = ["", "0", "9", "10", "01", "-1", "4294967294", "4294967295", "__proto__", "a", "A", "\uffff", "😀"];
const CODE_POINTS = [
  [0, 0x7f],
  [0x80, 0xd7ff],
  [0xe000, 0xffff],
  [0x10000, 0x10ffff],
];

function randomText(random) {
  return String.fromCodePoint(...random.array(random.int(0, 6), () => random.int(...random.pick(CODE_POINTS))));
}

function randomValue(random, depth) {
  const several = (make) => random.array(random.int(0, 5), make);
  const key = () => (random.chance(0.5) ? random.pick(KEYS) : randomText(random));
  const scalars = [() => random.pick([null, true, false]), () => random.int(-99, 99) / 8, () => randomText(random)];
  const containers = [
    () => several(() => randomValue(random, depth - 1)),
    () => Object.fromEntries(several(() => [key(), randomValue(random, depth - 1)])),
  ];
  return random.pick(depth > 0 && random.chance(0.7) ? containers : scalars)();
}

test("random documents have one canonical text, however they are spaced and escaped", (t) => {
  const box = sandbox(t);
  const random = seeded(2);
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  for (let round = 0; round < 8; round++) {
    const value = random.array(60, () => randomValue(random, 4));
    const spaced = JSON.stringify(value, null, "\t");
    assertCanonical(box, round % 2 ? spaced : spaced.replace(/[\u007f-\uffff]/g, escaped), value);
  }
});

test("any run of a random valid graph verifies", (t) => {
  const box = sandbox(t);
  const random = seeded(3);
  const seen = new Set();
  for (let index = 0; index < 120; index++) {
    const organism = randomOrganism(random);
    const { manifest, load, run } = writeRandomOrganism(box, organism, `graph-${index}`);
    const result = box.run(["run", manifest, ...load, ...run]);
    const receipt = assertValid("receipt", result.json);
    assert.equal(receipt.manifestDigest, digest(organism.manifest));
    assert.equal(receipt.digest, sealed(receipt).digest);
    // A store that never saw the run: the receipt must be enough.
    const report = box.ok(["verify", "-", manifest, ...load, "--dir", "elsewhere"], { input: result.bytes });
    assert.deepEqual(report, { ok: true, digest: receipt.digest, outcome: receipt.outcome, mismatches: [] });
    seen.add(receipt.outcome);
    for (const cell of Object.values(receipt.cells)) seen.add(cell.status);
  }
  assert.deepEqual(seen, new Set(["complete", "failed", "committed", "skipped"]));
});
