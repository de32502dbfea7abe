// `store copy`, `store check` and `store gc`.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { globSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { canonical, digest } from "../../support/canonical.mjs";
import { openEditor } from "../../support/editor.mjs";
import { modelServer } from "../../support/model.mjs";
import { edge, exposing, organism } from "../../support/organisms.mjs";
import { onBothStores, postgresForFile, sql, useStore } from "../../support/postgres.mjs";
import {
  create,
  createWaiter,
  hex,
  input,
  inspect,
  receiptOf,
  send,
  shellTool,
  tick,
  toolCell,
  waiter,
} from "../../support/processes.mjs";
import { waitUntil } from "../../support/wait.mjs";
import { echo } from "../editor/organisms.mjs";

const server = await postgresForFile();
const storeTest = onBothStores(server);
const TOOLS = ["--tools", "tools.json"];
const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const logLine = (entry) => `${sha256(canonical(entry)).slice(0, 16)} ${canonical(entry)}\n`;

function filesIn(folder) {
  const files = globSync("**/*", { cwd: folder, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => `${parentPath}/${name}`);
  return Object.fromEntries(paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, "latin1")]));
}

/** All the text in the sandbox's store. */
function contents(box) {
  if (!box.url) return Object.values(filesIn(box.path(".algal"))).join("\n");
  return sql(
    box.url,
    "SELECT encode(bytes, 'escape') FROM algal.entries UNION ALL SELECT encode(bytes, 'escape') FROM algal.lines",
  );
}

/** Puts files, named as in a folder, into the sandbox's store. */
function plant(box, files) {
  const folder = `planted-${sha256(Object.keys(files).join())}`;
  for (const [name, content] of Object.entries(files)) box.write(`${folder}/${name}`, content);
  box.ok(["store", "copy", "--dir", folder, "--to", box.url ?? ".algal"]);
}

function damage(box, shelf, name, text) {
  const row = `WHERE shelf = '${shelf}' AND name = '${name}'`;
  if (box.url)
    sql(box.url, text ? `UPDATE algal.entries SET bytes = '${text}' ${row}` : `DELETE FROM algal.entries ${row}`);
  else if (text) box.write(`.algal/${shelf}/${name}.json`, text);
  else rmSync(box.path(`.algal/${shelf}/${name}.json`));
}

/** Collects until nothing is too new, which takes a second try if it was written within a tick of the clock. */
const collect = (box, flags = []) => waitUntil(() => box.ok(["store", "gc", ...flags]).deferred === 0);

async function hangInWrite(box, name) {
  box.write("tools.json", { "act.v1": shellTool("write", "touch begun; sleep 600") });
  create(box, name, organism("act", [toolCell("act", "act.v1")]), {}, TOOLS);
  const holder = box.start(["process", "tick", name, ...TOOLS]);
  await waitUntil(() => box.exists("begun"));
  return () => holder.kill("SIGKILL") && holder.done;
}

test("a store goes to PostgreSQL and back byte for byte, without the files beside it, and its work goes on", async (t) => {
  const box = sandbox(t);
  const mailbox = createWaiter(box, "p", waiter(["a", "b", "c"]));
  tick(box, "p");
  for (const value of ["one", "two"]) send(box, mailbox, value);
  box.ok(["mailbox", "post", mailbox.send, "-", "--at", "1"], { input: "3" });
  const binary = Buffer.from([0, 255, 10, 92]);
  box.write(`.algal/ext/blobs/${sha256(binary)}.blob`, binary);
  box.write(".algal/coding-jobs/one/intent.json", {});
  const url = server.newDatabase();
  const kill = await hangInWrite(box, "killed");
  assert.match(box.fails(["store", "copy", "--to", url], "RECOVERY_BLOCKED").message, /in use/);
  await kill();
  const original = filesIn(box.path(".algal"));
  for (const name of ["host.json", "credentials/key.json", "checkouts/a/values/b.json"])
    box.write(`.algal/${name}`, '"private"');

  const { copied, present } = box.ok(["store", "copy", "--to", url]);
  assert.equal(present, 0);
  assert.equal(box.ok(["store", "copy", "--to", url]).present, copied);
  box.ok(["store", "copy", "--dir", url, "--to", "back"]);
  assert.deepEqual(filesIn(box.path("back")), original);

  useStore(box, url);
  assert.match(box.run(["process", "work", "--until-idle", ...TOOLS]).stderr, /process settle killed/);
  const { a, b, c } = receiptOf(box, "p").cells;
  assert.deepEqual([a.outputs.message, b.outputs.message, c.outputs.message.payload], ["one", "two", 3]);
  assert.match(box.fails(["store", "copy", "--to", "back"], "DIGEST_MISMATCH").message, /replaces nothing/);
  assert.deepEqual(filesIn(box.path("back")), original);
});

test("a copy of nothing, or of damage, is refused before anything is made", (t) => {
  const box = sandbox(t);
  box.fails(["store", "copy", "--to", "copy"], "STORE_MISS");
  box.fails(["store", "check"], "STORE_MISS");
  assert.equal(box.ok(["store", "gc"]).removed, 0);
  assert.equal(box.exists(".algal"), false);
  damage(box, "values", hex(box.ok(["store", "put", "-"], { input: "1" }).ref), "2");
  box.fails(["store", "copy", "--to", "copy"], "DIGEST_MISMATCH");
  assert.equal(box.exists("copy"), false);
});

storeTest("check names what is damaged or missing, and gc then removes nothing", (box) => {
  const mailbox = createWaiter(box, "p");
  const { receipt } = tick(box, "p");
  send(box, mailbox, "hello", ["--idempotency-key", `sha256:${"0".repeat(64)}`]);
  const { ref } = box.ok(["store", "put", "-"], { input: "1" });
  const { ok, processes, problems } = box.ok(["store", "check"]);
  assert.deepEqual([ok, processes, problems], [true, 1, []]);

  damage(box, "runs", hex(receipt));
  for (const command of [["gc"], ["copy", "--to", "copy"]])
    assert.match(box.fails(["store", ...command]).message, /process p/);
  damage(box, "values", hex(ref), "2");
  damage(box, "mailboxes/p/messages", "0".repeat(64));
  const found = box.run(["store", "check"]).expect(1).json.problems;
  assert.equal(found.length, 3);
  for (const part of [hex(ref), hex(receipt), 'mailbox "p"']) assert.ok(found.join().includes(part), part);
  const before = contents(box);
  box.fails(["store", "gc", "--all"]);
  assert.equal(contents(box), before);
});

storeTest("gc discards a search index only when it holds removed text", (box) => {
  const dir = ["--dir", box.url ?? ".algal"];
  box.ok(["store", "put", "-", ...dir], { input: '"the heron fishes at dawn"' });
  box.ok(["index", ...dir]);
  box.ok(["store", "gc", ...dir]);
  assert.match(box.run(["search", "heron", ...dir]).expect(0).stdout, /heron fishes/);
  assert.match(box.run(["store", "gc", "--all", ...dir]).expect(0).stderr, /search index/);
  assert.doesNotMatch(box.run(["search", "heron", ...dir]).expect(1).stdout, /fishes/);
});

storeTest(
  "a deleted session's content goes, and what it shared with another or only mentioned stays",
  async (box, t) => {
    const dir = ["--dir", box.url ?? ".algal"];
    const manifest = box.write("organisms/echo.algal.json", echo({ a: "text" }));
    const model = await modelServer(t, "An answer.");
    box.write("args.json", { [echo({ a: "text" }).cells[0].id]: { a: "saved" } });
    const saved = digest(box.ok(["run", manifest, "--args", "args.json", "--write"]));
    const cells = [input({ text: "text" }), { id: "keep", kind: "store" }];
    const keeper = organism(
      "keep",
      cells,
      [edge("in.text", "keep.data")],
      exposing({ text: "in.text" }, { ref: "keep.ref" }),
    );
    const run = [
      "run",
      box.write("organisms/keep.algal.json", keeper),
      "--args",
      box.write("keep.json", { in: { text: "mine" } }),
    ];
    const { ref } = box.ok(run).cells.keep.outputs;
    const editor = await openEditor(t, box, { args: [...dir, ...model.flags] });
    const [gone, other] = [await editor.newSession(), await editor.newSession()];
    const attach = (text) => ({ type: "resource", resource: { uri: "file:///notes.txt", text: text.repeat(30_000) } });
    await gone.prompt("/echo SECRET");
    assert.equal((await gone.prompt("/keep SECRET")).outcome, "complete");
    for (const used of [saved, ref]) await gone.prompt(`/echo ${used}`);
    await gone.prompt([{ type: "text", text: "SECRET" }, attach("SECRET ")]);
    for (const session of [gone, other]) await session.prompt([{ type: "text", text: "Read." }, attach("SHARED ")]);
    await collect(box);
    assert.equal(box.ok(["store", "gc"]).removed, 0);

    await gone.request("session/delete");
    assert.ok(box.ok(["store", "gc", "--dry-run"]).removed > 0);
    assert.match(contents(box), /SECRET/);
    await collect(box);
    assert.doesNotMatch(contents(box), /SECRET/);
    assert.match(contents(box), /SHARED/);
    assert.equal((await other.prompt("/verify")).outcome, "complete");
    box.ok(["verify", saved]);
    assert.equal(box.ok(["store", "get", ref]), "mine");
    box.ok(["store", "check"]);
  },
);

storeTest(
  "gc follows a digest in any record, log, slot, blob or name, even of a kind that it has never met",
  async (box) => {
    const blobs = ["in-record", "in-log", "in-slot", "in-blob", "in-name", "in-value", "in-job", "LOOSE"];
    const [record, log, slot, inner, name, inValue, job] = blobs.map(sha256);
    const outer = `text that names ${inner}`;
    const value = { deep: [`sha256:${inValue}`] };
    const sealed = { note: "SEALED", digest: digest({ note: "SEALED" }) };
    plant(box, {
      ...Object.fromEntries([...blobs, outer].map((text) => [`ext/blobs/${sha256(text)}.blob`, text])),
      [`values/${hex(digest(value))}.json`]: canonical(value),
      [`runs/${hex(digest(sealed))}.json`]: canonical(sealed),
      "ext/new-kind/a/b.json": canonical([`\u001f${record}`, sha256(outer), digest(value), sealed.digest]),
      "ext/new-logs/a.log": logLine(1) + logLine({ ref: `sha256:${log}` }),
      "slots/a.json": `"sha256:${slot}"`,
      [`ext/index/${name}/a.mark`]: "",
      "coding-jobs/a/result.json": `"${job}"`,
      "ext/journals/removed.1.log": logLine("ORPHAN"),
    });
    const { ref } = box.ok(["store", "put", "-"], { input: '"on purpose"' });
    const isStored = () => box.ok(["store", "has", ref]).ok;
    await collect(box);
    assert.doesNotMatch(contents(box), /LOOSE|ORPHAN/);
    box.ok(["store", "gc", "--all", "--older-than", "3600"]);
    assert.ok(isStored());

    await collect(box, ["--all"]);
    assert.ok(!isStored());
    const left = contents(box);
    for (const text of [...blobs.slice(0, -1), outer, "SEALED"]) assert.ok(left.includes(text), text);
  },
);

storeTest("what was written, or written again, since work began waits until that work has ended", async (box) => {
  const put = (text) => box.ok(["store", "put", "-"], { input: JSON.stringify(text) }).ref;
  const isStored = (ref) => box.ok(["store", "has", ref]).ok;
  const [old, renewed] = ["old", "renewed"].map(put);
  await waitUntil(() => box.ok(["store", "gc", "--all", "--dry-run"]).removed === 2);
  const kill = await hangInWrite(box, "p");
  const fresh = put("fresh");
  put("renewed");
  assert.equal(box.ok(["store", "gc", "--all"]).deferred, 2);
  assert.deepEqual([old, renewed, fresh].map(isStored), [false, true, true]);

  await kill();
  await collect(box, ["--all"]);
  assert.deepEqual([renewed, fresh].map(isStored), [false, false]);
  assert.equal(box.ok(["process", "journal", "p"]).header.intent, inspect(box, "p").digest);
});

test("gc clears what killed writes left in the store, and touches nothing else in its folder", async (t) => {
  const box = sandbox(t);
  const mailbox = createWaiter(box, "p");
  tick(box, "p");
  send(box, mailbox, 1);
  tick(box, "p");
  const foreign = [
    "host.json",
    ".tmp-a",
    "credentials/.tmp-a",
    `checkouts/a/values/${"0".repeat(64)}.json`,
    "values/notes.txt",
  ];
  const abandoned = ["values/.tmp-a", "processes/p/.tmp-a"];
  for (const name of [...foreign, ...abandoned]) utimesSync(box.write(`.algal/${name}`, "x"), 1, 1);
  box.write(".algal/values/.tmp-new", "x");
  const exists = (name) => box.exists(`.algal/${name}`);
  await collect(box);
  assert.ok(exists("ext/journals/p.1.log"));
  await collect(box, ["--all"]);
  assert.deepEqual([...abandoned, "ext/journals/p.1.log"].filter(exists), []);
  assert.ok([...foreign, "values/.tmp-new", "ext/journals/p.2.log"].every(exists));
  box.ok(["process", "verify", "p"]);
});
