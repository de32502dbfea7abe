// @tsan: snapshots are taken on a turn's thread and on the one that opens a session.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { choose, openEditor } from "../../support/editor.mjs";
import { repository, shell } from "../../support/repository.mjs";
import { standIn } from "../../support/stand-in.mjs";
import { waitUntil } from "../../support/wait.mjs";

async function open(t, turns, files = { value: "broken\n", list: "1\n2\n3\n4\n5\n" }) {
  const box = sandbox(t);
  if (files) repository(box, files);
  const agent = standIn(box, { turns });
  const editor = await openEditor(t, box, { args: agent.flags });
  return { box, agent, editor, session: await editor.newSession() };
}

const diffsOf = (call) =>
  call.content.filter(({ type }) => type === "diff").map(({ path, oldText, newText }) => [path, oldText, newText]);

test("a turn ends with all that it changed, and /undo reverses turn by turn around the person's edits", async (t) => {
  const { box, session } = await open(t, [
    [{ run: "sed -i s/1/one/ list; echo new >new" }],
    [{ run: "rm value" }],
    [{ say: "Hi" }],
  ]);
  box.write("mine", "before\n");
  const describeGit = () => shell(box, "find .git -printf '%p %s %T@\\n' | sort");
  const before = describeGit();
  assert.deepEqual(diffsOf((await session.prompt("Edit")).toolCalls.at(-1)), [
    [box.path("list"), "1\n2\n3\n4\n5\n", "one\n2\n3\n4\n5\n"],
    [box.path("new"), null, "new\n"],
  ]);
  await session.prompt("Remove");
  assert.deepEqual((await session.prompt("Talk")).toolCalls, []);
  assert.match((await session.prompt("/diff")).text, /Turn 2.*deleted file mode/s);
  assert.match((await session.prompt("/diff 1")).text, /^-1\n\+one$/m);

  shell(box, "sed -i s/5/five/ list");
  await session.prompt("/undo");
  assert.deepEqual([box.read("value"), box.exists("new")], ["broken\n", true]);
  await session.prompt("/undo");
  assert.deepEqual([box.read("list"), box.exists("new"), box.read("mine")], ["1\n2\n3\n4\nfive\n", false, "before\n"]);
  assert.match((await session.prompt("/undo")).text, /nothing to undo/);
  assert.equal(describeGit(), before);
});

test("/undo does not delete the only copy of an ignored file that the turn moved", async (t) => {
  const turn = [{ run: "mv .env settings; mv value renamed; echo new >new" }];
  const { box, session } = await open(t, [turn], { ".gitignore": ".env\n", value: "kept\n" });
  shell(box, "echo mine >.env; touch -d yesterday .env value");
  await session.prompt("Move");
  await session.prompt("/undo");
  assert.deepEqual([box.read("settings"), box.read("value")], ["mine\n", "kept\n"]);
  assert.deepEqual([box.exists("renamed"), box.exists("new")], [false, false]);
});

test("in read-only mode /undo changes nothing", async (t) => {
  const { box, session } = await open(t, [[{ write: "value", text: "new\n" }]]);
  await session.prompt("Edit");
  await session.request("session/set_mode", { modeId: "read-only" });
  assert.match((await session.prompt("/undo")).text, /read-only/);
  assert.equal(box.read("value"), "new\n");
});

test("on a conflict /undo changes nothing and names the file", async (t) => {
  const { box, session } = await open(t, [[{ run: "echo agent | tee value list" }]]);
  await session.prompt("Edit");
  box.write("value", "mine\n");
  assert.match((await session.prompt("/undo")).text, /conflict in value/);
  assert.equal(box.read("list"), "agent\n");
});

test("a turn that a crash cut short can be undone after a restart", async (t) => {
  const { box, agent, editor, session } = await open(t, [[{ write: "value", text: "half\n" }, { hang: true }]]);
  session.prompt("Edit").catch(() => {});
  await waitUntil(() => box.read("value") === "half\n");
  await editor.kill();
  const loaded = await (await openEditor(t, box, { args: agent.flags })).loadSession(session.id);
  assert.match((await loaded.prompt("/undo")).text, /Undid turn 1.*interrupted/);
  assert.equal(box.read("value"), "broken\n");
});

test("a second editor that opens the session does not cut the running turn's patch short", async (t) => {
  const turn = [{ write: "first", text: "" }, { run: "until test -e .git/go; do sleep 0.02; done; touch second" }];
  const { box, agent, session } = await open(t, [turn]);
  const running = session.prompt("Edit");
  await waitUntil(() => box.exists("first"));
  await (await openEditor(t, box, { args: agent.flags })).loadSession(session.id);
  box.write(".git/go", "");
  await running;
  await session.prompt("/undo");
  assert.deepEqual([box.exists("first"), box.exists("second")], [false, false]);
});

test("outside a repository the turn works, and says that there is no undo", async (t) => {
  const { box, session } = await open(t, [[{ write: "value", text: "new\n" }]], null);
  assert.match((await session.prompt("Edit")).text, /no undo/);
  assert.match((await session.prompt("/undo")).text, /no undo/);
  assert.equal(box.read("value"), "new\n");
});

test("/repair asks once about commands, shows the diff and the checks, and applies only on approval", async (t) => {
  const { box, agent, editor, session } = await open(t, [
    [{ run: "true" }, { run: "echo near >value" }],
    [{ run: "echo fixed >value" }],
  ]);
  editor.handlers["session/request_permission"] = (request) =>
    choose(request.toolCall.kind === "edit" ? "reject_once" : "allow_once")(request);
  assert.match((await session.prompt("/repair grep fixed value")).text, /Nothing was changed/);
  const [commands, approval, ...others] = editor.calls("session/request_permission").map(({ toolCall }) => toolCall);
  assert.deepEqual([commands.kind, others], ["execute", []]);
  assert.deepEqual(diffsOf(approval), [[box.path("value"), "broken\n", "fixed\n"]]);
  assert.match(approval.content[0].content.text, /grep fixed value. passed/);
  assert.equal(box.read("value"), "broken\n");

  editor.handlers["session/request_permission"] = choose("allow_once");
  await session.prompt('/repair check="grep fixed value"');
  assert.deepEqual([box.read("value"), agent.prompts().length], ["fixed\n", 2]);
  await session.prompt("/undo");
  assert.equal(box.read("value"), "broken\n");
});

test("/repair puts an attempt whose agent died to the person", async (t) => {
  const { box, editor, session } = await open(t, [[{ write: "value", text: "fixed\n" }, { exit: 1 }]]);
  await session.prompt("/repair grep -q fixed value");
  assert.match(editor.calls("session/request_permission")[1].toolCall.title, /not seen to end/);
  assert.equal(box.read("value"), "fixed\n");
});
