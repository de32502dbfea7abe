import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { sandbox } from "../support/algal.mjs";

test("bash completes commands, subcommands and each command's own options", (t) => {
  const box = sandbox(t);
  const script = box.write("algal.bash", box.run(["describe", "bash"]).expect(0).stdout);
  const complete = (...words) => {
    const call = `source "$0"; COMP_WORDS=(algal "$@"); COMP_CWORD=$#; _algal; echo "\${COMPREPLY[*]}"`;
    return execFileSync("bash", ["-c", call, script, ...words], { encoding: "utf8" }).trim();
  };
  assert.equal(complete("manif"), "manifest manifests");
  assert.equal(complete("--dir", "x", "slot", ""), "get set");
  assert.equal(complete("run", "a.algal", "--wr"), "--write");
  assert.equal(complete("verify", "--wr"), "");
});

test("the manual page has every command that help lists", (t) => {
  const box = sandbox(t);
  const page = box.run(["describe", "man"]).expect(0).stdout.replaceAll("\\-", "-");
  const listed = [...box.run(["--help"]).stdout.matchAll(/^ {2}(\S+)/gm)].map(([, name]) => name);
  assert.ok(listed.length > 30);
  for (const name of listed) assert.match(page, new RegExp(`^\\.SS\\n\\\\&algal ${name}\\b`, "m"));
});
