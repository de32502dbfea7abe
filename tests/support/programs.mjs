// Keeps a test from reaching the machine's own vault, clipboard, package manager or coding agents.
import { mkdirSync } from "node:fs";
import { sandbox } from "./algal.mjs";

/** A sandbox whose PATH holds nothing but `programs`, a map of name → shell script. */
export function sandboxWithOnly(t, programs = {}) {
  const box = sandbox(t);
  mkdirSync(box.path("bin"));
  for (const [name, script] of Object.entries(programs))
    box.write(`bin/${name}`, `#!/bin/sh\nPATH='${process.env.PATH}'\n${script}\n`, { mode: 0o755 });
  box.env.PATH = box.path("bin");
  return box;
}
