// Whether a commit slows down as an application's history grows.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempDisposableSync } from "node:fs";
import { built } from "../support/algal.mjs";
import { desk } from "../support/applications.mjs";
import { median, row } from "../support/bench.mjs";

const commit = (store, count) =>
  execFileSync(built("bench/application"), [store, String(count)], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map(Number);

const app = desk(undefined, { create: false });
using box = app.box;
// The history is built in memory, where syncs are free, and then copied to the disk.
using quick = mkdtempDisposableSync("/dev/shm/algal-bench-");
app.ok(`create release.json --dir ${quick.path}`);
const [young, old] = [box.path("young"), box.path("old")];
commit(quick.path, 30);
cpSync(quick.path, young, { recursive: true });
commit(quick.path, 3960);
cpSync(quick.path, old, { recursive: true });
execFileSync("sync", ["--file-system", old]);

const turns = Array.from({ length: 21 }, () => [commit(young, 1)[0], commit(old, 1)[0]]);
row({
  what: "Application commit at state 4,000",
  unit: "ms",
  ours: median(turns.map(([, late]) => late)),
  peer: median(turns.map(([early]) => early)),
  peerName: "at state 40",
  target: 0.5,
});
