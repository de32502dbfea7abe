// @tsan
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { binary, sandbox } from "../../support/algal.mjs";
import { call } from "../../support/assistant.mjs";
import { admit, modelServer } from "../../support/model.mjs";
import { repository } from "../../support/repository.mjs";
import { waitUntil } from "../../support/wait.mjs";

async function setUp(t, script) {
  const box = sandbox(t);
  const model = await modelServer(t, script);
  admit(box, { desk: model.entry });
  const prompts = () => model.requests.at(-1).body.messages.flatMap((m) => (m.role === "user" ? [m.content] : []));
  return { box, model, prompts };
}

/** `algal chat` on a pseudo-terminal of 60 columns. `see` waits for text that comes after the last that it saw. */
function terminal(t, box, args = "") {
  const env = { ...box.env, TERM: "xterm", SHELL: "/bin/sh", ALGAL: binary };
  const child = spawn("script", ["-qefc", `stty cols 60 rows 40; exec "$ALGAL" chat ${args}`, "/dev/null"], {
    cwd: box.dir,
    env,
  });
  t.after(() => child.kill());
  let [raw, seen] = ["", 0];
  child.stdout.setEncoding("utf8").on("data", (text) => {
    raw += text;
  });
  const see = async (text) => {
    const found = () => stripVTControlCharacters(raw).replaceAll("\r", "").indexOf(text, seen) + 1;
    seen = (await waitUntil(found).catch(() => assert.fail(`no ${text} in\n${raw}`))) + text.length - 1;
  };
  return { see, type: (keys) => child.stdin.write(keys), done: once(child, "close") };
}

test("a prompt as an argument takes one turn, which --continue remembers", async (t) => {
  const { box, prompts } = await setUp(t, ["**One**\u001b[2J", "Two", { status: 400 }]);
  box.fails(["chat", "--continue"], "STORE_MISS");
  const first = (await box.runAsync(["chat", "say", "one"])).expect(0);
  assert.match(first.stdout, /^\*\*One\*\*.+\[2J\n$/);
  assert.ok(!first.stdout.includes("\u001b"));
  assert.equal((await box.runAsync(["chat", "-c", "say two"])).expect(0).stdout, "Two\n");
  assert.deepEqual(prompts(), ["say one", "say two"]);
  assert.match((await box.runAsync(["chat", "fail"])).expect(1).stderr, /400/);
});

test("from a pipe, a question takes the next line only if that answers it", async (t) => {
  const write = (path) => call("fs.write", { path, content: "text\n" });
  const { box, prompts } = await setUp(t, [write("a"), "Wrote.", write("b"), "Did not.", write("c"), "Nor that."]);
  const { stdout } = (await box.runAsync(["chat"], { input: "first\r\ny\r\nsecond\r\nthird" })).expect(0);
  assert.match(stdout, /● Write a\n {2}\+ text\n {2}1 Allow\n.*Wrote\./s);
  assert.deepEqual(prompts(), ["first", "second", "third"]);
  assert.deepEqual(
    ["a", "b", "c"].map((name) => box.exists(name)),
    [true, false, false],
  );
});

test("at a terminal it wraps, asks, takes a paste whole, completes, cancels and comes back", async (t) => {
  const waiting = Promise.withResolvers();
  const { box, prompts } = await setUp(t, [
    call("fs.edit", { path: "a.txt", old: "two", new: "2" }),
    `- A **bold** and \`quoted\` ${"word ".repeat(12)}end`,
    () => waiting.resolve(),
  ]);
  box.write("a.txt", "one\ntwo\n");
  const { see, type, done } = terminal(t, box);
  await see("› ");
  type("\u001b[200~é one\r\ttwo\u001b[201~\r");
  await see("  - two\n  + 2\n");
  await see("Choose: ");
  type("maybe\r");
  await see("Choose: ");
  type("y\r");
  await see(`• A bold and quoted ${"word ".repeat(7)}word\n  word`);
  await see("› ");
  assert.deepEqual([prompts(), box.read("a.txt")], [["é one\n\ttwo"], "one\n2\n"]);

  type("wait\r");
  await waiting.promise;
  type("\u0003");
  await see("Cancelled.");
  await see("› ");
  type("/veri\t");
  await see("/verify ");
  type("\u0003");
  await see("› ");
  type("\u0004");
  assert.deepEqual(await done, [0, null]);

  const again = terminal(t, box, "--continue");
  await again.see("● Edit a.txt");
  await again.see("Ctrl-D quits\n\n› ");
  again.type("/quit\r");
  await again.done;
});

test("a session keeps its folder, is found by the start of its id, and an empty one is not continued", async (t) => {
  const { box, prompts } = await setUp(t, "Fine.");
  for (const name of ["a", "b"]) box.write(`${name}.txt`, `text of ${name}`);
  (await box.runAsync(["chat", "first"])).expect(0);
  const [{ sessionId }] = box.ok(["session", "list"]).sessions;
  const asked = "Is @a.txt, or\n@b.txt? Mail me@a.txt";
  (await box.runAsync(["chat", "--session", sessionId.slice(0, 6), asked], { cwd: box.home })).expect(0);
  assert.match(prompts()[1], /Mail me@a.txt.*text of a.*text of b/s);

  (await box.runAsync(["chat"])).expect(0);
  (await box.runAsync(["chat", "--continue", "third"])).expect(0);
  assert.equal(prompts().length, 3);
});

test("a diff names its file unless its title does", async (t) => {
  const { box } = await setUp(t, [call("fs.edit", { path: "a.c", old: "one", new: "two" }), "Done."]);
  repository(box, { "a.c": "one\n" });
  const { stdout } = (await box.runAsync(["chat", "--mode", "allow-all", "Edit"])).expect(0);
  assert.match(stdout, /changed 1 file\n {2}\/.*\/a\.c\n {2}- one\n/);
});
