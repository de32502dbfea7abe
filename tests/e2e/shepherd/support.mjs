import { sandbox } from "../../support/algal.mjs";
import { startGithub } from "../../support/github.mjs";
import { assertValid } from "../../support/schema.mjs";

export const URL_7 = "https://github.com/o/r/pull/7";

/** A sandbox in which every command talks to a stand-in. Unless `flags` is null, the shepherd `pr` has been started. */
export async function setUp(t, flags = []) {
  const box = sandbox(t);
  const hub = await startGithub(t);
  Object.assign(box.env, hub.env);
  const shepherd = async (...args) => (await box.runAsync(["shepherd", ...args])).expect(0).json;
  if (flags) await shepherd("start", "pr", URL_7, ...flags);
  const tick = async (name = "pr") => assertValid("shepherd", await shepherd("tick", name));
  /** Polls, and gives the action and its reasons. */
  const verdict = async (name) => {
    const { action, reasons } = (await tick(name)).result;
    return [action, ...reasons];
  };
  return { box, hub, shepherd, tick, verdict };
}
