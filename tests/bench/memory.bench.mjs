// Searching and updating an index of 50,000 passages.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, globSync } from "node:fs";
import { sandbox } from "../support/algal.mjs";
import { row, time } from "../support/bench.mjs";
import { seeded } from "../support/random.mjs";

const FILES = 2500;
const PASSAGES_EACH = 20;

const random = seeded(1);
const words = random.array(20_000, () =>
  random.array(random.int(2, 9), () => random.pick("abcdefghijklmnopqrstuvwxyz")).join(""),
);
/** As in prose, a few words are common and most are rare. */
const phrase = (length) => random.array(length, () => words[Math.floor(words.length ** random.float()) - 1]).join(" ");

using box = sandbox();
for (let file = 0; file < FILES; file++)
  box.write(`docs/${file % 50}/${file}.md`, random.array(PASSAGES_EACH, () => phrase(400).slice(0, 1200)).join("\n\n"));

const index = (store) => box.ok(["index", "--docs", "docs", "--dir", `store-${store}`]);
const build = await time((store) => assert.equal(index(store).chunks, FILES * PASSAGES_EACH), { runs: 3 });
const files = globSync(box.path("store-3/semantic-index/local/*"));
const read = await time(() => execFileSync("cat", files, { stdio: "ignore" }));

for (const length of [3, 100]) {
  const queries = random.array(10, () => phrase(length));
  const ours = await time((run) => box.ok(["search", queries[run], "--dir", "store-3"]));
  row({
    what: `Search 50,000 passages for ${length} words`,
    unit: "ms",
    ours,
    peer: read,
    peerName: "to read the index",
    target: 0.5,
  });
}

const update = await time(() => {
  appendFileSync(box.path("docs/7/7.md"), " edited");
  assert.equal(index(3).embedded, 1);
});
row({ what: "Index again after one edit", unit: "ms", ours: update, peer: build, peerName: "to build it", target: 10 });
