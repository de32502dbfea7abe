// Eight workers drain one store while everything that can go wrong does. CROWD=N sets how many processes there are.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { sandbox, sanitized } from "../../support/algal.mjs";
import { createCrowd, verifyCrowd } from "../../support/crowd.mjs";
import { sql, startPostgres, useStore } from "../../support/postgres.mjs";
import { lines } from "../../support/processes.mjs";
import { seeded } from "../../support/random.mjs";
import { waitUntil } from "../../support/wait.mjs";

const PROCESSES = Number(process.env.CROWD ?? (sanitized ? 200 : 600));
const WORKERS = 8;
const ROUNDS = 20;
const CELLS = ["first", "second"];
// A command executor counts as a write. This one leaves its request in a file, with a single append.
const HOLD = 'while [ -e hold ]; do touch "$PGAPPNAME"; sleep 0.02; done';
// A worker may be killed between starting it and sending the request, and then there is nothing to write.
const READ = 'read -r request; [ -n "$request" ] || exit 1';
const WRITE = ["--executor-cmd", `${READ}; printf '%s\\n' "$request" >>writes; ${HOLD}; echo '"done"'`];
const WORK = ["process", "work", "--max-recoveries", "8", ...WRITE];

const callOf = ({ cellId, context }) => `${context.inputs.name} ${cellId}`;

test("through kills, freezes, cut connections and crashes of the server, no write happens twice", async (t) => {
  await using server = await startPostgres();
  const box = useStore(sandbox(t), server.newDatabase());
  const random = seeded(12);
  const count = (query) => Number(sql(box.url, `SELECT count(*) FROM ${query}`));
  const due = () => count("algal.entries WHERE shelf = 'ext/due'");
  const sessionsOf = ({ name }) => `pg_stat_activity WHERE application_name = '${name}'`;
  const isListening = (worker) => count(`${sessionsOf(worker)} AND state = 'idle' AND query ~ 'algal.watch'`);
  let created = 0;
  const addWork = () => {
    const from = created;
    created = Math.min(PROCESSES, from + Math.ceil(PROCESSES / ROUNDS));
    createCrowd(box, CELLS, from, created);
  };

  let hired = 0;
  const hire = async () => {
    const name = `worker${hired++}`;
    const env = { ALGAL_LEASE_SECONDS: "2", PGAPPNAME: name };
    const worker = Object.assign(box.start(WORK, { env, timeout: 0 }), { name });
    await waitUntil(() => isListening(worker));
    return worker;
  };
  const workers = await Promise.all(random.array(WORKERS, hire));

  const kill = async () => {
    const index = Math.floor(random.float() * WORKERS);
    workers[index].kill("SIGKILL");
    workers[index] = await hire();
  };
  const cut = () =>
    sql(box.url, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name ~ '^worker.*[02468]$'");
  const crash = async () => {
    await server.crash();
    await server.start();
  };
  const collect = () => assert.equal(box.ok(["store", "gc", "--all"]).removed, 0);

  // One worker is caught inside a write, and kept frozen until the server has taken its lease.
  box.write("hold", "");
  addWork();
  const caught = await waitUntil(() => workers.find(({ name }) => box.exists(name)));
  caught.kill("SIGSTOP");
  rmSync(box.path("hold"));
  await waitUntil(
    () => !count(`pg_locks WHERE locktype = 'advisory' AND pid IN (SELECT pid FROM ${sessionsOf(caught)})`),
  );
  caught.kill("SIGCONT");

  // Work comes in rounds, so that each trouble meets busy workers on a machine of any speed.
  const troubles = [kill, cut, kill, collect, kill, crash, kill, cut, kill, kill];
  for (let round = 0; created < PROCESSES; round++) {
    await waitUntil(() => due() < PROCESSES / ROUNDS);
    addWork();
    await troubles[round % troubles.length]();
  }
  await waitUntil(() => due() === 0, "the store to drain", 280_000);
  const logs = [];
  for (const worker of workers) {
    await waitUntil(() => isListening(worker));
    worker.kill("SIGTERM");
    logs.push((await worker.done).expect(0).stderr);
  }
  assert.ok(!logs.join().includes(server.password));

  const writes = lines(box, "writes").map((line) => callOf(JSON.parse(line)));
  const written = new Set(writes);
  assert.equal(written.size, writes.length);
  const ends = verifyCrowd(box);
  assert.equal(ends.length, PROCESSES);
  let unknown = 0;
  for (const [name, status] of ends) {
    let finished = CELLS;
    if (status !== "complete") {
      const { effects } = box.ok(["process", "journal", name]);
      const { path, state, repeatable } = effects.at(-1).record;
      assert.deepEqual([status, state, repeatable], ["uncertain", "started", false]);
      finished = CELLS.slice(0, CELLS.indexOf(path));
      unknown++;
    }
    for (const cell of finished) assert.ok(written.has(`${name} ${cell}`));
  }
  // A trouble can leave at most one write unknown for each worker.
  assert.ok(unknown > 0 && unknown <= ROUNDS * WORKERS, `${unknown} unknown writes`);
  t.diagnostic(`${PROCESSES - unknown} complete, ${unknown} with an unknown write`);
  assert.deepEqual(box.ok(["store", "check"]).problems, []);
});
