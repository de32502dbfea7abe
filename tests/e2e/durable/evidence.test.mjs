import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { after, test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { canonical, digest, sealed } from "../../support/canonical.mjs";
import { edge, exposing, organism } from "../../support/organisms.mjs";
import { agentCell, create, input, receiving, send, shellTool, tick, toolCell } from "../../support/processes.mjs";
import { seeded } from "../../support/random.mjs";
import { assertValid } from "../../support/schema.mjs";

const box = sandbox();
after(() => box[Symbol.dispose]());

/** Two generations, with a child, a stored value that is read and a reference that finds nothing. */
function exportHistory() {
  const child = organism("child", [agentCell("say")], [], exposing({}, { said: "say.out" }));
  const manifest = box.ok(["digest", box.write("modules/child.algal.json", child)]).digest;
  const cells = [
    input({ box: receiving, found: "ref" }),
    { id: "lost", kind: "const", outputs: { ref: { type: "ref", value: digest("never stored") } } },
    { id: "excuse", kind: "fn", fn: "echo.v1" },
    { id: "fetch", kind: "load" },
    { id: "child", kind: "organism", manifest },
    toolCell("wait", "mailbox.receive.v1"),
  ];
  const edges = [
    edge("in.box", "wait.mailbox"),
    edge("in.found", "fetch.ref"),
    edge("lost.ref", "excuse.value", { on: "fail" }),
  ];
  const mailbox = box.ok(["mailbox", "create", "desk"]);
  const found = box.ok(["store", "put", "-"], { input: '{"figure":42}' }).ref;
  create(box, "p", organism("parent", cells, edges), { in: { box: mailbox.receive, found } }, ["--modules", "modules"]);
  const ready = box.ok(["process", "export", "p"]);
  tick(box, "p", ["--responses", box.write("responses.json", { say: "yo" })]);
  send(box, mailbox, "go");
  tick(box, "p");
  const { stdout } = box.run(["process", "export", "p", "--modules", "modules"]).expect(0);
  rmSync(box.path(".algal"), { recursive: true });
  return { ready, text: stdout, evidence: JSON.parse(stdout) };
}

const { ready, text, evidence } = exportHistory();
const VERIFY = ["process", "verify-evidence", "-"];
const verify = (document) => box.ok(VERIFY, { input: JSON.stringify(document) });

function refusal(change, code) {
  const copy = structuredClone(evidence);
  change(copy);
  return box.fails(VERIFY, code, { input: JSON.stringify(copy) }).message;
}

/** Changes the last receipt or record, and puts every digest right again as a forger would. */
function forge(copy, changeReceipt, changeRecord = () => {}) {
  const record = copy.records[copy.head];
  const receipt = copy.receipts[record.receipt];
  delete copy.records[copy.head];
  delete copy.receipts[record.receipt];
  changeReceipt(receipt);
  record.receipt = digest(sealed(receipt));
  changeRecord(record);
  copy.receipts[record.receipt] = sealed(receipt);
  copy.head = digest(record);
  copy.records[copy.head] = record;
}

test("evidence verifies with no store, and holds just what a replay reads", () => {
  assert.equal(text, canonical(assertValid("evidence", evidence)));
  assert.deepEqual(verify(evidence), {
    ok: true,
    digest: evidence.head,
    status: "complete",
    generations: 2,
    receipts: 2,
    evidenceDigest: digest(evidence),
  });
  assert.deepEqual(Object.values(evidence.program.values), [{ figure: 42 }]);
  assert.deepEqual(evidence.missing, { manifests: [], values: [digest("never stored")] });
  assert.ok(evidence.tools["mailbox.receive.v1"] && evidence.tools["mailbox.send.v1"], "unused tools are listed too");
  assert.deepEqual([verify(ready).status, Object.keys(ready.program.manifests).length], ["ready", 2]);
  assert.equal(box.exists(".algal"), false);
  box.fails([...VERIFY, "--dir", "."], undefined, { input: text });
});

test("changing or removing any record, receipt, manifest or value is refused with a cause", () => {
  const random = seeded(7);
  const maps = [
    (copy) => copy.records,
    (copy) => copy.receipts,
    (copy) => copy.program.manifests,
    (copy) => copy.program.values,
  ];
  const changeLeaf = (parent, key) => {
    const keys = typeof parent[key] === "object" && parent[key] !== null ? Object.keys(parent[key]) : [];
    if (keys.length > 0) changeLeaf(parent[key], random.pick(keys));
    else parent[key] = typeof parent[key] === "number" ? parent[key] + 1 : `${parent[key]}x`;
  };
  for (const mapOf of maps)
    for (const key of Object.keys(mapOf(evidence))) {
      for (let times = 0; times < 4; times++)
        assert.ok(refusal((copy) => changeLeaf(mapOf(copy), key), "DIGEST_MISMATCH").includes(key));
      assert.match(
        refusal((copy) => delete mapOf(copy)[key]),
        /missing/,
      );
    }
});

test("a forgery with every digest put right is refused too", () => {
  const untouched = structuredClone(evidence);
  forge(untouched, () => {});
  verify(untouched);
  const forged = (...changes) => refusal((copy) => forge(copy, ...changes), "VERIFY_FAILED");
  const set = (select, members) => (value) => Object.assign(select(value), members);
  const itself = (value) => value;
  assert.match(forged(set((receipt) => receipt.effects[0], { output: "no" })), /does not keep effect 0/);
  assert.match(forged(set((receipt) => receipt.cells.fetch, { work: 1 })), /does not keep cell fetch/);
  assert.match(forged(set((receipt) => receipt.cells.wait.outputs, { message: "stop" })), /does not replay/);
  assert.match(forged(set(itself, { args: {} })), /other arguments/);
  for (const members of [
    { status: "failed" },
    { generation: 3 },
    { name: "q" },
    { cause: "start" },
    { maxGenerations: 64 },
    { wake: ["x"] },
  ])
    assert.match(forged(itself, set(itself, members)), new RegExp(`"${Object.keys(members)}" does not follow`));
});

test("the rest of the document is checked as well", () => {
  assert.match(
    refusal((copy) => copy.missing.values.pop()),
    /neither in program.values nor declared missing/,
  );
  assert.match(
    refusal((copy) => copy.missing.manifests.push(copy.program.root)),
    /both missing and present/,
  );
  assert.match(
    refusal((copy) => Object.assign(copy, { head: copy.records[copy.head].previous })),
    /no part of its history/,
  );
  assert.match(
    refusal((copy) => Object.assign(copy.tools["mailbox.receive.v1"], { cost: 1 })),
    /does not replay/,
  );
  for (const key of Object.keys(evidence)) refusal((copy) => delete copy[key], "PARSE_FAILED");
  refusal((copy) => Object.assign(copy, { extra: 1 }), "PARSE_FAILED");
  box.fails(VERIFY, "PARSE_FAILED", { input: text.slice(0, -1) });
});

test("a host with more tools than evidence can list exports those that the program names", (t) => {
  const crowded = sandbox(t);
  const entries = Array.from({ length: 64 }, (_, index) => [`tool${index}.v1`, shellTool("read", "true")]);
  const tools = ["--tools", crowded.write("tools.json", Object.fromEntries(entries))];
  create(crowded, "p", organism("one", [toolCell("use", "tool63.v1")]), {}, tools);
  tick(crowded, "p", tools);
  const exported = crowded.ok(["process", "export", "p", ...tools]);
  assert.deepEqual([Object.keys(exported.tools), verify(exported).status], [["tool63.v1"], "complete"]);
});
