// @tsan
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { call, openAssistant } from "../../support/assistant.mjs";
import { choose } from "../../support/editor.mjs";
import { isRunning, waitUntil } from "../../support/wait.mjs";

const PERMISSION = "session/request_permission";

test("a file is read in parts that add up to it, and what cannot be read is an output", async (t) => {
  const { box, use, questions } = await openAssistant(t);
  const whole = Array.from({ length: 4000 }, (_, n) => `línea ${n + 1} 🌿\n`).join("");
  box.write("long.txt", `\uFEFF${whole}`);
  let gathered = "";
  for (let line = 1; line; ) {
    const { text } = await use("fs.read", { path: "long.txt", line });
    const note = text.match(/\[Truncated to lines .* Read on from line (\d+)\.\]$/);
    gathered += text.slice(0, note?.index);
    line = Number(note?.[1]);
  }
  assert.equal(gathered, whole);

  const part = await use("fs.read", { path: box.path("long.txt"), line: 2, limit: 1 });
  assert.equal(part.text, "línea 2 🌿\n[Lines 2 to 2 of 4000. Read on from line 3.]");
  assert.equal(part.shown.title, "Read long.txt");
  assert.deepEqual(part.shown.locations, [{ path: box.path("long.txt"), line: 2 }]);

  box.write("escapes.txt", "\u0001".repeat(300_000));
  assert.match((await use("fs.read", { path: "escapes.txt" })).text, /Truncated: line 1 has 300000 bytes/);
  box.write("a.bin", Buffer.from([1, 0, 2]));
  execFileSync("mkfifo", [box.path("pipe")]);
  const reasons = { missing: /does not exist/, "a.bin": /not a UTF-8 text/, pipe: /not a regular/, ".": /a folder/ };
  for (const [path, reason] of Object.entries(reasons)) {
    const { text, shown, turn } = await use("fs.read", { path });
    assert.match(text, reason);
    assert.deepEqual([shown.status, turn.outcome], ["failed", "complete"]);
  }
  assert.deepEqual(questions(), []);
});

test("no path leads out of the session's folders", async (t) => {
  const box = sandbox(t);
  box.write("../work-other/secret.txt", "the secret");
  box.write("../extra/note.txt", "a note");
  box.write(".algal/credentials/openai.key", "the secret");
  symlinkSync("../work-other", box.path("out"));
  symlinkSync("../work-other/secret.txt", box.path("AGENTS.md"));
  symlinkSync("../work-other/new.txt", box.path("dangling"));
  symlinkSync("../extra/note.txt", box.path("allowed"));
  const { use, model, questions } = await openAssistant(t, {
    box,
    session: { additionalDirectories: [box.path("../extra")] },
  });

  const outside = ["../work-other/secret.txt", box.path("../work-other/secret.txt"), "out/secret.txt", "AGENTS.md"];
  for (const path of outside) assert.match((await use("fs.read", { path })).text, /outside this session's folders/);
  assert.match((await use("fs.read", { path: ".algal/credentials/openai.key" })).text, /private to ALGAL/);
  assert.match((await use("fs.list", { path: "out" })).text, /outside/);
  assert.equal((await use("fs.search", { pattern: "secret" })).text, "No matches.\n");
  for (const path of ["out/new.txt", "dangling", "none/../../work-other/new.txt", "a\0b"])
    assert.match((await use("fs.write", { path, content: "x" })).text, /^Error: /);

  assert.deepEqual(readdirSync(box.path("../work-other")), ["secret.txt"]);
  assert.deepEqual(questions(), []);
  assert.doesNotMatch(JSON.stringify(model.requests), /the secret/);
  assert.equal((await use("fs.read", { path: "allowed" })).text, "a note");
});

test("listing agrees with Git on what is ignored, and searching gives places", async (t) => {
  const { box, use } = await openAssistant(t);
  box.write(".gitignore", "# built\r\n*.o\n!keep.o\n/top\nbuild/\ndocs/**/draft*\ntmp[0-9]\n\\#odd\n{a,b}\n");
  box.write("src/.gitignore", "local.c\n!wanted.o\n");
  const names = `a.o keep.o top src/top build/x src/build/y lib/build docs/draft1 docs/a/b/draft2 docs/final tmp1 tmpx #odd
    a src/local.c local.c src/wanted.o src/b.o src/deep/local.c src/deep/main.c src/main.h .github/ci.yml`;
  for (const name of names.split(/\s+/)) box.write(name, `first\r\nint needle_${name.length};\r\n`);
  const git = (...args) => execFileSync("git", args, { cwd: box.dir, env: box.env, encoding: "utf8", stdio: "pipe" });
  git("init");
  const files = (text) => text.split("\n").filter((name) => name && !name.endsWith("/"));
  for (const path of [".", "src", "src/deep"]) {
    const { text } = await use("fs.list", { path, glob: "**" });
    assert.deepEqual(files(text).sort(), files(git("ls-files", "--others", "--exclude-standard", path)).sort());
  }
  assert.equal((await use("fs.list", { path: "src" })).text.split("\n")[1], "src/deep/");

  const found = await use("fs.search", { pattern: "(?i)NEEDLE_\\d+;$", path: "src", glob: "*.{c,h}" });
  assert.equal(found.text, "src/deep/main.c:2: int needle_15;\nsrc/main.h:2: int needle_10;\n");
  assert.match((await use("fs.search", { pattern: "(" })).text, /^Error: the pattern is not valid/);
  box.write("many.txt", "hay\n".repeat(50_000));
  assert.match((await use("fs.search", { pattern: "hay", path: "many.txt" })).text, /Truncated: there is more/);
  box.write("slow.txt", `${"a".repeat(60)}!`);
  assert.match((await use("fs.search", { pattern: "^(a|aa)+$", path: "slow.txt" })).text, /too costly/);
});

test("an edit is shown as a diff and waits for permission", async (t) => {
  const { box, use, editor, questions } = await openAssistant(t);
  chmodSync(box.write("run.sh", "one\r\ntwo\r\ntwo\r\n"), 0o755);
  editor.handlers[PERMISSION] = choose("reject_once");
  const refused = await use("fs.edit", { path: "run.sh", old: "one\n", new: "1\n1\n" });
  assert.match(refused.text, /^Error: /);
  assert.equal(refused.turn.stopReason, "end_turn");
  assert.deepEqual(questions()[0].toolCall.content, [
    { type: "diff", path: box.path("run.sh"), oldText: "one\r\ntwo\r\ntwo\r\n", newText: "1\r\n1\r\ntwo\r\ntwo\r\n" },
  ]);
  assert.equal(box.read("run.sh"), "one\r\ntwo\r\ntwo\r\n");

  editor.handlers[PERMISSION] = choose("allow_once");
  assert.match((await use("fs.edit", { path: "run.sh", old: "two", new: "2" })).text, /more than once/);
  assert.match((await use("fs.edit", { path: "run.sh", old: "three", new: "3" })).text, /not found/);
  await use("fs.edit", { path: "run.sh", old: "two", new: "2", all: true });
  assert.equal(box.read("run.sh"), "one\r\n2\r\n2\r\n");
  assert.equal(statSync(box.path("run.sh")).mode & 0o777, 0o755);

  const created = await use("fs.write", { path: "new/dir/a.txt", content: "a\n" });
  assert.equal(created.shown.content[0].oldText, null);
  assert.equal(box.read("new/dir/a.txt"), "a\n");

  box.write("big.txt", Array.from({ length: 100_000 }, (_, n) => `line ${n}\n`).join(""));
  const { shown } = await use("fs.edit", { path: "big.txt", old: "line 50000\n", new: "changed\n" });
  assert.equal(shown.content[0].newText.split("\n").length < 12, true);
  assert.match(box.read("big.txt"), /line 49999\nchanged\nline 50001/);
  assert.equal(questions().length, 4);
});

test("what changes while the person is asked is not lost", async (t) => {
  const { box, use, editor } = await openAssistant(t);
  const meanwhile = (change) => {
    editor.handlers[PERMISSION] = (params) => {
      change();
      return choose("allow_once")(params);
    };
  };
  box.write("a.txt", "one\n");
  meanwhile(() => box.write("a.txt", `${box.read("a.txt")}typed\n`));
  await use("fs.edit", { path: "a.txt", old: "one", new: "1" });
  assert.equal(box.read("a.txt"), "1\ntyped\n");
  assert.match((await use("fs.write", { path: "a.txt", content: "gone" })).text, /changed while the user was asked/);
  assert.equal(box.read("a.txt"), "1\ntyped\ntyped\n");

  mkdirSync(box.path("sub"));
  meanwhile(() => {
    rmSync(box.path("sub"), { recursive: true });
    symlinkSync(box.home, box.path("sub"));
  });
  assert.match((await use("fs.write", { path: "sub/b.txt", content: "b" })).text, /outside/);
});

test('"always" covers its scope and no more', async (t) => {
  const { use, editor, questions } = await openAssistant(t, { handlers: { [PERMISSION]: choose("allow_always") } });
  await use("fs.write", { path: "a", content: "1" });
  await use("fs.write", { path: "b", content: "2" });
  await use("shell.run", { command: "echo one" });
  await use("shell.run", { command: "echo one" });
  assert.equal(questions().length, 2);

  editor.handlers[PERMISSION] = choose("reject_once");
  await use("shell.run", { command: "echo one; echo two" });
  await use("fs.write", { path: ".git/hooks/pre-commit", content: "3" });
  assert.equal(questions().length, 4);
  assert.ok(!questions()[3].options.some(({ kind }) => kind === "allow_always"));
});

test("files go through an editor that offers them", async (t) => {
  const buffers = new Map();
  const { box, use } = await openAssistant(t, {
    capabilities: { fs: { readTextFile: true, writeTextFile: true } },
    handlers: {
      "fs/read_text_file": ({ path }) => ({ content: buffers.get(path) ?? readFileSync(path, "utf8") }),
      "fs/write_text_file": ({ path, content }) => void buffers.set(path, content),
    },
  });
  buffers.set(box.write("a.txt", "saved\n"), "unsaved\n");
  assert.equal((await use("fs.read", { path: "a.txt" })).text, "unsaved\n");
  await use("fs.edit", { path: "a.txt", old: "unsaved", new: "edited" });
  assert.equal((await use("fs.write", { path: "b.txt", content: "new" })).text, "Created b.txt.");
  assert.deepEqual([...buffers.values()], ["edited\n", "new"]);
  assert.deepEqual([box.read("a.txt"), box.exists("b.txt")], ["saved\n", false]);
});

test("a command's status, flood and timeout are outputs, and it never sees a model's key", async (t) => {
  const { box, use, editor } = await openAssistant(t, { env: { OPENAI_API_KEY: "sk-hidden", OTHER: "kept" } });
  const failed = await use("shell.run", { command: 'cat; pwd; echo "$OPENAI_API_KEY$OTHER" >&2; exit 3' });
  assert.equal(failed.text, `Error: ${box.dir}\nkept\n[The command exited with status 3.]`);
  assert.equal(failed.shown.status, "failed");
  assert.match((await use("shell.run", { command: "seq 500000" })).text, /^1\n2\n.*omitted.*\n500000\n$/s);
  assert.match((await use("shell.run", { command: "sleep 600", timeout: 0.05 })).text, /timed out/);
  assert.ok(editor.frames.every((frame) => JSON.stringify(frame).length < 65_536));
});

test("a cancel ends a command and all that it started", async (t) => {
  const { box, replies, session } = await openAssistant(t);
  replies.push(call("shell.run", { command: "trap '' TERM; setsid sleep 600 & echo $! >pid; wait" }));
  const turn = session.prompt("wait");
  const pid = await waitUntil(() => box.exists("pid") && Number(box.read("pid")));
  session.cancel();
  assert.equal((await turn).stopReason, "cancelled");
  await waitUntil(() => !isRunning(pid));
  assert.equal((await session.prompt("again")).text, "Done.");
});

test("commands run in the editor's terminal, which is always released", async (t) => {
  const handlers = {
    "terminal/create": () => ({ terminalId: "t1" }),
    "terminal/wait_for_exit": () => ({ exitCode: 2 }),
    "terminal/output": () => ({ output: "from the editor\n", truncated: false }),
    "terminal/kill": () => ({}),
    "terminal/release": () => ({}),
  };
  const { box, use, editor, session, replies } = await openAssistant(t, {
    capabilities: { terminal: true },
    env: { OPENAI_API_KEY: "sk-hidden" },
    handlers,
  });
  const { text, shown } = await use("shell.run", { command: "touch local" });
  assert.equal(text, "Error: from the editor\n[The command exited with status 2.]");
  assert.deepEqual(shown.content, [{ type: "terminal", terminalId: "t1" }]);
  assert.deepEqual(editor.calls("terminal/create")[0].args, ["-c", "touch local"]);
  assert.deepEqual(editor.calls("terminal/create")[0].env.at(-1), { name: "OPENAI_API_KEY", value: "" });
  assert.ok(!box.exists("local"));

  editor.handlers["terminal/wait_for_exit"] = () => new Promise(() => {});
  assert.match((await use("shell.run", { command: "slow", timeout: 0.01 })).text, /timed out/);
  assert.equal(editor.calls("terminal/kill").length, 1);

  const named = Promise.withResolvers();
  editor.handlers["terminal/create"] = () => session.cancel().then(() => named.promise);
  replies.push(call("shell.run", { command: "late" }));
  assert.equal((await session.prompt("go")).stopReason, "cancelled");
  named.resolve({ terminalId: "late" });
  await editor.waitFor(({ method, params }) => method === "terminal/release" && params.terminalId === "late");
  assert.equal(editor.calls("terminal/release").length, 3);
});

test("a user's organism has the same tools, and its receipt verifies outside the editor", async (t) => {
  const box = sandbox(t);
  box.write("a.txt", "from a file");
  const manifest = box.write("organisms/show.algal.json", {
    contract: "algal.organism.v1",
    key: "organism:show",
    name: "Show",
    interface: { inputs: { path: { cell: "in", port: "path" } }, outputs: { text: { cell: "read", port: "text" } } },
    cells: [
      { id: "in", kind: "input", outputs: { path: "text" } },
      { id: "read", kind: "tool", tool: "fs.read.v1" },
    ],
    edges: [{ from: { cell: "in", port: "path" }, to: { cell: "read", port: "path" } }],
  });
  const { session, use } = await openAssistant(t, { box });
  const shown = await session.prompt("/show a.txt");
  assert.match(shown.text, /from a file/);
  const { turn } = await use("fs.edit", { path: "a.txt", old: "a file", new: "ALGAL" });
  for (const { receiptRef } of [shown, turn]) assert.ok(box.ok(["verify", receiptRef, "--dir", box.algalHome]).ok);

  const outside = box.run(["run", manifest, "--args", "-"], { input: '{"in":{"path":"a.txt"}}' }).expect(1);
  assert.equal(outside.json.failure.message, "fs.read.v1 needs an editor session");
});

test("ALGAL's home and store are out of reach under any name", async (t) => {
  const box = sandbox(t);
  box.write("conf/algal/keys", "SECRET");
  box.write("conf/algal-notes", "SECRET");
  const { use } = await openAssistant(t, {
    box,
    args: ["--dir", "store"],
    env: { ALGAL_HOME: box.path("conf/algal") },
  });
  assert.match((await use("fs.read", { path: "conf/algal/keys" })).text, /private to ALGAL/);
  assert.match((await use("fs.write", { path: "store/ext/permissions/x", content: "" })).text, /private to ALGAL/);
  for (const path of [".", "conf"])
    assert.equal((await use("fs.search", { pattern: "SECRET", path })).text, "conf/algal-notes:1: SECRET\n");
});

test("a whole-file write never wipes out what the person typed after the model read the file", async (t) => {
  const { box, session, use } = await openAssistant(t);
  await session.request("session/set_mode", { modeId: "accept-edits" });
  box.write("a", "one\n");
  await use("fs.read", { path: "a" });
  box.write("a", "one\nmine\n");
  await use("fs.edit", { path: "a", old: "one", new: "two" });
  assert.match((await use("fs.write", { path: "a", content: "three\n" })).text, /changed since you last saw it/);
  assert.equal(box.read("a"), "two\nmine\n");

  await use("fs.read", { path: "a" });
  await use("fs.edit", { path: "a", old: "two", new: "three" });
  for (const content of ["four\n", "five\n"]) await use("fs.write", { path: "a", content });
  assert.equal(box.read("a"), "five\n");
});

test("a file that the editor decodes wrongly is not saved garbled", async (t) => {
  const box = sandbox(t);
  box.write("a", Buffer.from("caf\xe9 x", "latin1"));
  const { editor, use } = await openAssistant(t, {
    box,
    capabilities: { fs: { readTextFile: true, writeTextFile: true } },
    handlers: { "fs/read_text_file": ({ path }) => ({ content: box.read(path) }), "fs/write_text_file": () => ({}) },
  });
  assert.match((await use("fs.edit", { path: "a", old: "x", new: "y" })).text, /not UTF-8/);
  assert.deepEqual(editor.calls("fs/write_text_file"), []);
});
