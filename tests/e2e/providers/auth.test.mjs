// Keys: the environment, then the vault, then a private file. PATH holds only stand-ins, so no real vault is touched.
import assert from "node:assert/strict";
import { chmodSync, linkSync, renameSync, statSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { runCell, writeEach } from "../../support/cell.mjs";
import { admit, modelServer } from "../../support/model.mjs";
import { sandboxWithOnly } from "../../support/programs.mjs";

const KEY = "sk-very-secret-1234";
const VAULT = `echo "$*" >>vault.log
case $1 in store) cat >vault;; lookup) cat vault;; clear) rm vault;; esac`;

test("with no vault, each provider's key goes to a private file, and can be forgotten", (t) => {
  const box = sandboxWithOnly(t, { "secret-tool": "exit 1" });
  for (const provider of ["openai", "openrouter", "gateway", "jev"]) {
    const location = `${box.algalHome}/credentials/${provider}.key`;
    const stored = box.ok(["auth", provider], { input: `\uFEFF${KEY}\r\n` });
    assert.deepEqual(stored, { ok: true, provider, stored: "file", location, hint: "…1234" });
    assert.deepEqual([box.read(location), statSync(location).mode & 0o777], [`${KEY}\n`, 0o600]);
  }
  assert.equal(box.ok(["auth", "jev", "--status"], { env: { TYPESAFE_API_KEY: "from-the-env" } }).source, "env");
  assert.deepEqual(box.ok(["auth", "jev", "--forget"]).removed, ["file"]);
  assert.deepEqual(box.run(["auth", "jev", "--forget"]).expect(1).json.removed, []);
  assert.deepEqual(
    box.ok(["auth"]).providers.map((status) => status.configured),
    [true, true, true, false],
  );
});

test("the vault is preferred, and gets the key on standard input only", (t) => {
  const box = sandboxWithOnly(t, { "secret-tool": VAULT, xclip: `echo ${KEY}` });
  assert.equal(box.ok(["auth", "jev", "--clipboard"]).stored, "keychain");
  assert.deepEqual([box.read("vault"), box.exists(box.algalHome)], [KEY, false]);
  assert.match(box.read("vault.log"), /lookup service algal\.jev account typesafe/);
  assert.doesNotMatch(box.read("vault.log"), /secret/);
  assert.equal(box.ok(["auth", "jev", "--status"]).source, "keychain");
  assert.deepEqual(box.ok(["auth", "jev", "--forget"]).removed, ["keychain"]);
});

test("a key is refused as an argument or when malformed, and is not repeated", (t) => {
  const box = sandboxWithOnly(t);
  const errors = [
    box.fails(["auth", "jev", KEY]),
    box.fails(["auth", KEY]),
    ...["", "short", `${KEY}\n${KEY}`, KEY.repeat(2000)].map((input) =>
      box.fails(["auth", "jev"], undefined, { input }),
    ),
  ];
  for (const { message } of errors) assert.doesNotMatch(message, /secret/);
  assert.equal(box.exists(box.algalHome), false);
});

test("a key file that others could read or replace is not used", (t) => {
  const tamperings = [
    (file) => chmodSync(file, 0o644),
    (file) => chmodSync(dirname(file), 0o755),
    (_file, home) => chmodSync(home, 0o777),
    (file, home) => {
      renameSync(file, `${home}/elsewhere`);
      symlinkSync(`${home}/elsewhere`, file);
    },
    (file, home) => linkSync(file, `${home}/second`),
  ];
  for (const tamper of tamperings) {
    const box = sandboxWithOnly(t);
    tamper(box.ok(["auth", "jev"], { input: KEY }).location, box.algalHome);
    box.fails(["auth", "jev", "--status"], "IO_FAILED");
  }
});

test("a stored key is sent to its own service, and to no other", async (t) => {
  const box = sandboxWithOnly(t);
  const [mine, other] = [await modelServer(t, "a"), await modelServer(t, { status: 401 })];
  const gateway = () => runCell(box, ["--gateway-model", "a/b"], { env: { ALGAL_GATEWAY_URL: mine.url } });
  assert.match((await gateway()).stderr, /run `algal auth gateway`, or set AI_GATEWAY_API_KEY/);
  box.ok(["auth", "gateway"], { input: "gateway-key" });
  box.ok(["auth", mine.url], { input: "endpoint-key" });
  await gateway();
  await runCell(box, mine.flags);
  assert.deepEqual(
    mine.requests.map(({ headers }) => headers.authorization),
    ["Bearer gateway-key", "Bearer endpoint-key"],
  );
  assert.match((await runCell(box, other.flags)).stderr, /wants a key: run `algal auth http/);
  assert.equal(other.requests[0].headers.authorization, undefined);
});

test("a key in the vault reaches the service", async (t) => {
  const box = sandboxWithOnly(t, { "secret-tool": VAULT });
  const model = await modelServer(t, "a");
  box.ok(["auth", model.url], { input: KEY });
  (await box.runAsync([...writeEach(box, ["a", "b"]), ...model.flags])).expect(0);
  assert.deepEqual(
    model.requests.map(({ headers }) => headers.authorization),
    [`Bearer ${KEY}`, `Bearer ${KEY}`],
  );
});

test("doctor describes the program, checks each executor and gives the remedy", async (t) => {
  const box = sandboxWithOnly(t, { helper: "touch ran" });
  const plain = box.ok(["doctor"]);
  assert.deepEqual([plain.runtime, plain.native, plain.legacyWireContract], ["algal", true, "algal.organism.v1"]);
  assert.match(plain.note, /algal setup/);

  const model = await modelServer(t, ({ model }) =>
    model === "small" ? "ok" : { status: 404, error: "model not found" },
  );
  admit(box, {
    a: model.entry,
    b: { ...model.entry, model: "huge" },
    c: { kind: "command", argv: ["helper"] },
    d: { kind: "command", argv: ["absent"] },
  });
  const { executors } = (await box.runAsync(["doctor"])).expect(1).json;
  assert.deepEqual(
    executors.map(({ ok }) => ok),
    [true, false, true, false],
  );
  assert.match(executors[1].remedy, /unknown model huge/);
  assert.deepEqual([box.exists("ran"), box.exists(".algal")], [false, false]);
});
