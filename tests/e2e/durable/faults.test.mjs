// A failure at every write, sync, link and rename of one scenario. tests/faults/main.c lists what must hold after each.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempDisposableSync } from "node:fs";
import { availableParallelism } from "node:os";
import { describe, test } from "node:test";
import { promisify } from "node:util";
import { built } from "../../support/algal.mjs";

async function follow(plan) {
  // The simulator keeps its own account of what is durable, so a real disk would only be slower.
  using folder = mkdtempDisposableSync("/dev/shm/algal-faults-");
  return JSON.parse((await promisify(execFile)(built("faults"), [plan, folder.path])).stdout);
}

describe("a process survives", { concurrency: availableParallelism() }, () => {
  for (const plan of ["death", "enospc", "eio", "power-cut", "partial-power-cut", "death-then-power-cut"])
    test(`${plan} at every call to the disk`, async () => {
      const { faults, settlements } = await follow(plan);
      assert.ok(faults > 200 && settlements > 0, `${faults} faults, ${settlements} settlements`);
    });

  test("death in the middle of every write", async () => assert.ok((await follow("torn-write")).faults > 50));

  test("a short count from every write, with nothing to settle", async () => {
    const { faults, settlements } = await follow("short-write");
    assert.deepEqual([faults > 50, settlements], [true, 0]);
  });
});

test("the simulator catches a disk whose syncs do nothing", () =>
  assert.rejects(follow("lying-disk"), /lying-disk at call/));
