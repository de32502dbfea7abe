// A failure at every write, sync, link and rename. tests/faults/application/main.c says what must hold after each.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { globSync, mkdtempDisposableSync } from "node:fs";
import { availableParallelism } from "node:os";
import { describe, test } from "node:test";
import { promisify } from "node:util";
import { built } from "../../support/algal.mjs";
import { desk } from "../../support/applications.mjs";

async function follow(t, plan) {
  const { box } = desk(t, { create: false });
  const inputs = { args: { change: { lines: 1 } } };
  for (const name of globSync("*.json", { cwd: box.dir })) inputs[name] = box.readJson(name);
  for (const name of globSync("*.algal", { cwd: box.dir })) inputs[name] = box.ok(["compile", name]);
  using folder = mkdtempDisposableSync("/dev/shm/algal-faults-");
  const args = [plan, box.write("inputs", inputs), folder.path];
  return JSON.parse((await promisify(execFile)(built("application-faults"), args)).stdout).faults;
}

describe("an application survives", { concurrency: availableParallelism() }, () => {
  for (const plan of ["death", "eio", "power-cut"])
    test(`${plan} at every call to the disk`, async (t) => assert.ok((await follow(t, plan)) > 200));
});

test("the scenario catches a disk whose syncs do nothing", (t) =>
  assert.rejects(follow(t, "lying-disk"), /lying-disk at call/));
