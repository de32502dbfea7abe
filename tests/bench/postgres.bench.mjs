// The shared store beside its peers on one server that syncs: steps a second, more workers, and more processes.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { sandbox } from "../support/algal.mjs";
import { median, row, time } from "../support/bench.mjs";
import { createCrowd } from "../support/crowd.mjs";
import { sql, startPostgres, useStore } from "../support/postgres.mjs";
import { createWaiter, tick } from "../support/processes.mjs";
import { runSteps, STEPS, timeLangGraph } from "./steps.mjs";

const PEER_STEPS = 400;
const perSecond = (count, ms) => (count * 1000) / ms;

async function timeDbos(url) {
  const { DBOS } = await import("@dbos-inc/dbos-sdk");
  const count = async () => {
    let value = 0;
    while (value < PEER_STEPS) value = await DBOS.runStep(async () => value + 1, { name: "add" });
    return value;
  };
  const workflow = DBOS.registerWorkflow(count, { name: "count" });
  DBOS.setConfig({ name: "bench", systemDatabaseUrl: url, logLevel: "error", runAdminServer: false });
  await DBOS.launch();
  const ms = await time(async () => assert.equal(await workflow(), PEER_STEPS), { runs: 3 });
  await DBOS.shutdown();
  return ms;
}

async function timeCheckpointer(url) {
  const { PostgresSaver } = await import("@langchain/langgraph-checkpoint-postgres");
  const checkpointer = PostgresSaver.fromConnString(url);
  await checkpointer.setup();
  const ms = await timeLangGraph(checkpointer, PEER_STEPS, { durability: "sync" });
  await checkpointer.end();
  return ms;
}

async function durableSteps(server) {
  using box = sandbox();
  const ms = median(runSteps(box, server.newDatabase()).map(({ ours }) => ours));
  const ours = {
    what: "Durable steps of one process, on PostgreSQL",
    unit: "/s",
    ours: perSecond(STEPS, ms),
    target: 3,
    higherIsBetter: true,
  };
  row({ ...ours, peer: perSecond(PEER_STEPS, await timeDbos(server.newDatabase())), peerName: "DBOS" });
  row({ ...ours, peer: perSecond(PEER_STEPS, await timeCheckpointer(server.newDatabase())), peerName: "LangGraph" });
}

/** Processes a second, from launching the workers until they have said that `count` are complete. */
async function drain(box, workerCount, count, flags = []) {
  const start = performance.now();
  const workers = Array.from({ length: workerCount }, () => box.start(["process", "work", ...flags]));
  let left = count;
  await new Promise((resolve, reject) => {
    for (const worker of workers)
      createInterface({ input: worker.stderr }).on("line", (line) => {
        if (!line.endsWith(": complete")) reject(new Error(line));
        if (--left === 0) resolve();
      });
  });
  const ms = performance.now() - start;
  for (const worker of workers) worker.kill("SIGTERM");
  await Promise.all(workers.map(({ done }) => done));
  return perSecond(count, ms);
}

async function moreWorkers(server) {
  using box = useStore(sandbox(), server.newDatabase());
  const slow = ["--executor-cmd", `read -r request; sleep 0.1; echo '"done"'`];
  createCrowd(box, ["wait"], 0, 30);
  const peer = await drain(box, 1, 30, slow);
  createCrowd(box, ["wait"], 30, 270);
  const ours = await drain(box, 8, 240, slow);
  row({
    what: "Processes with a 100 ms effect, 8 workers",
    unit: "/s",
    ours,
    peer,
    peerName: "1 worker",
    target: 7,
    higherIsBetter: true,
  });
}

/** Running 100,000 to their wait would take minutes, so one is, and its head, record and mark are repeated. */
function addWaiting(box, from, to) {
  sql(
    box.url,
    `INSERT INTO algal.entries (shelf, kind, name, bytes)
     SELECT replace(shelf, 'processes/waiting', 'processes/p' || n || 'w'), kind,
       CASE WHEN kind = 'mark' THEN 'p' || n || 'w' WHEN shelf = 'values' THEN encode(sha256(n::text::bytea), 'hex') ELSE name END, bytes
     FROM generate_series(${from + 1}, ${to}) AS n, algal.entries
     WHERE shelf = 'processes/waiting' OR name IN ('waiting', '${box.ok(["process", "inspect", "waiting"]).digest.slice(7)}');
     CHECKPOINT`,
  );
}

async function moreProcesses(server) {
  using box = useStore(sandbox(), server.newDatabase());
  createWaiter(box, "waiting");
  tick(box, "waiting");
  const BATCH = 200;
  let created = 0;
  const timeClaims = async () => {
    const samples = [];
    for (; samples.length < 3; created += BATCH) {
      createCrowd(box, [], created, created + BATCH);
      samples.push(1000 / (await drain(box, 1, BATCH)));
    }
    return median(samples);
  };
  addWaiting(box, 0, 1000);
  const peer = await timeClaims();
  addWaiting(box, 1000, 100_000);
  const ours = await timeClaims();
  row({
    what: "Claiming and ticking a process, among 100,000 waiting",
    unit: "ms",
    ours,
    peer,
    peerName: "among 1,000",
    target: 0.8,
  });
}

await using server = await startPostgres({ fsync: "on" });
// Spawning slows as this process grows, so the peers are loaded last.
await moreWorkers(server);
await moreProcesses(server);
await durableSteps(server);
