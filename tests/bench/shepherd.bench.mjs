// What watching costs in quota, time and memory, against the stand-in for GitHub.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { built, sandbox } from "../support/algal.mjs";
import { row, time } from "../support/bench.mjs";
import { startGithub } from "../support/github.mjs";
import { waitUntil } from "../support/wait.mjs";

const HOUR_MS = 3_600_000;

async function withShepherd(jobs, measure) {
  using box = sandbox();
  using hub = await startGithub();
  Object.assign(box.env, hub.env);
  hub.workflow("CI", Object.fromEntries(Array.from({ length: jobs }, (_, index) => [`job ${index}`, "queued"])));
  const shepherd = async (...args) => (await box.runAsync(["shepherd", ...args])).expect(0).json;
  await shepherd("start", "pr", "o/r#1");
  await measure({ box, hub, shepherd });
}

await withShepherd(2000, async ({ hub, shepherd }) => {
  hub.finish();
  const { result } = await shepherd("tick", "pr");
  row({
    what: "Shepherd: check runs read, of 2,000",
    unit: "runs",
    ours: result.checks,
    limit: 2000,
    higherIsBetter: true,
  });
  const from = hub.requests.length;
  await shepherd("tick", "pr");
  const { rest, graphql } = hub.spent(from);
  row({ what: "Shepherd: REST quota of a poll with no change", unit: "requests", ours: rest, limit: 0 });
  row({ what: "Shepherd: GraphQL queries of a poll with no change", unit: "queries", ours: graphql, limit: 1 });
  const ms = await time(() => shepherd("tick", "pr"), { runs: 3, warmups: 0 });
  row({ what: "Shepherd: that poll of 2,000 check runs, as a command", unit: "ms", ours: ms });
});

// The worst case: something has changed at every poll.
for (const limit of [5000, 1000])
  await withShepherd(250, async ({ box, hub }) => {
    hub.hourlyLimit = limit;
    const driver = spawn(built("bench/shepherd"), [box.algalHome, "pr"], {
      env: box.env,
      stdio: ["pipe", "pipe", "inherit"],
    });
    const times = createInterface({ input: driver.stdout })[Symbol.asyncIterator]();
    for (let poll = 0, elapsedMs = 0; elapsedMs < HOUR_MS; poll++) {
      Object.assign(hub.checks[poll], { status: "completed", conclusion: "success" });
      driver.stdin.write("\n");
      elapsedMs = Number((await times.next()).value);
      assert.ok(elapsedMs > 0);
    }
    driver.stdin.end();
    const { rest, graphql } = hub.spent();
    const what = `Shepherd: a busy simulated hour, of a limit of ${limit.toLocaleString("en-US")}`;
    row({ what, unit: "%", ours: (100 * Math.max(rest, graphql)) / limit, limit: 5 });
  });

await withShepherd(30, async ({ box, hub, shepherd }) => {
  const numbers = Array.from({ length: 199 }, (_, index) => index + 2).values();
  const startSome = async () => {
    for (const number of numbers) await shepherd("start", `o/r#${number}`);
  };
  await Promise.all(Array.from({ length: 4 }, startSome));
  const worker = box.start(["process", "work", "--dir", box.algalHome]);
  await waitUntil(() => hub.spent().graphql >= 200, "a poll of each", 300_000);
  const [, kib] = readFileSync(`/proc/${worker.pid}/status`, "utf8").match(/VmHWM:\s+(\d+)/);
  row({ what: "Shepherd: peak RSS of a worker with 200 pull requests", unit: "MiB", ours: kib / 1024, limit: 30 });
  worker.kill();
  await worker.done;
});
