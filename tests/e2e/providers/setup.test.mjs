// `algal setup`, by flags and by questions. PATH holds only stand-ins, and no default address is ever accepted.
import assert from "node:assert/strict";
import { lstatSync, mkdirSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { binary } from "../../support/algal.mjs";
import { CHOICE, runCell } from "../../support/cell.mjs";
import { admit, modelServer } from "../../support/model.mjs";
import { sandboxWithOnly } from "../../support/programs.mjs";
import { assertValid } from "../../support/schema.mjs";
import { standIn } from "../../support/stand-in.mjs";

const hostOf = (box) => assertValid("host", box.readJson(`${box.algalHome}/host.json`));
const answering = (box, answers, env) => box.runAsync(["setup"], { input: `${answers.join("\n")}\n`, env });

test("flags write a host file that later runs use, and give the editor's settings", async (t) => {
  const box = sandboxWithOnly(t);
  const model = await modelServer(t, "set up");
  const report = box.ok(["setup", ...model.flags, "--decide"]);
  assert.deepEqual(hostOf(box).executors, { local: { ...model.entry, decide: true, timeoutMs: 600_000 } });
  const { command, args, env } = report.editorSettings.agent_servers.ALGAL;
  assert.deepEqual([command, args, env], [binary, ["acp"], { ALGAL_HOME: box.algalHome }]);
  assert.equal((await runCell(box, [])).out, "set up");
});

test("running it again adds to the file, through a link, and a broken file is left alone", (t) => {
  const box = sandboxWithOnly(t);
  const mine = { kind: "scripted", responses: {} };
  box.write("dotfiles.json", { $schema: "host.schema.json", contract: "algal.host.v1", executors: { mine } });
  mkdirSync(box.algalHome);
  symlinkSync(box.path("dotfiles.json"), `${box.algalHome}/host.json`);
  assert.equal(box.ok(["setup", "--jev"]).defaultExecutor, "mine");
  assert.equal(box.ok(["setup", "--gateway-model", "a/b", "--keep-default"]).defaultExecutor, "mine");
  assert.equal(box.ok(["setup", "--openrouter-model", "a/b", "--name", "far"]).defaultExecutor, "far");
  assert.deepEqual(Object.keys(hostOf(box).executors), ["far", "gateway", "jev", "mine"]);
  assert.ok(lstatSync(`${box.algalHome}/host.json`).isSymbolicLink() && hostOf(box).$schema);

  for (const broken of ['{"executors":', box.read(admit(box, { odd: { kind: "other" } }))]) {
    box.write("dotfiles.json", broken);
    assert.match(box.fails(["setup", "--jev"]).message, /host\.json/);
    assert.equal(box.read("dotfiles.json"), broken);
  }
});

test("nothing is written when the questions go unanswered or a flag is wrong", (t) => {
  const box = sandboxWithOnly(t);
  assert.match(box.fails(["setup"]).message, /setup --help/);
  assert.match(box.fails(["setup", "--agent", "claude"]).message, /--install/);
  assert.match(box.fails(["setup", "--base-url", "http://model.invalid", "--model", "m"]).message, /plain HTTP/);
  assert.equal(box.exists(box.algalHome), false);
});

test("a server's own models are offered, and the choice is tried", async (t) => {
  const box = sandboxWithOnly(t);
  const model = await modelServer(t, [{ json: { data: [{ id: "tiny" }, { id: "big" }] } }, { status: 400 }, "ok"]);
  const { stderr } = (await answering(box, ["99", "1", "nonsense", model.url, "2", ""])).expect(0);
  assert.match(stderr, /2\. big.*big answered/s);
  assert.equal(hostOf(box).executors.local.model, "big");
});

test("a server that wants a key gets one, and a wrong key is reported at once", async (t) => {
  const box = sandboxWithOnly(t);
  const model = await modelServer(t, (_body, { method }) => (method === "GET" ? { json: {} } : { status: 401 }));
  const { stderr, stdout } = (await answering(box, ["1", model.url, "secret-key", "small", "n"])).expect(1);
  assert.match(stderr, /key was refused/);
  assert.equal(model.requests[2].headers.authorization, "Bearer secret-key");
  assert.doesNotMatch(stderr + stdout + JSON.stringify(hostOf(box)), /secret/);
});

test("a key in the environment is offered first, and kept for an editor that lacks it", async (t) => {
  const box = sandboxWithOnly(t);
  const model = await modelServer(t, "ok");
  const env = { ALGAL_OPENROUTER_URL: model.url };
  const { stderr } = (await answering(box, ["", "", "", ""], { ...env, OPENROUTER_API_KEY: "secret-key" })).expect(0);
  assert.match(stderr, /1\. OpenRouter +key found in OPENROUTER_API_KEY/);
  assert.equal((await runCell(box, [], { env })).out, "ok");
  assert.equal(model.requests[1].headers.authorization, "Bearer secret-key");
});

test("an agent's adapter is installed on request, stored by its absolute path, and also classifies", async (t) => {
  const npm = `echo "$*" >npm.log; mkdir -p "$4/bin"; cp "$ADAPTER/claude-agent-acp" "$4/bin"`;
  const box = sandboxWithOnly(t, { claude: "", npm });
  const agent = standIn(box, { turns: [[{ say: '{"value":"bug"}' }]] });
  const ADAPTER = agent.installAs("claude-agent-acp").PATH.split(":")[0];
  const { stderr } = (await answering(box, ["1", "y"], { ADAPTER })).expect(0);
  assert.match(stderr, /1\. Claude Code +needs its ACP adapter/);
  assert.match(box.read("npm.log"), /^install .* @agentclientprotocol\/claude-agent-acp$/m);
  assert.deepEqual(hostOf(box).executors.claude.argv, [`${box.algalHome}/agents/bin/claude-agent-acp`]);
  assert.equal((await runCell(box, [], { cell: CHOICE })).out, "bug");
});
