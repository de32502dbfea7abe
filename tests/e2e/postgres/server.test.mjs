// What is particular to a store on a server: its address, its schema, and leases that can be lost. @tsan
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { built, root, sandbox } from "../../support/algal.mjs";
import { openEditor, textOf } from "../../support/editor.mjs";
import { organism } from "../../support/organisms.mjs";
import { postgresForFile, sql, useStore } from "../../support/postgres.mjs";
import { create, createWaiter, inspect, lines, send, shellTool, toolCell } from "../../support/processes.mjs";
import { waitUntil } from "../../support/wait.mjs";
import { echo } from "../editor/organisms.mjs";

const server = await postgresForFile();
const sharedBox = (t) => useStore(sandbox(t), server.newDatabase());
const TOOLS = ["--tools", "tools.json"];
const SHORT_LEASE = { env: { ALGAL_LEASE_SECONDS: "1" } };
const statusOf = (box, name) => inspect(box, name).process.status;

test("the contract of a back end holds", () => {
  const env = { ...process.env, ALGAL_TEST_POSTGRES: server.newDatabase() };
  execFileSync(built("unit-tests"), ["kernel/store/store.c"], { env, cwd: root, encoding: "utf8" });
  assert.equal(sql(env.ALGAL_TEST_POSTGRES, "SELECT version FROM algal.version"), "1");
});

test("the first of many writes makes the schema, a read makes nothing, and another version is refused", async (t) => {
  const box = sharedBox(t);
  assert.deepEqual(box.ok(["process", "list"]).processes, []);
  assert.equal(sql(box.url, "SELECT to_regnamespace('algal')"), "");
  const racing = [..."abcdef"].map((name) => box.runAsync(["mailbox", "create", name]));
  for (const result of await Promise.all(racing)) result.expect(0);
  assert.equal(box.ok(["mailbox", "list"]).mailboxes.length, 6);
  assert.equal(box.exists(".algal"), false);

  sql(box.url, "UPDATE algal.version SET version = 2");
  assert.match(box.fails(["mailbox", "list"], "PARSE_FAILED").message, /has version 2.*reads version 1/);
});

test("a role that may not make the schema is told so, and one that owns its database needs nothing more", (t) => {
  const box = sandbox(t);
  sql(server.url("postgres"), `CREATE ROLE team LOGIN PASSWORD '${server.password}'; CREATE DATABASE own OWNER team`);
  const refused = box.fails(["mailbox", "create", "a", "--dir", server.url("postgres", "team")], "IO_FAILED");
  assert.match(refused.message, /permission denied/);
  useStore(box, server.url("own", "team"));
  createWaiter(box, "p");
  assert.equal(box.ok(["process", "work", "--until-idle"]).ticks, 1);
  assert.equal(box.ok(["store", "gc"]).removed, 0);
});

test("the password is in no output, however the URL is mistyped or misplaced", (t) => {
  const box = sharedBox(t);
  const { host, pathname } = new URL(box.url);
  const place = `${host}${pathname}`;
  const secret = server.password;
  const show = (args, status) => {
    const { stdout, stderr } = box.run(args).expect(status);
    assert.ok(!(stdout + stderr).includes(secret), stdout + stderr);
    return stdout + stderr;
  };
  for (const url of [box.url, `postgresql://admin@${place}?password=${secret}`])
    assert.ok(show(["runs", "--dir", url], 0).includes(`://admin@${place}/runs`));
  assert.match(show(["runs", "--dir", `postgres://admin:x${secret}@${place}`], 2), /password authentication failed/);
  assert.match(show(["runs", "--dir", `${box.url}x`], 2), /does not exist/);
  const malformed = [`x@${secret}`, `x/${secret}`, `${secret}%zz`].map((password) => `admin:${password}@${place}`);
  for (const rest of [
    ...malformed,
    `${host}?password=${secret}@x`,
    `${place}?password=x&${secret}`,
    `${place}&password=${secret}`,
  ])
    assert.match(show(["runs", "--dir", `postgres://${rest}`], 2), /URL is malformed/);
  show(["runs", "--dir", box.url.replace("postgres", "postgre")], 2);
  show(["runs", `--dri=${box.url}`], 2);
  show(["session", "show", "nope"], 2);
  for (const args of [[box.url], ["store", box.url], ["store", "get", box.url], ["run", box.url]]) show(args, 2);
  box.ok(["mailbox", "create", "a", "--dir", "folder"]);
  for (const slip of [`host=127.0.0.1 password=${secret}`, `admin:${secret}@${place}`, box.url.replace("//", "/")])
    assert.match(show(["store", "copy", "--dir", "folder", "--to", slip], 2), /begins with postgres:/);
  show(["store", "copy", "--dir", "folder", "--to", box.url], 0);
});

/** A tick of `p` that is inside a read, and will go on to a write once the file `hang` has gone. */
async function startHanging(box) {
  box.write("hang", "");
  box.write("tools.json", {
    "look.v1": shellTool("read", "echo look >>calls; while [ -e hang ]; do sleep 0.02; done"),
    "act.v1": shellTool("write", "echo act >>calls"),
  });
  create(box, "p", organism("two", [toolCell("look", "look.v1"), toolCell("act", "act.v1")]), {}, TOOLS);
  const holder = box.start(["process", "tick", "p", ...TOOLS], { env: { ALGAL_LEASE_SECONDS: "2" } });
  await waitUntil(() => box.exists("calls"));
  return holder;
}

test("a holder that is frozen past its lease is taken over, and writes nothing once it thaws", async (t) => {
  const box = sharedBox(t);
  const holder = await startHanging(box);
  holder.kill("SIGSTOP");
  rmSync(box.path("hang"));
  assert.equal(box.ok(["process", "work", "--until-idle", ...TOOLS]).ticks, 1);
  const contents = () => sql(box.url, "TABLE algal.entries ORDER BY 1, 2, 3; TABLE algal.lines ORDER BY 1, 2, 3");
  const before = contents();

  holder.kill("SIGCONT");
  assert.match((await holder.done).expect(2).error.message, /was lost/);
  assert.deepEqual([lines(box, "calls"), statusOf(box, "p")], [["look", "look", "act"], "complete"]);
  assert.equal(contents(), before);
});

test("a holder that is only slow keeps its lease", async (t) => {
  const box = sharedBox(t);
  const holder = await startHanging(box);
  await sleep(3000);
  rmSync(box.path("hang"));
  assert.equal((await holder.done).expect(0).json.process.status, "complete");
});

test("work that needs a checkout names the host that has it, and goes on nowhere else", (t) => {
  const box = sharedBox(t);
  create(box, "p", organism("empty", [{ id: "in", kind: "input", outputs: { a: { type: "text", optional: true } } }]));
  const needs = JSON.stringify({ contract: "algal.process-needs.v1", host: "anna", needs: "checkout" });
  sql(box.url, `INSERT INTO algal.entries (shelf, kind, name, bytes) VALUES ('ext/needs', 'record', 'p', '${needs}')`);
  assert.match(box.run(["process", "work", "--until-idle"]).stderr, /needs checkout on the host anna/);
  assert.match(box.fails(["process", "tick", "p"], "RECOVERY_BLOCKED").message, /on the host anna/);
  box.ok(["process", "tick", "p"], { env: { ALGAL_HOSTNAME: "anna" } });
});

test("an editor session begun on one machine is loaded on another", async (t) => {
  const here = sharedBox(t);
  here.write("organisms/echo.algal.json", echo({ a: "text" }));
  const session = await (await openEditor(t, here, { env: { ALGAL_HOSTNAME: "here" } })).newSession();
  await session.prompt("/echo from afar");
  assert.match(here.read(`.algal/ext/needs/${here.ok(["process", "list"]).processes[0].process.name}.json`), /"here"/);

  const there = useStore(sandbox(t), here.url);
  const loaded = await (await openEditor(t, there)).loadSession(session.id);
  assert.match(textOf(loaded.replay), /from afar/);
  assert.equal((await loaded.prompt("/verify")).outcome, "complete");
});

test("with the server away a command says so, and a worker waits for it", async (t) => {
  const box = sharedBox(t);
  const mailbox = createWaiter(box, "p");
  const worker = box.start(["process", "work"], SHORT_LEASE);
  let log = "";
  worker.stderr.on("data", (data) => {
    log += data;
  });
  await waitUntil(() => statusOf(box, "p") === "suspended");
  await server.crash();
  for (const command of ["list", "work"]) {
    const { message } = box.fails(["process", command], "IO_FAILED");
    assert.match(message, /^postgres:\/\/admin@127.0.0.1:\d+\/store\d+: cannot connect to the store.*refused/);
  }
  await waitUntil(() => /cannot connect|was lost/.test(log));
  await server.start();
  send(box, mailbox, "hello");
  await waitUntil(() => statusOf(box, "p") === "complete");
  worker.kill("SIGTERM");
  (await worker.done).expect(0);
});
