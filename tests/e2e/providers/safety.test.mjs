// Failures, waits, limits and secrets. @tsan
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { sandbox } from "../../support/algal.mjs";
import { ask, runCell, writeCell, writeEach } from "../../support/cell.mjs";
import { delta, modelServer } from "../../support/model.mjs";
import { waitUntil } from "../../support/wait.mjs";

const KEY = "sk-very-secret-0123456789";
const withKey = { flags: ["--credential-env", "MY_KEY", "--write"], env: { MY_KEY: KEY } };
const busy = (status, headers) => ({ status, headers });

test("a failure records its status, tells its cause, and repeats nothing that the server said", async (t) => {
  const cases = [
    [401, {}, /key was refused: put a valid one in MY_KEY/],
    [402, {}, /no credit/],
    [429, { code: "insufficient_quota" }, /no credit/],
    [403, {}, /denied/],
    [404, { code: "model_not_found" }, /unknown model small/],
    [404, {}, /base URL/],
    [400, { code: "context_length_exceeded" }, /context is too long/],
    [500, { type: "exceed_context_size_error" }, /context is too long/],
    [400, { type: "small does not support tools" }, /tool calling is off/],
    [504, {}, /try again later/],
  ];
  for (const [status, error, cause] of cases) {
    const result = await ask(t, { status, error: { message: `Incorrect ${KEY}`, ...error } }, withKey);
    assert.equal(result.model.requests[0].headers.authorization, `Bearer ${KEY}`);
    assert.match(result.effect.error.message, new RegExp(`HTTP ${status}\\)?$`));
    assert.match(result.stderr, cause);
    assert.equal(result.sent.length, 1);
    const stored = globSync(result.box.path(".algal/**/*")).filter((path) => statSync(path).isFile());
    assert.notEqual(stored.length, 0);
    for (const text of [result.stdout, result.stderr, ...stored.map((path) => readFileSync(path, "utf8"))])
      assert.doesNotMatch(text, /secret|Incorrect/i);
  }
});

test("a missing or malformed key sends nothing", async (t) => {
  for (const env of [{}, { MY_KEY: `${KEY}\r\nX-Injected: 1` }]) {
    const { failure, stderr, sent } = await ask(t, "a", { ...withKey, env });
    assert.deepEqual([failure.code, sent], ["EFFECT_UNBOUND", []]);
    assert.match(stderr, /MY_KEY/);
    assert.doesNotMatch(stderr, /secret/);
  }
  const { model } = await ask(t, "a", { env: { OPENAI_API_KEY: KEY } });
  assert.equal(model.requests[0].headers.authorization, undefined);
});

test("a server that is not running is named as the cause", async (t) => {
  const model = await modelServer(t, "a");
  model.close();
  const { failure, stderr } = await runCell(sandbox(t), model.flags);
  assert.deepEqual([failure.code, failure.message], ["EFFECT_FAILED", "cannot connect"]);
  assert.match(stderr, /is the server running/);
});

test("a busy service is waited for as it asks, visibly, and within the deadline", async (t) => {
  const times = [];
  const script = [
    busy(502),
    busy(429, { "retry-after-ms": "150", "retry-after": "9999" }),
    busy(503, { "retry-after": new Date(0).toUTCString() }),
    busy(500, { "retry-after": "0" }),
    "ok",
  ];
  const waited = await ask(t, () => script[times.push(performance.now()) - 1]);
  assert.deepEqual([waited.out, waited.json.effects.length], ["ok", 1]);
  assert.ok(times[2] - times[1] >= 145);
  const notices = waited.stderr.match(/\d+; waiting [\d.]+/g);
  assert.deepEqual(notices, ["502; waiting 0.5", "429; waiting 0.15", "503; waiting 0", "500; waiting 0"]);

  for (const after of ["3600", new Date(Date.now() + 3_600_000).toUTCString(), "9".repeat(400)]) {
    const { failure, stderr, sent } = await ask(t, busy(429, { "retry-after": after }));
    assert.deepEqual([failure.message, sent.length], ["provider returned HTTP 429", 1]);
    assert.match(stderr, /would pass the cell's deadline/);
  }
});

test("redirects are not followed, and loopback does not go through a proxy", async (t) => {
  const other = await modelServer(t, "a");
  const { failure } = await ask(t, busy(307, { location: `${other.url}/chat/completions` }), withKey);
  assert.equal(failure.message, "provider returned HTTP 307");
  const proxy = new URL(other.url).origin;
  assert.equal((await ask(t, "direct", { env: { http_proxy: proxy, ALL_PROXY: proxy } })).out, "direct");
  assert.equal(other.connections, 0);
});

test("caps apply while reading, to endless and to compressed replies", async (t) => {
  const endless = (start, piece) => (_body, _request, response) => {
    const more = (error) => error || response.destroyed || response.write(piece, more);
    response.writeHead(200).write(start, more);
  };
  const bomb = (_body, _request, response) =>
    void response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(`{"a":"${"a".repeat(1e6)}"}`));
  const filler = "x".repeat(999);
  const scripts = [
    endless('{"a":"', filler),
    endless("data: ", filler),
    endless(":\n", delta({ content: filler })),
    endless(":\n", `: ${filler}\n\n`),
    endless(" ", " ".repeat(999)),
    bomb,
  ];
  for (const script of scripts) {
    const { effect } = await ask(t, script, { entry: { maxResponseBytes: 5000 } });
    assert.deepEqual([effect.error.code, effect.retryable], ["BUDGET_EXHAUSTED", false]);
    assert.match(effect.error.message, /response exceeds/);
  }
  const framed = await ask(t, { pieces: Array(200).fill("a") }, { entry: { maxResponseBytes: 5000 } });
  assert.equal(framed.out.length, 200);
});

test("the shorter of the entry's and the cell's deadlines ends a silent request", async (t) => {
  for (const options of [{ entry: { timeoutMs: 100 } }, { cell: { budget: { maxEffectMs: 100 } } }])
    assert.equal((await ask(t, () => {}, options)).failure.message, "the request timed out");
});

test("a cancel ends a request, or a wait, that would go on for minutes", async (t) => {
  for (const reply of [undefined, busy(429, { "retry-after": "100" })]) {
    const box = sandbox(t);
    const model = await modelServer(t, () => reply);
    const child = box.start([...writeCell(box), ...model.flags], { timeout: 60_000 });
    await waitUntil(() => model.requests.length);
    child.kill("SIGINT");
    const result = await child.done;
    assert.deepEqual([result.signal, result.json.outcome, model.requests.length], [null, "suspended", 1]);
  }
});

test("HTTPS needs a trusted certificate for the right name", async (t) => {
  const box = sandbox(t);
  const serve = (name, address) => {
    const [key, cert] = [box.path(`${name}.key`), box.path(`${name}.pem`)];
    const subject = ["-subj", `/CN=${name}`, "-addext", `subjectAltName=${address}`];
    const fresh = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key, "-out", cert];
    execFileSync("openssl", ["req", "-x509", ...fresh, ...subject], { stdio: "ignore" });
    return modelServer(t, "safe", { tls: { key: readFileSync(key), cert: readFileSync(cert) } });
  };
  const [good, misnamed] = [await serve("good", "IP:127.0.0.1"), await serve("misnamed", "DNS:other.invalid")];
  const trusting = (model, name) => runCell(box, model.flags, { env: { SSL_CERT_FILE: box.path(`${name}.pem`) } });
  for (const refused of [await trusting(good, "misnamed"), await trusting(misnamed, "misnamed")])
    assert.match(refused.stderr, /certificate is not trusted/);
  assert.deepEqual([good.requests, misnamed.requests], [[], []]);
  assert.equal((await trusting(good, "good")).out, "safe");
});

test("--jobs has several requests open at once, and gives the sequential receipt", async (t) => {
  const box = sandbox(t);
  const together = Promise.withResolvers();
  const model = await modelServer(t, async (body) => {
    if (model.requests.length === 4) together.resolve();
    await together.promise;
    return `about ${body.messages[1].content.length}`;
  });
  const items = Array.from({ length: 12 }, (_, index) => "x".repeat(index));
  const command = [...writeEach(box, items), ...model.flags];
  const parallel = (await box.runAsync([...command, "--jobs", "4"])).expect(0);
  assert.equal(model.requests.length, 12);
  assert.ok(model.connections <= 5);
  assert.equal((await box.runAsync(command)).stdout, parallel.stdout);
});
