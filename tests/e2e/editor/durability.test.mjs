// Kills, cancels and a second editor. @tsan
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { choose, openEditor, textOf, toolCallsOf } from "../../support/editor.mjs";
import { modelServer } from "../../support/model.mjs";
import { seeded } from "../../support/random.mjs";
import { assertValid } from "../../support/schema.mjs";
import { isRunning, waitUntil } from "../../support/wait.mjs";
import { admitSend, ask, echo, publish } from "./organisms.mjs";

const PERMISSION = "session/request_permission";
const never = () => new Promise(() => {});
const isPermission = ({ method }) => method === PERMISSION;
const SEND = "echo sent >>outbox";
const SEND_AND_HANG = `${SEND}; if [ ! -e pid ]; then echo $$ >pid.new; mv pid.new pid; exec sleep 600; fi`;

async function prepare(t, { shell = SEND, script = "A draft." } = {}) {
  const box = sandbox(t);
  const model = await modelServer(t, script);
  for (const [name, organism] of Object.entries({ ask, publish, echo: echo({ a: "text" }) }))
    box.write(`organisms/${name}.algal.json`, organism);
  admitSend(box, shell);
  const open = (answer = choose("allow_once")) =>
    openEditor(t, box, { args: model.flags, handlers: { [PERMISSION]: answer } });
  const sent = () => (box.exists("outbox") ? box.read("outbox").split("\n").length - 1 : 0);
  return { box, model, open, sent };
}

/** Starts a turn that will never be answered. */
function abandon(session, text) {
  session.prompt(text).catch(() => {});
}

async function hangingTool(box) {
  await waitUntil(() => box.exists("pid"));
  return Number(box.read("pid"));
}

test("after a kill at a gate, the history is whole and the model is not asked again", async (t) => {
  const { box, model, open, sent } = await prepare(t);
  const first = await open(never);
  const { id } = await first.newSession();
  await first.kill();
  const second = await open(never);
  const session = await second.loadSession(id);
  await session.prompt("/echo before");
  abandon(session, "/publish news");
  await second.waitFor(isPermission);
  await second.kill();
  rmSync(box.path("organisms/publish.algal.json"));

  const loaded = await (await open()).loadSession(id);
  assert.equal(textOf(loaded.replay, "user_message_chunk"), "/echo before/publish news");
  assert.match(textOf(loaded.replay), /^before\s+This turn was interrupted/);
  assert.deepEqual(
    toolCallsOf(loaded.replay).map(({ status }) => status),
    ["completed", "failed"],
  );
  const turn = await loaded.prompt("/resume");
  assert.deepEqual([turn.outcome, turn.text, model.requests.length, sent()], ["complete", "sent", 1, 1]);
  assert.deepEqual(
    turn.toolCalls.map(({ title }) => title),
    ["Send?", "send.v1"],
  );
});

test("a write cut off by a kill leaves no child, and is settled by the person", async (t) => {
  const outcomes = [
    { answer: "not-done", outcome: "complete", sends: 2 },
    { answer: "failed", outcome: "failed", sends: 1 },
    { answer: "done", outcome: "complete", sends: 1, result: ' {"id":"by hand"}', text: "by hand" },
  ];
  const settle = async ({ answer, outcome, sends, result = "", text }) => {
    const { box, open, sent } = await prepare(t, { shell: SEND_AND_HANG });
    const first = await open();
    const session = await first.newSession();
    abandon(session, "/publish news");
    const pid = await hangingTool(box);
    await first.kill();
    await waitUntil(() => !isRunning(pid));

    const second = await open(choose("later"));
    const loaded = await second.loadSession(session.id);
    const undecided = await loaded.prompt("/resume");
    assert.match(undecided.text, /still unknown whether `send.v1` took effect/);
    assert.equal(undecided.outcome, "uncertain");
    assert.ok(second.calls(PERMISSION)[0].options.every(({ kind }) => kind === "reject_once"));
    assert.equal((await loaded.prompt("/echo not blocked")).text, "not blocked");

    second.handlers[PERMISSION] = choose(answer);
    const turn = await loaded.prompt(`/resume${result}`);
    assert.deepEqual([turn.outcome, sent()], [outcome, sends]);
    if (text) assert.equal(turn.text, text);
    assert.match((await loaded.prompt("/verify")).text, /^Verified 2 runs/);
  };
  await Promise.all(outcomes.map(settle));
});

test("a kill after any frame loses no turn and repeats no write", async (t) => {
  const { open, sent } = await prepare(t);
  const random = seeded();
  const answer = (request) =>
    choose(request.options.some(({ optionId }) => optionId === "yes") ? "yes" : "failed")(request);
  let editor = await open(answer);
  let session = await editor.newSession();
  for (let round = 1; round <= 10; round++) {
    const before = sent();
    const last = editor.frames.length + random.int(1, 15);
    abandon(session, `/publish round ${round}`);
    await editor.waitFor(({ result }) => editor.frames.length > last || result?.stopReason, editor.frames.length);
    await editor.kill();

    editor = await open(answer);
    session = await editor.loadSession(session.id);
    assert.equal(session.replay.filter(({ content }) => /^\/publish/.test(content?.text)).length, round);
    const turn = await session.prompt("/resume");
    const wasUnknown = editor.calls(PERMISSION).some(({ toolCall }) => /take effect/.test(toolCall.title));
    assert.equal(turn.outcome, wasUnknown ? "failed" : "complete", turn.text);
    assert.ok(wasUnknown ? sent() <= before + 1 : sent() === before + 1);
  }
  assert.match((await session.prompt("/verify")).text, /^Verified 10 runs[^.]*\.$/);
});

test("a cancel ends a turn whatever it is doing, and holds up no other session", async (t) => {
  const stall = {
    async *[Symbol.asyncIterator]() {
      yield "Half ";
      await never();
    },
  };
  const script = (body) => (JSON.stringify(body).includes("stall") ? { pieces: stall } : "A draft.");
  const { box, open } = await prepare(t, { shell: SEND_AND_HANG, script });
  const editor = await open(never);
  const [session, other] = await Promise.all([editor.newSession(), editor.newSession()]);
  const cancelled = async (text, underWay) => {
    const from = editor.frames.length;
    const turn = session.prompt(text);
    await underWay(from);
    session.cancel();
    const { stopReason, toolCalls } = await turn;
    assert.equal(stopReason, "cancelled");
    assert.ok(toolCalls.every(({ status }) => status === "completed" || status === "failed"));
  };

  await cancelled("/ask stall", () => {});
  await cancelled("/ask stall", (from) =>
    editor.waitFor(({ params }) => params?.update?.content?.text === "Half ", from),
  );
  await cancelled("/publish a", async (from) => {
    await editor.waitFor(isPermission, from);
    assert.equal((await other.prompt("/echo free")).text, "free");
    await assert.rejects(session.prompt("/echo second"), /a turn is running/);
  });
  editor.handlers[PERMISSION] = choose("yes");
  await cancelled("/resume", () => hangingTool(box));
  await waitUntil(() => !isRunning(Number(box.read("pid"))));
  assert.equal((await session.prompt("/echo next")).text, "next");
});

test("however the editor goes, the agent ends and leaves no child", async (t) => {
  const leave = async (how) => {
    const { box, open } = await prepare(t, { shell: SEND_AND_HANG });
    const editor = await open();
    const session = await editor.newSession();
    const turn = session.prompt("/publish news");
    const pid = await hangingTool(box);
    await how(editor, session);
    assert.equal((await turn).stopReason, "cancelled");
    await waitUntil(() => !isRunning(pid));
    (await editor.quit()).expect(0);
    assert.match(textOf((await (await open()).loadSession(session.id)).replay), /interrupted. `\/resume`/);
  };
  await Promise.all([
    leave((editor) => editor.quit()),
    leave((editor) => editor.kill("SIGTERM")),
    leave((_, session) => session.request("session/close")),
  ]);
});

test("two editors take turns in one session, and each is shown the other's", async (t) => {
  const { open } = await prepare(t);
  const gate = Promise.withResolvers();
  const [left, right] = await Promise.all([open((request) => gate.promise.then(() => choose("yes")(request))), open()]);
  const mine = await left.newSession();
  const waiting = mine.prompt("/publish news");
  await left.waitFor(isPermission);

  const theirs = await right.loadSession(mine.id);
  assert.match(textOf(theirs.replay), /running in another editor/);
  await assert.rejects(theirs.prompt("/resume"), /another editor/);
  await assert.rejects(
    right.request("session/delete", { sessionId: (await right.loadSession(mine.id)).id }),
    /another editor/,
  );
  await right.loadSession(mine.id);
  gate.resolve();
  assert.equal((await waiting).outcome, "complete");

  assert.equal((await theirs.prompt("/echo right")).text, "sentright");
  const turn = await mine.prompt("/echo left");
  assert.deepEqual([textOf(turn.updates, "user_message_chunk"), turn.text], ["/echo right", "rightleft"]);
  assert.match((await mine.prompt("/verify")).text, /^Verified 3 runs/);
});

test("a session is listed, shown, and exported as evidence that verifies elsewhere", async (t) => {
  const { box, open } = await prepare(t);
  const editor = await open();
  const session = await editor.newSession();
  const { receiptRef } = await session.prompt("/publish news");
  await session.prompt("/echo second");
  rmSync(`${box.algalHome}/tools.json`);

  const [listed] = box.ok(["session", "list"]).sessions;
  assert.deepEqual([listed.sessionId, listed.title, listed.turns], [session.id, "/publish news", 2]);
  const { turns } = box.ok(["session", "show", session.id.slice(0, 5)]);
  assert.deepEqual(
    turns.map(({ prompt, reply }) => [prompt, reply]),
    [
      ["/publish news", "sent"],
      ["/echo second", "second"],
    ],
  );
  assert.deepEqual(turns[0].runs, [{ process: `${session.id}-1-1`, status: "complete", receiptRef }]);
  box.fails(["session", "show", "nobody"], "STORE_MISS");
  assertValid("session", box.readJson(`${box.algalHome}/ext/sessions/${session.id}.json`));
  for (const line of readFileSync(`${box.algalHome}/ext/session-logs/${session.id}.log`, "utf8").trim().split("\n"))
    assertValid("session#/$defs/entry", JSON.parse(line.slice(line.indexOf("{"))));

  const evidence = assertValid("session-evidence", box.ok(["session", "export", session.id]));
  assert.equal(box.ok(["session", "export", session.id, "--from", "2"]).runs.length, 1);
  const elsewhere = sandbox(t);
  const check = (text) => ["process", "verify-evidence", elsewhere.write("evidence.json", text)];
  assert.deepEqual(
    elsewhere.ok(check(evidence)).runs.map(({ status }) => status),
    ["complete", "complete"],
  );
  assert.match(elsewhere.fails(check(JSON.stringify(evidence).replace("A draft.", "A daft."))).message, /runs\[0\]/);
  elsewhere.fails(check({ ...evidence, runs: evidence.runs.slice(1) }), "DIGEST_MISMATCH");

  const receipt = `${box.algalHome}/runs/${receiptRef.slice(7)}.json`;
  box.write(receipt, box.read(receipt).replaceAll("A draft.", "A daft."));
  const tampered = await session.prompt("/verify");
  assert.deepEqual([tampered.outcome, /does not verify/.test(tampered.text)], ["failed", true]);

  await session.request("session/delete");
  assert.deepEqual(box.ok(["process", "list"]).processes, []);
});

test("read-only mode refuses the host's own write tools", async (t) => {
  const { open, sent } = await prepare(t);
  const session = await (await open()).newSession();
  await session.request("session/set_mode", { modeId: "read-only" });
  assert.match((await session.prompt("/publish news")).text, /Cell `send` failed.*read-only mode/s);
  assert.equal(sent(), 0);
});
