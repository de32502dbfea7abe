import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { excuseLibgit2Leak, repository, scriptAgent, shell } from "../../support/repository.mjs";

const FIX = scriptAgent("sed -i s/broken/fixed/ a/value");
const CHECK = "grep -q fixed a/value && grep -q . b/data";

/** A repository of two commits, and then whatever `script` makes of it at `../it`. */
function make(t, script) {
  const box = sandbox(t);
  repository(box, { "a/value": "broken\n", "b/data": "data\n" });
  shell(box, `git commit -q --allow-empty -m second; git config uploadpack.allowFilter true; ${script}`);
  excuseLibgit2Leak(box);
  return { box, cwd: box.path("../it") };
}

const CLONE = 'git clone -q "file://$PWD" ../it';
const FILTER = `${CLONE}; cd ../it; git config filter.lfs.clean cksum; git config filter.lfs.smudge cat;
  echo 'b/data filter=lfs' >.gitattributes; git add --renormalize .; git add -A; git commit -qm lfs`;

for (const [kind, script, check = CHECK] of [
  ["a linked worktree", "git worktree add -q ../it"],
  ["a shallow clone", `${CLONE} --depth 1`, `git log && ${CHECK}`],
  ["a clone that borrows its objects", "git clone -q --shared . ../it"],
  ["a partial clone", `${CLONE} --filter=blob:none`],
  ["a sparse checkout", `${CLONE}; git -C ../it sparse-checkout set a`],
  ["a sparse index", `${CLONE}; git -C ../it sparse-checkout set --sparse-index a`],
  ["a split index", `${CLONE}; git -C ../it update-index --split-index`],
  ["a repository with no commit", "mkdir ../it; cp -r a b ../it; git -C ../it init -q"],
  ["autocrlf", `${CLONE} -c core.autocrlf=true`, `${CHECK} && test $(wc -c <a/value) = 7`],
  ["a filter such as LFS", FILTER, `${CHECK} && grep -q data b/data`],
  [
    "a submodule",
    `${CLONE}; cd ../it; git submodule -q add ../work sub; git commit -qm sub; echo edit >sub/b/data`,
    `${CHECK} && grep -q edit sub/b/data`,
  ],
  [
    "a merge with a conflict",
    `${CLONE}; cd ../it; echo 1 >b/data; git stash -q; echo 2 >b/data; git commit -qam 2; ! git stash pop -q`,
    `${CHECK} && grep -q '<<<<' b/data`,
  ],
])
  test(`${kind} is repaired, and takes the patch either way`, (t) => {
    const { box, cwd } = make(t, script);
    const { result } = box.ok(["repair", "run", "fix", "--check", check, "--attempts", "1", ...FIX], { cwd });
    assert.deepEqual([result.action, result.changedFiles], ["review", 1]);
    const input = box.run(["repair", "patch", "fix"]).bytes;
    const byGit = shell(box, "cp a/value ../kept; git apply; cat a/value; cp ../kept a/value", { cwd, input });
    box.ok(["repair", "apply", "fix"]);
    assert.match(byGit, /^fixed/);
    assert.equal(box.read("../it/a/value"), byGit);
  });

for (const [kind, script, words, extra = []] of [
  ["a partial clone that lacks files", `${CLONE} --filter=blob:none --sparse`, /partial clone/],
  ["a SHA-256 repository", "git init -q --object-format=sha256 ../it", /SHA-256/],
  [
    "a reftable repository",
    `${CLONE} -c extensions.refStorage=files; git config -f ../it/.git/config core.repositoryformatversion 1`,
    /reftable/,
  ],
  ["a bare repository", `${CLONE} --bare`, /bare/],
  ["another revision of filtered files", FILTER, /b\/data.*LFS/, ["--rev", "HEAD"]],
])
  test(`${kind} is refused by name before any agent`, (t) => {
    const { box, cwd } = make(t, script);
    const args = ["repair", "run", "--check", CHECK, ...extra, ...scriptAgent('touch "$HOME/paid"')];
    assert.match(box.fails(args, undefined, { cwd }).message, words);
    assert.ok(!existsSync(join(box.home, "paid")));
  });

test("--rev pins that commit, with its submodules, whatever the working tree holds", (t) => {
  const { box, cwd } = make(
    t,
    `${CLONE}; cd ../it; git submodule -q add ../work sub; git commit -qm sub; rm -r a sub/a`,
  );
  box.ok(["repair", "run", "--repo", cwd, "--rev", "HEAD", "--check", `${CHECK} && test -f sub/a/value`, ...FIX]);
});

test("from a subfolder, checks run in that subfolder", (t) => {
  const { box } = make(t, "");
  const { config } = box.ok(["repair", "run", "--check", "grep -q fixed value", ...FIX], { cwd: box.path("a") });
  assert.equal(config.subfolder, "a");
});

test("Git's variables, as a hook has them, do not lead a check to the person's repository", (t) => {
  const { box } = make(t, "");
  box.ok(["repair", "run", "--check", `git tag -f made; ${CHECK}`, ...FIX], { env: { GIT_DIR: box.path(".git") } });
  assert.equal(shell(box, "git tag"), "");
});

test("a checkout on another file system gets its own copy of the objects", (t) => {
  const { box } = make(t, "seq 600 | split -l 1 - b/many; git add -A; git commit -qm many");
  if (!existsSync("/dev/shm") || statSync("/dev/shm").dev === statSync(box.dir).dev) return t.skip("one file system");
  const home = mkdtempSync("/dev/shm/algal-");
  t.after(() => rmSync(home, { recursive: true }));
  box.ok(["repair", "run", "--check", `git log && git diff && ${CHECK}`, ...FIX], { env: { ALGAL_HOME: home } });
});
