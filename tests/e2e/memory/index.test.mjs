import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, rmSync, truncateSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { digest } from "../../support/canonical.mjs";
import { modelServer } from "../../support/model.mjs";
import { organism } from "../../support/organisms.mjs";
import { seeded } from "../../support/random.mjs";
import { waitUntil } from "../../support/wait.mjs";

const INDEX = ["index", "--docs", "docs"];
const top = (box, query) => box.ok(["search", query]).hits[0];
const wordsOf = (text) => text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);

/** The local embedder and the score, written the plain way. */
function embed(text) {
  const counts = Array(384).fill(0);
  for (const word of wordsOf(text)) {
    for (let start = 0; start + 3 <= word.length; start++) {
      let hash = 0xcbf29ce484222325n;
      for (const byte of Buffer.from(word.slice(start, start + 3)))
        hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
      counts[Number(hash % 384n)] += hash % 2n ? -1 : 1;
    }
  }
  const norm = Math.sqrt(dot(counts, counts)) || 1;
  return counts.map((count) => Math.fround(count / norm));
}

function score(query, text) {
  const [a, b] = [embed(query), embed(text)];
  const wanted = new Set(wordsOf(query));
  const overlap = wanted.intersection(new Set(wordsOf(text))).size / wanted.size;
  return 0.65 * (dot(a, b) / (Math.sqrt(dot(a, a)) * Math.sqrt(dot(b, b))) || 0) + 0.35 * overlap;
}

function recaller(box, program, embedder) {
  const cell = {
    id: "find",
    kind: "recall",
    inputs: {},
    query: { contract: "algal.expr.v1", program },
    k: 1,
    embedder,
  };
  return box.write("recall.json", organism("recaller", [cell], []));
}

test("a passage has its exact score, however its file was saved", (t) => {
  const box = sandbox(t);
  assert.deepEqual(box.run(["search", "anything"]).expect(1).json.hits, []);
  assert.equal(box.exists(".algal"), false);
  box.write("docs/a.md", "\uFEFFRetry\r\nit");
  box.write("docs/empty.md", "");
  const totals = { sources: 2, chunks: 1, embedded: 1, reused: 0 };
  assert.deepEqual(box.ok(INDEX), { ok: true, model: "algal/local-trigram-384", dimension: 384, ...totals });
  const hit = { score: 0.5730420832022665, source: "doc:a.md", seq: 0, snippet: "Retry it" };
  assert.deepEqual(box.ok(["search", "retry timeout"]).hits, [hit]);
});

test("through any series of edits, a search ranks as a full scan would", (t) => {
  const box = sandbox(t);
  const random = seeded(4);
  const words = ["retry", "timeout", "socket", "lease", "a", "of", "journal", "replay", "x9", "Budget"];
  const phrase = (most) => random.array(random.int(1, most), () => random.pick(words)).join(" ");
  const texts = new Map();
  for (let round = 0; round < 24; round++) {
    for (let edit = 0; edit < (round ? 3 : 40); edit++) {
      const name = `${random.int(0, 60)}.txt`;
      texts.set(name, phrase(6));
      box.write(`docs/${name}`, texts.get(name));
    }
    const gone = random.pick([...texts.keys()]);
    texts.delete(gone);
    rmSync(box.path("docs", gone));
    const totals = box.ok(INDEX);
    assert.equal(totals.chunks, texts.size);
    assert.ok(round === 0 || totals.embedded <= 3);

    const query = phrase(3);
    const id = ([source]) => digest(`algal/local-trigram-384|${source}|0`);
    const ranked = [...texts].map(([name, text]) => [`doc:${name}`, score(query, text)]);
    ranked.sort((a, b) => b[1] - a[1] || (id(a) < id(b) ? -1 : 1));
    const { hits } = box.ok(["search", query, "-k", "5"]);
    assert.deepEqual(
      hits.map((hit) => [hit.source, hit.score]),
      ranked.slice(0, 5),
    );
  }
  assert.ok(globSync(box.path(".algal/semantic-index/local/*")).length <= 10);
});

test("source files in any script are found, and what is ignored or secret is not", (t) => {
  const box = sandbox(t);
  const texts = {
    "src/pool.c": "int drain_pool(void);",
    "ru.md": "Повторите запрос позже",
    "zh.md": "连接超时后请重试请求",
    "fr.md": "Le cafe\u0301 est fermé",
  };
  const hidden = {
    "build/out.txt": "x",
    "run.log": "x",
    ".env": "x",
    "a.bin": "x\0",
    "key.pem": "-----BEGIN PRIVATE KEY-----\nx",
  };
  for (const [name, text] of Object.entries({ ...texts, ...hidden })) box.write(`docs/${name}`, text);
  box.write(".git/HEAD", "");
  box.write(".gitignore", "*.log\n");
  box.write("docs/.gitignore", "build/\n");
  assert.equal(box.ok(INDEX).sources, 4);
  const found = ["drain pool", "ЗАПРОС", "超时", "CAFÉ"].map((query) => top(box, query));
  assert.deepEqual(
    found.map(({ source }) => source.slice(4)),
    Object.keys(texts),
  );
  for (const hit of found) assert.ok(hit.score > 0.35);
});

test("the clone's and the user's own ignore rules count, below those of .gitignore", (t) => {
  const box = sandbox(t);
  const git = (...args) => execFileSync("git", args, { cwd: box.dir, env: box.env });
  const indexed = () => {
    box.ok(INDEX);
    return box
      .ok(["search", "x"])
      .hits.map(({ source }) => source.slice(4))
      .sort();
  };
  for (const name of ["clone", "user", "chosen", "kept"]) box.write(`docs/${name}`, "x");
  git("init", "-q");
  box.env.XDG_CONFIG_HOME = `${box.home}/settings`;
  box.write(`${box.home}/settings/git/ignore`, "user\n");
  box.write(`${box.home}/ignore`, "chosen\n");
  box.write(".git/info/exclude", "/docs/clone\nkept\n");
  box.write(".gitignore", "!kept\n");
  assert.deepEqual(indexed(), ["chosen", "kept"]);
  git("config", "core.excludesFile", "~/ignore");
  assert.deepEqual(indexed(), ["kept", "user"]);
});

test("a hit shows the text that matched, and a recall cell gets it or a stored value", (t) => {
  const box = sandbox(t);
  const paragraphs = Array.from(
    { length: 60 },
    (_, index) => `Section ${index}. ${"Nothing to see here. ".repeat(20)}`,
  );
  box.write("docs/long.md", paragraphs.with(42, `${paragraphs[42]}The walrus guards the key.`).join("\n\n"));
  const value = { note: "Pelicans prefer mackerel" };
  box.ok(["store", "put", box.write("value.json", value)]);
  box.ok(INDEX);
  assert.match(top(box, "walrus guards").snippet, /^….*walrus guards/);

  const recall = (query) => box.ok(["run", recaller(box, query), "--recall"]);
  assert.match(recall("walrus guards").cells.find.outputs.out.hits[0].text, /The walrus guards the key/);
  const receipt = recall("pelicans");
  assert.deepEqual([receipt.cells.find.outputs.ref, receipt.effects[0].executor], [digest(value), "recall:local"]);
  rmSync(box.path(".algal/semantic-index"), { recursive: true });
  assert.equal(box.ok(["verify", box.write("receipt.json", receipt), "recall.json"]).ok, true);
  assert.equal(
    box.run(["run", recaller(box, "x", "gateway"), "--recall"]).expect(1).json.failure.code,
    "EFFECT_UNBOUND",
  );
});

test("a damaged index is named, and made again", (t) => {
  const box = sandbox(t);
  box.write("docs/a.md", "Retry it");
  for (const pattern of ["catalogue", "????????????????"]) {
    box.ok(INDEX);
    truncateSync(globSync(box.path(".algal/semantic-index/local", pattern))[0], 40);
    assert.match(box.fails(["search", "retry"], "IO_FAILED").message, /algal index/);
    assert.equal(box.ok(INDEX).embedded, 1);
  }
});

test("an endpoint embeds only what is new, and a killed update leaves the index whole", async (t) => {
  const box = sandbox(t);
  const model = await modelServer(t, ({ input }) => {
    const data = input.map((text, index) => ({ index, embedding: /cat|kitten/.test(text) ? [1, 0] : [0, 1] }));
    return input.includes("hang") ? undefined : { json: { data } };
  });
  const remote = ["--embedder", "gateway:tiny", "--embedder-url", model.url];
  const run = async (...args) => (await box.runAsync(args)).expect(0).json;
  box.write("docs/cat.md", "a cat");
  await run(...INDEX, ...remote);
  box.write("docs/dog.md", "a dog");
  await run(...INDEX, ...remote);
  assert.deepEqual(
    model.requests.map(({ body }) => body),
    ["a cat", "a dog"].map((text) => ({ model: "tiny", input: [text] })),
  );

  box.write("docs/cat.md", "hang");
  const update = box.start([...INDEX, ...remote]);
  await waitUntil(() => model.requests.length === 3);
  update.kill("SIGKILL");
  await update.done;
  assert.deepEqual((await run("search", "kitten", ...remote)).hits[0], {
    score: 0.65,
    source: "doc:cat.md",
    seq: 0,
    snippet: "a cat",
  });
  const receipt = await run("run", recaller(box, "kitten", "gateway:tiny"), "--recall", ...remote.slice(1));
  assert.equal(receipt.cells.find.outputs.out.hits[0].text, "a cat");
});
