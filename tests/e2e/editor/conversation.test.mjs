// What a model remembers, and what the person has allowed, across kills and long sessions. @tsan
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { choose, openEditor, textOf } from "../../support/editor.mjs";
import { modelServer } from "../../support/model.mjs";
import { assertValid } from "../../support/schema.mjs";
import { waitUntil } from "../../support/wait.mjs";
import { echo } from "./organisms.mjs";

const PERMISSION = "session/request_permission";
const never = () => new Promise(() => {});
const call = (name, inputs) => ({ calls: [{ name, arguments: inputs }] });
const shell = (command) => call("shell_run_v1", { command });
const write = call("fs_write_v1", { path: "new.txt", content: "new" });

async function prepare(t, script) {
  const box = sandbox(t);
  const model = await modelServer(t, script);
  const open = (answer = choose("allow_once")) =>
    openEditor(t, box, { args: model.flags, handlers: { [PERMISSION]: answer } });
  const lastSeen = () => JSON.stringify(model.requests.at(-1).body.messages);
  return { box, model, open, lastSeen };
}

test("after a kill in a stream, the person and the model both have the conversation", async (t) => {
  const half = async function* () {
    yield "It is";
    await never();
  };
  const script = ["Noted.", shell("echo ran >>log; echo 41"), { pieces: half() }, "It is 41.", "Tern."];
  const { box, open, lastSeen } = await prepare(t, script);
  const first = await open();
  const session = await first.newSession();
  await session.prompt("The word is tern.");
  session.prompt("Count.").catch(() => {});
  await first.waitFor(({ params }) => params?.update?.content?.text === "It is");
  await first.kill();

  const loaded = await (await open()).loadSession(session.id);
  assert.match(textOf(loaded.replay), /^Noted.It is\s+This turn was interrupted/);
  const turn = await loaded.prompt("/resume");
  assert.match(turn.text, /^It is 41\./);
  assert.deepEqual([turn.toolCalls, box.read("log")], [[], "ran\n"]);
  await loaded.prompt("Which word?");
  assert.match(lastSeen(), /The word is tern.*Noted.*Count.*echo 41.*It is 41.*Which word/);
  assert.equal(lastSeen().match(/echo 41/g).length, 1);
  assert.doesNotMatch(lastSeen(), /resume|nterrupted/);
});

test("a kill while a tool waits for permission needs no settling; one while it runs does", async (t) => {
  const { box, open, lastSeen } = await prepare(t, [shell("echo ran >>log; sleep 600"), "Finished."]);
  const first = await open(never);
  const session = await first.newSession();
  session.prompt("Go.").catch(() => {});
  await first.waitFor(({ method }) => method === PERMISSION);
  await first.kill();

  const second = await open();
  (await second.loadSession(session.id)).prompt("/resume").catch(() => {});
  await waitUntil(() => box.exists("log") && box.read("log"));
  await second.kill();
  assert.deepEqual(
    second.calls(PERMISSION).map(({ options }) => options[0].optionId),
    ["allow"],
  );

  const third = await open(choose("done"));
  assert.match((await (await third.loadSession(session.id)).prompt("/resume")).text, /^Finished\./);
  assert.match(lastSeen(), /says that it took effect/);
  assert.equal(box.read("log"), "ran\n");
});

test("a mode decides without asking", async (t) => {
  const { box, open } = await prepare(
    t,
    Array(3)
      .fill([write, shell("touch ran"), "Done."])
      .flat(),
  );
  const editor = await open(choose("reject_once"));
  const session = await editor.newSession();
  const expected = { "read-only": [false, false, 0], "accept-edits": [true, false, 1], "allow-all": [true, true, 1] };
  for (const [modeId, state] of Object.entries(expected)) {
    await session.request("session/set_mode", { modeId });
    await session.prompt("Go.");
    assert.deepEqual([box.exists("new.txt"), box.exists("ran"), editor.calls(PERMISSION).length], state, modeId);
  }
});

test('"always" outlives the agent, holds for one folder, and can be taken back', async (t) => {
  const { box, open } = await prepare(
    t,
    Array(4)
      .fill([shell("true"), "Done."])
      .flat(),
  );
  const first = await open(choose("allow_always"));
  await (await first.newSession()).prompt("Go.");
  await first.kill();
  for (const file of globSync(`${box.algalHome}/ext/permissions/*`)) assertValid("permissions", box.readJson(file));

  const editor = await open();
  const asks = async (session) => {
    const before = editor.calls(PERMISSION).length;
    await session.prompt("Go.");
    return editor.calls(PERMISSION).length > before;
  };
  const session = await editor.newSession();
  assert.deepEqual([await asks(session), await asks(await editor.newSession({ cwd: box.home }))], [false, true]);
  assert.match((await session.prompt("/permissions")).text, /Always allowed.*true/s);
  await session.prompt("/permissions reset");
  assert.equal(await asks(session), true);
});

test("a conversation far past the window goes on, and its start is still within reach", async (t) => {
  const { box, open, lastSeen, model } = await prepare(t, [call("history_read_v1", { query: "tern" }), "Tern."]);
  box.write("organisms/echo.algal.json", echo({ a: "text" }));
  const session = await (await open()).newSession();
  await session.prompt("/echo The word is tern.");
  for (let turn = 0; turn < 8; turn++) await session.prompt(`/echo ${"filler ".repeat(15_000)}`);
  assert.equal((await session.prompt("Which word?")).text, "Tern.");
  assert.doesNotMatch(JSON.stringify(model.requests[0].body.messages), /tern\./);
  assert.match(lastSeen(), /The word is tern/);
});
