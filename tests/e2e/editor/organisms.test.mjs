// Organisms as slash commands. @tsan
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { root, sandbox } from "../../support/algal.mjs";
import { choose, openEditor } from "../../support/editor.mjs";
import { modelServer } from "../../support/model.mjs";
import { ask, echo } from "./organisms.mjs";

const examples = join(root, "examples");
const approval = readFileSync(join(examples, "approval.algal.json"));

async function start(t, organisms, options) {
  const box = sandbox(t);
  for (const [name, organism] of Object.entries(organisms)) box.write(`organisms/${name}.algal.json`, organism);
  const editor = await openEditor(t, box, options);
  return { box, editor, session: await editor.newSession() };
}

test("a gate goes to the person, and the receipt verifies offline", async (t) => {
  const handlers = { "session/request_permission": choose("approve") };
  const { box, editor, session } = await start(t, { approval }, { handlers });
  assert.deepEqual(session.commands.at(-1), {
    name: "approval",
    description: "Shows a message to a person, and releases it only if they approve.",
    input: { hint: "message" },
  });

  const turn = await session.prompt("/approval Back at noon");
  assert.equal(turn.stopReason, "end_turn");
  assert.equal(turn.outcome, "complete");
  assert.equal(turn.text, "**decision**: approve\n\n**result**: Released: Back at noon");
  const [{ toolCall, options }] = editor.calls("session/request_permission");
  assert.equal(toolCall.title, "Release this message?");
  assert.match(toolCall.content[0].content.text, /Back at noon/);
  assert.deepEqual(
    options.map(({ optionId, kind }) => `${optionId} ${kind}`),
    ["approve allow_once", "deny reject_once", "leave-waiting reject_once"],
  );
  assert.deepEqual(
    turn.toolCalls.map(({ status }) => status),
    ["completed"],
  );
  const plans = turn.updates.filter(({ entries }) => entries).map(({ entries }) => entries.map(({ status }) => status));
  assert.deepEqual(plans[1], ["completed", "in_progress", "pending"]);
  assert.deepEqual(plans.at(-1), ["completed", "completed", "completed"]);

  (await editor.quit()).expect(0);
  assert.equal(box.ok(["verify", turn.receiptRef, "--dir", box.algalHome]).ok, true);
});

test("scripted answers never answer a gate, which can wait through other turns", async (t) => {
  const args = ["--responses", join(examples, "approval.responses.json")];
  const handlers = { "session/request_permission": choose("leave-waiting") };
  const { editor, session } = await start(t, { approval, echo: echo({ a: "text" }) }, { args, handlers });
  const waiting = await session.prompt("/approval hello");
  assert.equal(waiting.outcome, "suspended");
  assert.match(waiting.text, /waiting at `ask`.*\/resume/);
  assert.equal((await session.prompt("/echo meanwhile")).text, "meanwhile");

  editor.handlers["session/request_permission"] = () => ({ outcome: { outcome: "selected", optionId: "made-up" } });
  assert.equal((await session.prompt("/resume")).outcome, "suspended");
  await session.prompt("/approval second thoughts");
  assert.equal((await session.prompt("/resume drop")).text, "Gave up on `/approval second thoughts`.");
  editor.handlers["session/request_permission"] = choose("deny");
  assert.match((await session.prompt("/resume")).text, /Held back/);
  assert.match((await session.prompt("/resume")).text, /nothing to resume/);
  assert.match((await session.prompt("/verify")).text, /Verified 3 runs: 5 receipts.* 1 has not ended/);
});

test("inputs are plain text, pairs or JSON", async (t) => {
  const pair = echo({ a: "json", b: "text" });
  const { session } = await start(t, { one: echo({ a: "text" }), data: echo({ a: "json" }), pair });
  const answers = {
    "/one  it's x=1, {really} ": "it's x=1, {really}",
    '/one a="named"': "named",
    '/one {"a":"named"}': "named",
    '/data {"n":[1]}': '```json\n{\n  "n": [1]\n}\n```',
    '/pair a=1 b="two \\"words\\""': '**a**: 1\n\n**b**: two "words"',
    "/pair b=“curled quotes”\na=true": "**a**: true\n\n**b**: curled quotes",
    '/pair {"a":null,"b":"x"}': "**a**: null\n\n**b**: x",
    '/pair a=["] ["] b=7': '**a**:\n\n```json\n[\n  "] ["\n]\n```\n\n**b**: 7',
  };
  for (const [typed, answer] of Object.entries(answers))
    assert.equal((await session.prompt(typed)).text, answer, typed);

  const refusals = {
    "/pair a=1": /input `b` is missing.*\/pair a=… b=…/s,
    "/pair a=1 c=2": /no input named `c`/,
    "/pair a=1 a=2": /given twice/,
    '/pair b="open': /quote is not closed/,
    "/pair hello": /Expected NAME=VALUE/,
    '/pair {"a":1,"b":2}': /input `b`/,
    [`/one ${"x".repeat(300_000)}`]: /limit is 262144/,
    "/pairs": /no command `\/pairs`. Did you mean `\/pair`/,
  };
  for (const [typed, reason] of Object.entries(refusals)) {
    const turn = await session.prompt(typed);
    assert.match(turn.text, reason);
    assert.deepEqual([turn.outcome, turn.receiptRef], ["failed", undefined]);
  }
});

test("a mentioned file gives its text", async (t) => {
  const handlers = { "session/request_permission": choose("reject_once") };
  const { box, session } = await start(
    t,
    { one: echo({ a: "text" }), two: echo({ a: "text", b: "text" }) },
    { handlers },
  );
  const link = (path, suffix = "") => ({ type: "resource_link", name: "f", uri: pathToFileURL(path) + suffix });
  const text = (text) => ({ type: "text", text });
  const file = box.write("a b/100%25.txt", "\uFEFFone\ntwo\nthree\nfour\n");
  const embedded = { type: "resource", resource: { uri: "file:///unsaved", text: "not saved" } };
  const say = async (...blocks) => (await session.prompt(blocks)).text;

  assert.equal(await say(text("/one "), link(file, "?symbol=f#L2:3")), "two\nthree\n");
  assert.equal(await say(text("/one "), link(box.path("a b"))), "100%25.txt");
  assert.equal(await say(text("/two a="), embedded, text(" b=x")), "**a**: not saved\n\n**b**: x");
  assert.equal(await say(text("The open buffer is a.c"), text("/one hello")), "hello");
  assert.match(await say(text("/one "), link(box.path("missing"))), /missing/);
  assert.match(await say(text("/one "), link(box.write(`${box.home}/secret`, "hidden"))), /did not allow/);
});

test("missing inputs are asked for in a form, and checked", async (t) => {
  const organism = echo({ a: "text", b: { type: "choice", labels: ["x", "y"] } });
  const { editor, session } = await start(t, { form: organism }, { capabilities: { elicitation: { form: {} } } });
  const answer = (reply) => {
    editor.handlers["elicitation/create"] = () => reply;
    return session.prompt("/form a=given");
  };
  assert.equal((await answer({ action: "accept", content: { b: "y" } })).text, "**a**: given\n\n**b**: y");
  const { properties } = editor.calls("elicitation/create")[0].requestedSchema;
  assert.deepEqual(properties, { b: { type: "string", title: "b", enum: ["x", "y"] } });
  assert.match((await answer({ action: "accept", content: { b: "z" } })).text, /one of \["x","y"\]/);
  assert.match((await answer({ action: "decline" })).text, /input `b` is missing/);
});

test("a broken file hides no other, none shadows a built-in, and new files appear unasked", async (t) => {
  const box = sandbox(t);
  box.write("organisms/broken.algal.json", "{ nope");
  box.write("organisms/help.algal.json", echo({ a: "text" }));
  box.write(`${box.algalHome}/organisms/mine.algal.json`, echo({ a: "text" }));
  execFileSync("mkfifo", [box.path("organisms/pipe.algal.json")]);
  const editor = await openEditor(t, box);
  const session = await editor.newSession();

  assert.match(
    session.commands.find(({ name }) => name === "broken").description,
    /Cannot be used: .*broken.algal.json/,
  );
  assert.match((await session.prompt("/broken")).text, /broken.algal.json/);
  assert.equal((await session.prompt("/mine hi")).text, "hi");
  const { text } = await session.prompt("/help");
  assert.match(text, /help.algal.json` has the name of a built-in/);
  assert.match(text, /pipe.algal.json: not a regular file/);

  box.write("organisms/later.algal.json", echo({ a: "text" }));
  await editor.waitFor(({ params }) => params?.update?.availableCommands?.some(({ name }) => name === "later"));
  box.write("organisms/broken.algal.json", echo({ a: "text" }));
  assert.equal((await session.prompt("/broken mended")).text, "mended");
});

test("children resolve among the folders", async (t) => {
  const box = sandbox(t);
  const child = box.write("shared/child.algal.json", echo({ a: "text" }));
  const parent = echo({ a: "text" });
  parent.cells.push({ id: "inner", kind: "organism", manifest: box.ok(["digest", child]).digest });
  parent.edges.push({ from: { cell: "in", port: "a" }, to: { cell: "inner", port: "a" } });
  parent.interface.outputs.a.cell = "inner";
  box.write("organisms/parent.algal.json", parent);

  const alone = await (await openEditor(t, box)).newSession();
  assert.equal((await alone.prompt("/parent hello")).outcome, "failed");
  const together = await (await openEditor(t, box, { args: ["--organisms", "shared"] })).newSession();
  assert.equal((await together.prompt("/parent hello")).text, "hello");
});

test("the one answer streams once, with usage; a provider's failure is an error that names the cell", async (t) => {
  const model = await modelServer(t, ["It is *four* words.", { status: 400, error: { message: "no such model" } }]);
  const { editor, session } = await start(t, { ask }, { args: model.flags });
  const turn = await session.prompt("/ask How long?");
  assert.equal(turn.text, "It is *four* words.");
  assert.equal(turn.updates.filter(({ messageId }) => messageId).length, 4);
  assert.equal(turn.updates.find(({ used }) => used).used, 18);

  const error = await session.prompt("/ask Again?").catch((error) => error);
  assert.equal(error.code, -32603);
  assert.match(error.message, /cell say failed.*HTTP 400/);
  assert.equal(error.data.algal.outcome, "failed");
  assert.ok(editor.updates(session.id).some(({ content }) => /Cell `say` failed/.test(content?.text)));
});

test("source is a command too, described by its first comment, and its mistakes are shown in place", async (t) => {
  const box = sandbox(t);
  box.ok(["new", "hello"]);
  const source = box.read(globSync("**/hello.algal", { cwd: box.dir })[0]);
  box.write("organisms/greet.algal", `\uFEFF// Says hello.\n${source}`.replaceAll("\n", "\r\n"));
  box.write("organisms/typo.algal", source.replace(/^program/m, "progam"));
  const session = await (await openEditor(t, box)).newSession();
  assert.equal(session.commands.find(({ name }) => name === "greet").description, "Says hello.");
  assert.match((await session.prompt("/typo x")).text, /^```\n.*typo.algal.*progam.*\^/s);
});
