// Approvals, tools, mailboxes, routes, loops and fallbacks.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { decision, program, resultOf, run } from "./programs.mjs";

/** A tool that leaves a line in `calls` each time, and prints `output`. */
function writeTool(box, inputs, outputs, output) {
  const signature = { inputs, outputs, effect: "write", cost: 1, maxOutputBytes: 999 };
  const exec = `cmd:cat >>calls; echo >>calls; ${output ? `echo '${JSON.stringify(output)}'` : "exit 1"}`;
  return ["--tools", box.write("tools.json", { "t.v1": { signature, exec } })];
}

const callsOf = (box) =>
  (box.exists("calls") ? box.read("calls").trim().split("\n") : []).map((line) => JSON.parse(line).inputs);

test("the new keywords are still names wherever they could be before", (t) => {
  const box = sandbox(t);
  const names = "ask wait send repeat via catch yield until tool on to inbox outbox max_rounds".split(" ");
  const body = `${names.map((name) => `let ${name} = true`).join("\n")}
    let all = [${names.map((name) => `if ${name} { ${name} } else { 0 }`).join(", ")}]
    let said = generate "Say." using repeat via "any"
    return { all: all, said: said }`;
  box.write("main.algal", program(body));
  assert.deepEqual(resultOf(run(box, { responses: { "b16-said": "ok" } })), { all: names.map(() => true), said: "ok" });
});

test("else if is a nested if", (t) => {
  const box = sandbox(t);
  const digestOf = (body) =>
    box.ok(["digest", "-"], { input: program(body, { parameters: "n: json", result: "text" }) }).digest;
  for (const last of ['"c"', 'generate "c" using n'])
    assert.equal(
      digestOf(`return if n < 1 { "a" } else if n < 2 { "b" } else { ${last} }`),
      digestOf(`return if n < 1 { "a" } else { if n < 2 { "b" } else { ${last} } }`),
    );
});

test("a process waits at ask, and does only what the answer allows", (t) => {
  const box = sandbox(t);
  const tools = writeTool(box, { note: "text" }, { id: "text" }, { id: "7" });
  const body = `let answer = ask "Publish?" using { note: "hi" } as choice { publish, later }
    return if answer == "publish" { let done = call post using { note: "hi" } yield done.id } else { "kept" }`;
  box.write(
    "main.algal",
    program(body, { result: "text", before: 'tool post(note: text) -> { id: text } from "t.v1"\n' }),
  );
  for (const [answer, calls] of [
    ["later", []],
    ["publish", [{ note: "hi" }]],
  ]) {
    box.ok(["process", "create", answer, "main.algal", ...tools]);
    assert.equal(box.run(["process", "tick", answer, ...tools]).json.process.status, "suspended");
    box.ok(["process", "answer", answer, answer]);
    box.ok(["process", "schedule", ...tools]);
    assert.equal(box.ok(["process", "inspect", answer]).process.status, "complete");
    assert.deepEqual(callsOf(box), calls);
  }
});

test("a tool's outputs make a record, with null for one that it leaves out", (t) => {
  const box = sandbox(t);
  const inputs = { "file-name": "text", in: { type: "choice", labels: ["a", "b"] } };
  const flags = writeTool(box, inputs, { text: "text", extra: "json" }, { text: "hi" });
  const before =
    'tool t(file_name: text, at: choice { a, b } as "in") -> { body: text as "text", extra: json } from "t.v1"\n';
  box.write("main.algal", program('return call t using { file_name: "x", at: "b" }', { before }));
  assert.deepEqual(resultOf(run(box, { flags })), { body: "hi", extra: null });
  assert.deepEqual(callsOf(box), [{ "file-name": "x", in: "b" }]);
  assert.equal(box.ok(["compile", "main.algal"]).key, "organism:main");
  box.fails(["check", "main.algal"], "TOOL_UNKNOWN");
});

test("when a tool gives none of its outputs, text fails and json is null, but nothing is skipped", (t) => {
  const box = sandbox(t);
  const flags = writeTool(box, { n: "json" }, { id: "text" }, {});
  box.write(
    "main.algal",
    program("return call t using { n: 1 }", { before: 'tool t(n: json) -> { id: text } from "t.v1"\n' }),
  );
  assert.equal(resultOf(run(box, { flags })).code, "EXPR_FAILED");
  box.write(
    "main.algal",
    program("return call t using { n: 1 }", { before: 'tool t(n: json) -> { id: json } from "t.v1"\n' }),
  );
  assert.deepEqual(resultOf(run(box, { flags })), { id: null });
});

test("a declaration that does not fit the host's tool is an error at the declaration", (t) => {
  const box = sandbox(t);
  const flags = writeTool(box, { query: "text", limit: { type: "json", optional: true } }, { rows: "json" }, {});
  const cases = {
    "(qeury: text) -> { rows: json }": /^main.algal:1:8: t.v1 has no input qeury; did you mean `query`/,
    "(query: json) -> { rows: json }": /the port query of t.v1 has the type text/,
    "(query: text) -> { count: json }": /has no output count; it has rows/,
    "(limit: json) -> { rows: json }": /needs the input query/,
  };
  for (const [ports, message] of Object.entries(cases)) {
    box.write("main.algal", program("return 1", { before: `tool t${ports} from "t.v1"\n` }));
    assert.match(box.fails(["check", "main.algal", ...flags], "PARSE_FAILED").message, message);
  }
});

test("a tool with no inputs runs only in its arm", (t) => {
  const box = sandbox(t);
  const flags = writeTool(box, {}, { now: "json" }, { now: 5 });
  const before = 'tool clock() -> { now: json } from "t.v1"\n';
  box.write(
    "main.algal",
    program("return if go { call clock using {} } else { 0 }", { parameters: "go: json", before }),
  );
  assert.deepEqual([resultOf(run(box, { input: { go: false }, flags })), callsOf(box)], [0, []]);
  assert.deepEqual([resultOf(run(box, { input: { go: true }, flags })), callsOf(box)], [{ now: 5 }, [{}]]);
});

test("a process waits on a mailbox in a loop and an arm, and sends to another", (t) => {
  const box = sandbox(t);
  const [jobs, done] = ["jobs", "done"].map((name) => box.ok(["mailbox", "create", name]));
  const body = `return repeat sum from 0 max_rounds 5 {
      let more = if sum < 100 { wait on jobs } else { 0 }
      let sent = send to done using sum + more
      yield sum + more
    } until more == 0`;
  box.write("main.algal", program(body, { parameters: "jobs: inbox, done: outbox" }));
  box.ok([
    "process",
    "create",
    "p",
    "main.algal",
    "--args",
    box.write("args.json", { input: { jobs: jobs.receive, done: done.send } }),
  ]);
  for (const [number, status] of [
    [40, "suspended"],
    [70, "complete"],
  ]) {
    box.ok(["mailbox", "send", jobs.send, box.write("message.json", `${number}`)]);
    box.ok(["process", "schedule"]);
    assert.equal(box.ok(["process", "inspect", "p"]).process.status, status);
  }
  assert.deepEqual(
    [0, 1, 2].map(() => box.ok(["mailbox", "receive", done.receive]).message),
    [40, 110, 110],
  );
});

test("via sends a step to the executor of that name", (t) => {
  const box = sandbox(t);
  const answering = (text) => ({ kind: "command", argv: ["sh", "-c", `cat >/dev/null; echo '"${text}"'`] });
  const executors = { quick: answering("from quick"), deep: answering("from deep") };
  const host = box.write("host.json", { contract: "algal.host.v1", executors, defaultExecutor: "quick" });
  box.write(
    "main.algal",
    program('let a = generate "A" using 1\n let b = generate "B" using 1 via "deep"\n return [a, b]'),
  );
  assert.deepEqual(resultOf(box.ok(["run", "main.algal", "--host", host])), ["from quick", "from deep"]);
});

test("repeat stops at its test or its limit, nests, and sees the names around it", (t) => {
  const box = sandbox(t);
  const body = `let step = 2
    return if go {
      repeat total from 0 max_rounds 4 {
        let inner = repeat n from total max_rounds 3 { yield n + step } until false
        yield inner
      } until total >= goal
    } else { -1 }`;
  box.write("main.algal", program(body, { parameters: "go: json, goal: json" }));
  const totals = [
    [true, 0],
    [true, 7],
    [true, 999],
    [false, 0],
  ].map(([go, goal]) => resultOf(run(box, { input: { go, goal } })));
  assert.deepEqual(totals, [6, 12, 24, -1]);
});

test("catch takes the place of a failed step, and only then", (t) => {
  const box = sandbox(t);
  const body = `let d = decide "?" using 1 as choice { a: "", b: "" } catch { decide "?" using 2 as choice { b: "", a: "" } }
    let words = generate "Say." using d.value catch problem { problem.code }
    let ratio = 1 / n catch { null }
    return [d.value, words, ratio]`;
  box.write("main.algal", program(body, { parameters: "n: json", calls: 3 }));
  const good = run(box, { input: { n: 2 }, responses: { "try-1-decide": decision("a", "b"), "try-2": "fine" } });
  assert.deepEqual([resultOf(good), good.work.agentCalls], [["a", "fine", 0.5], 2]);
  for (const first of [{}, { "try-1-decide": decision("neither", "a", "b") }]) {
    const responses = { ...first, "try-1-fallback-decide": decision("b", "a") };
    assert.deepEqual(resultOf(run(box, { input: { n: 0 }, responses })), ["b", "EFFECT_UNBOUND", null]);
  }
});

test("catch covers a tool, a call, an each and a repeat, within an arm too", (t) => {
  const box = sandbox(t);
  const flags = writeTool(box, { n: "json" }, { id: "json" }, null);
  box.write("bad.algal", program("return 1 / n", { parameters: "n: json" }));
  const before = 'import bad from "./bad.algal"\ntool t(n: json) -> { id: json } from "t.v1"\n';
  const steps = [
    "call t using { n: 0 }",
    "call bad using { n: 0 }",
    "each bad over n in [1, 0] using {} max_items 2",
    "repeat n from 1 max_rounds 3 { yield 1 / n - 1 } until false",
  ];
  for (const step of steps) {
    box.write(
      "main.algal",
      program(`return if go { ${step} catch { 8 } } else { 9 }`, { parameters: "go: json", before }),
    );
    assert.deepEqual(
      [true, false].map((go) => resultOf(run(box, { input: { go }, flags }))),
      [8, 9],
      step,
    );
  }
});
