// Snapshots and repairs of a 20,000-file repository, beside the same steps on the git command line.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { built, sandbox } from "../support/algal.mjs";
import { median, row } from "../support/bench.mjs";
import { largeRepository, repository, scriptAgent, shell } from "../support/repository.mjs";

const ROUNDS = 2;
const LATER_ATTEMPTS = 4;
const EDIT = 'for n in 0 1 2 3 4 5 6 7 8 9; do echo "// $$" >>src/d$n/f$((n * 100 + 1)).c; done';

using box = sandbox();
largeRepository(box, 20_000);

function timed(action) {
  const start = performance.now();
  const value = action();
  return [performance.now() - start, value];
}

async function snapshots() {
  const samples = { first: [], later: [], git: [] };
  for (let round = 0; round < 5; round++) {
    const driver = spawn(built("bench/snapshot"), [join(box.home, "snapshots")], { cwd: box.dir, env: box.env });
    const lines = createInterface({ input: driver.stdout })[Symbol.asyncIterator]();
    for (const kind of ["first", "later"]) {
      shell(box, `${EDIT}; cp -p .git/index ../index`);
      driver.stdin.write("\n");
      const [tree, ms] = (await lines.next()).value.split(" ");
      const [gitMs, gitTree] = timed(() =>
        shell(box, "export GIT_INDEX_FILE=$PWD/../index; git add -A; git write-tree"),
      );
      assert.equal(tree, gitTree.trim());
      samples[kind].push(Number(ms));
      samples.git.push(gitMs);
    }
    driver.stdin.end();
  }
  shell(box, "git checkout -q .");
  const peer = { unit: "ms", peer: median(samples.git), peerName: "git add, write-tree", target: 1 };
  row({ what: "Snapshot of 20,000 files, ten edited: a session's first", ours: median(samples.first), ...peer });
  row({ what: "Snapshot of 20,000 files, ten edited: each later one", ours: median(samples.later), ...peer });
}

/** The time of each part of a repair. The agent notes when it starts, which divides one attempt from the next. */
function ourRepair(name, attempts) {
  const marks = join(box.home, `${name}.marks`);
  const agent = scriptAgent(`date +%s%3N >>${marks}; ${EDIT}`);
  const [total] = timed(() =>
    box.run(["repair", "run", name, "--check", "false", "--attempts", `${attempts}`, ...agent]).expect(1),
  );
  const starts = readFileSync(marks, "utf8").trim().split("\n").map(Number);
  return { total, later: starts.slice(1).map((start, index) => start - starts[index]) };
}

function gitRepair(name) {
  const [work, fresh] = [`../${name}-work`, `../${name}-fresh`];
  const steps = `git worktree add -q --detach ${work}; git worktree add -q --detach ${fresh}; cd ${work}; ${EDIT}
    git add -A; git diff --cached --binary >../patch; cd ${fresh}; git apply ../patch`;
  return timed(() => shell(box, steps))[0];
}

function repairs() {
  const samples = { ours: [], git: [] };
  for (let round = 0; round < ROUNDS; round++) {
    samples.ours.push(ourRepair(`one-${round}`, 1).total);
    samples.git.push(gitRepair(`git-${round}`));
  }
  const { later } = ourRepair("many", 1 + LATER_ATTEMPTS);
  const peer = { unit: "ms", peer: median(samples.git), peerName: "git command line" };
  row({
    what: "Repair of 20,000 files: all of a one-attempt run",
    ours: median(samples.ours),
    ...peer,
    target: 1 / 0.6,
  });
  row({ what: "Repair of 20,000 files: each later attempt", ours: median(later), ...peer, target: 10 });
}

function memory() {
  using small = sandbox();
  repository(small, { README: "" });
  const peakAfter = (bytes) => {
    const peak = join(small.home, `peak-${bytes}`);
    // The agent's parent is a keeper, and the keeper's is ALGAL.
    const agent = scriptAgent(`grep VmHWM /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/status >${peak}`);
    small.run(["repair", "run", "--attempts", "1", "--check", `head -c ${bytes} /dev/zero; false`, ...agent]).expect(1);
    return Number(readFileSync(peak, "utf8").match(/\d+/)[0]) / 1024;
  };
  const quiet = peakAfter("1");
  row({
    what: "Repair: peak memory when a check prints 500 MB",
    unit: "MiB",
    ours: peakAfter("500M"),
    limit: quiet + 1,
  });
}

await snapshots();
repairs();
memory();
