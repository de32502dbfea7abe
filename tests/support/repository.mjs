// Real Git repositories in a sandbox's working directory.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

/** Runs a shell script that must succeed, and returns its output. `options` may hold `cwd` and `input`. */
export function shell(box, script, options = {}) {
  const result = spawnSync("sh", ["-ec", script], { cwd: box.dir, env: box.env, maxBuffer: Infinity, ...options });
  assert.equal(result.status, 0, `${script}\n${result.stderr}`);
  return result.stdout.toString("latin1");
}

/** Makes the working directory a repository whose one commit holds `files`, and returns that commit. */
export function repository(box, files) {
  const settings = '[user]\nname = Test\nemail = test@example.com\n[protocol "file"]\nallow = always\n[gc]\nauto = 0\n';
  writeFileSync(join(box.home, ".gitconfig"), settings);
  for (const [name, content] of Object.entries(files))
    box.write(name, content, { mode: name.endsWith(".sh") ? 0o755 : 0o644 });
  return shell(box, "git init -qb main; git add -A; git commit -qm first; git rev-parse HEAD").trim();
}

/** The name, mode, size and time of all in the working directory, `.git` included. */
export function fingerprint(box) {
  return shell(box, "find . -printf '%p %M %s %T@\\n' | sort");
}

/** Flags for an agent that is only a shell script, and so starts quickly. It reads its request from `$request`. */
export function scriptAgent(script) {
  return ["--executor-cmd", `request=$(cat); { ${script}\n} >&2; echo '"done"'`];
}

/** A repository of `count` C files of about 4 KB, a hundred to a folder, packed as a clone would be. */
export function largeRepository(box, count) {
  repository(box, { README: "" });
  const input = ["commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 0\nfrom main^0\n"];
  for (let index = 0; index < count; index++) {
    const line = (_, at) => `int f${index}_${at}(void) { return ${(index * 7919 + at * 104729) % 99991}; }\n`;
    const text = Array.from({ length: 100 }, line).join("");
    input.push(`M 100644 inline src/d${Math.floor(index / 100)}/f${index}.c\ndata ${text.length}\n${text}`);
  }
  // The pause lets the second command write an index that is newer than every file, as a settled one is.
  shell(box, "git fast-import --quiet --depth=0; git reset -q --hard; sleep 1; git status -s", {
    input: input.join(""),
  });
}

/** libgit2 1.5 leaks PCRE2's match data when it searches the settings, as it does for remotes and extensions. */
export function excuseLibgit2Leak(box) {
  const known = `suppressions=${box.write("../known-leaks", "leak:libpcre2-8\n")}:print_suppressions=0`;
  box.env.LSAN_OPTIONS = [box.env.LSAN_OPTIONS, known].filter(Boolean).join(":");
}
