// Waiting on a state of the world instead of for a length of time, so that tests pass on a busy machine.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Polls `condition`, which may be async, and returns its first truthy value. */
export async function waitUntil(condition, what = String(condition), timeoutMs = 60_000) {
  const deadline = performance.now() + timeoutMs;
  while (performance.now() < deadline) {
    const value = await condition();
    if (value) return value;
    await sleep(10);
  }
  throw new Error(`timed out waiting for ${what}`);
}

/** Whether a process exists and is not a zombie. */
export function isRunning(pid) {
  try {
    return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
