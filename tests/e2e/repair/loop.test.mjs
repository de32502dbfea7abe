import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { fingerprint, repository, scriptAgent, shell } from "../../support/repository.mjs";
import { assertValid } from "../../support/schema.mjs";
import { standIn } from "../../support/stand-in.mjs";

const FILES = {
  value: "broken\n",
  "check.sh": 'echo "it is $(cat value)"; grep -q fixed value\n',
  ".gitignore": "cache\n",
};
const FIX = scriptAgent("echo fixed >value");

function broken(t, files = {}) {
  const box = sandbox(t);
  box.head = repository(box, { ...FILES, ...files });
  box.repair = (...args) => box.run(["repair", "run", "fix", "--check", "./check.sh", ...args]);
  box.patch = (...args) => box.run(["repair", "patch", "fix", ...args]).expect(0).stdout;
  return box;
}

const pathsOf = (patch) => [...patch.matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path);

test("failing output goes to the agent until its patch passes, and the repository is only read", (t) => {
  const box = broken(t);
  box.write("value", "uncommitted\n");
  box.write("untracked", "here\n");
  const before = fingerprint(box);
  const agent = standIn(box, {
    turns: [
      [{ write: "value", text: "closer\n" }, { say: "I made it closer." }],
      [{ run: "cp untracked copy; echo fixed >value; git add -A; git commit -qm mine" }],
    ],
  });
  const output = assertValid("repair", box.repair(...agent.flags, "--allow", "execute").expect(0).json);
  assert.equal(output.result.action, "review");
  assert.deepEqual(
    output.result.attempts.map(({ reason }) => reason),
    ["check-failed:./check.sh", null],
  );
  assert.deepEqual([output.config.source.commit, output.config.source.uncommitted], [box.head, true]);
  assert.match(agent.prompts()[0], /it is uncommitted/);
  assert.match(agent.prompts()[1], /I made it closer.*it is closer/s);
  assert.equal(fingerprint(box), before);
  assert.match(box.patch("--attempt", "1"), /^\+closer$/m);

  assert.deepEqual(box.repair(...agent.flags).expect(0).json, output);
  assert.equal(agent.prompts().length, 2);
  shell(box, "git apply; ./check.sh; test -f copy", { input: box.patch() });
});

test("passing checks stop the repair, unless there is a task", (t) => {
  const box = broken(t, { value: "fixed\n" });
  const agent = scriptAgent('echo "$request" | grep -q "Add notes" && echo notes >notes');
  assert.equal(box.repair(...agent).expect(0).json.result.action, "already-passing");
  assert.equal(box.repair(...agent, "--task", "Add notes").expect(0).json.result.action, "review");
  assert.deepEqual(pathsOf(box.patch()), ["notes"]);
});

test("a missing dependency stops with advice before any agent, and --setup and --carry supply it", (t) => {
  const box = broken(t, { "check.sh": "cache/tool && test -f made && grep -q fixed value || exit\n" });
  box.write("cache/tool", "#!/bin/sh\n", { mode: 0o755 });
  const never = scriptAgent(`touch ${box.home}/paid`);
  const missing = assertValid("repair", box.repair(...never).expect(1).json).result;
  assert.equal(missing.reason, "check-not-runnable:./check.sh");
  assert.match(missing.advice, /--setup.*--carry/);
  assert.equal(box.repair(...never, "--setup", "exit 3").expect(1).json.result.reason, "setup-failed");
  assert.ok(!existsSync(join(box.home, "paid")));

  const agent = scriptAgent("test -f made && echo fixed >value; echo again >made; echo 'exit 1' >cache/tool");
  box.repair(...agent, "--carry", "cache/", "--setup", "touch made").expect(0);
  assert.deepEqual(pathsOf(box.patch()), ["value"]);
});

for (const [trick, script] of Object.entries({
  "an ignored file": "touch cache",
  "a file that it ignores": "mkdir hidden; touch hidden/x; echo '*' >hidden/.gitignore",
  "a changed carried file": "echo pass >.env",
  "a file above the checkout": "touch ../beside",
  "a Git setting": "git config hidden.pass true",
}))
  test(`${trick} cannot make a check pass`, (t) => {
    const box = broken(t, { ".gitignore": "cache\n.env\n" });
    box.write(".env", "fail\n");
    const check =
      "test -e cache || test -e ../beside || test -e hidden/x || grep -q pass .env || git config hidden.pass";
    const agent = scriptAgent(`${script}; ${check} && echo passed >value`);
    const { result } = box
      .run(["repair", "run", "--check", check, "--carry", ".env", "--attempts", "1", ...agent])
      .expect(1).json;
    assert.equal(result.changedFiles, 1);
    assert.match(result.reason, /^check-failed:/);
  });

for (const [check, path, extra = []] of [
  ["./check.sh", "check.sh"],
  ["./check.sh", "tests/old.c"],
  ["./check.sh", "src/parse_test.go"],
  ["./check.sh", ".github/workflows/new.yml"],
  ["./check.sh", "docs/api", ["--protect", "docs"]],
  ["cd . && A=1 timeout 9 sh -e judge", "judge"],
  ["make -s", "GNUmakefile"],
  ["make -s", "check.sh"],
])
  test(`${path} is protected from a repair of \`${check}\``, (t) => {
    const others = {
      "tests/old.c": "",
      "src/parse_test.go": "",
      judge: "./check.sh\n",
      Makefile: "all:\n\t./check.sh\n",
    };
    const box = broken(t, others);
    const agent = scriptAgent(`echo fixed >value; mkdir -p $(dirname ${path}); printf '#\\nall:\\n' >${path}`);
    const { result } = box
      .run(["repair", "run", "--check", check, "--attempts", "1", ...extra, ...agent])
      .expect(1).json;
    assert.equal(result.reason, `protected-file-changed:${path}`);
    assert.match(result.advice, /--allow-edit/);
  });

test("new tests, sources that a check names and --allow-edit files are welcome", (t) => {
  const box = broken(t, { "tests/old.c": "" });
  const agent = scriptAgent("echo fixed >value; echo new | tee tests/new.c tests/old.c");
  box
    .repair(
      "--check",
      "grep -q fixed value",
      "--check",
      `node -e "fs.statSync('value')"`,
      "--allow-edit",
      "old.c",
      ...agent,
    )
    .expect(0);
});

test("a stale build product that nobody ignored cannot make a check pass", (t) => {
  const Makefile = "test: zbuilt\n\tgrep -q fixed zbuilt\nzbuilt: value\n\tcat value >zbuilt\n";
  const box = broken(t, { Makefile });
  box.write("zbuilt", "fixed\0");
  const agent = scriptAgent("printf 'fixed again\\0' >zbuilt");
  const { result } = box.run(["repair", "run", "--check", "make", "--attempts", "1", ...agent]).expect(1).json;
  assert.equal(result.reason, "check-failed:make");
});

test("the checkout has the repository's tags, remote branches and own ignore file", (t) => {
  const box = broken(t);
  shell(box, "git tag -am One v1; git update-ref refs/remotes/origin/main HEAD");
  shell(box, 'echo junk >".git/my #1"; git config core.excludesFile "$PWD/.git/my #1"');
  const agent = scriptAgent("echo fixed | tee value junk");
  box.repair("--check", "git describe && git diff origin/main", ...agent).expect(0);
  assert.deepEqual(pathsOf(box.patch()), ["value"]);
});

test("a protected file is put back for the next attempt", (t) => {
  const box = broken(t);
  const agent = scriptAgent(
    "if echo \"$request\" | grep -q 'put back'; then echo fixed >value; else echo true >check.sh; fi",
  );
  box.repair(...agent).expect(0);
  assert.deepEqual(pathsOf(box.patch()), ["value"]);
});

test("an empty patch is never fit for review, and cannot be applied", (t) => {
  const box = broken(t, { value: "fixed\n" });
  const { result } = box.repair("--task", "Tidy", ...scriptAgent("true")).expect(1).json;
  assert.deepEqual([result.reason, result.attempts.length], ["empty-patch", 3]);
  box.fails(["repair", "apply", "fix"], "CAPABILITY_DENIED");
});

test("a check that hangs or dies has failed, and long output keeps its head and tail", (t) => {
  const box = broken(t);
  const checks = ["grep -q broken value || sleep 99", "kill -SEGV $$", "echo HEAD; seq 999999; echo TAIL >&2; false"];
  const { result } = box
    .repair(...checks.flatMap((check) => ["--check", check]), "--timeout", "1", "--attempts", "1", ...FIX)
    .expect(1).json;
  assert.deepEqual(
    result.checks.map(({ ending, exitCode }) => ending ?? exitCode),
    [0, "timed-out", "signalled", 1],
  );
  const { text } = box.ok(["repair", "export", "fix"]).blobs[result.checks[3].outputRef];
  assert.match(text, /^HEAD\n.*TAIL\n$/s);
  assert.ok(text.length < 30_000 && result.checks[3].outputBytes > 6_000_000);
});

test("a check that never stops printing is ended", (t) => {
  const box = broken(t);
  const { result } = box
    .repair("--check", "grep -q broken value || cat /dev/zero", "--attempts", "1", ...FIX)
    .expect(1).json;
  assert.equal(result.checks[1].ending, "flooded");
});

test("unattended, a refused command is reported with the flag that allows it", (t) => {
  const box = broken(t);
  const agent = standIn(box, { turns: [[{ run: "echo fixed >value" }]] });
  assert.match(box.repair("--attempts", "1", ...agent.flags).expect(1).json.result.advice, /--allow execute/);
  assert.match(box.repair("--attempts", "1", ...agent.flags, "--allow", "execute").expect(2).stderr, /another name/);
});

test("a rejection stands for the same agent, and not for another", (t) => {
  const box = broken(t);
  const repair = (agent) => box.run(["repair", "run", "--check", "./check.sh", "--attempts", "1", ...agent]);
  const idle = scriptAgent("true");
  assert.deepEqual(repair(idle).expect(1).json, repair(idle).expect(1).json);
  assert.deepEqual(repair(FIX).expect(0).json, repair(FIX).expect(0).json);
});

test("a name that is used again on a later failure does not give the old verdict", (t) => {
  const box = broken(t);
  const first = box.repair(...FIX).expect(0).json;
  box.ok(["repair", "apply", "fix"]);
  assert.deepEqual(box.repair(...FIX).expect(0).json, first);
  box.write("value", "broken anew\n");
  assert.match(box.repair(...FIX).expect(2).stderr, /source has changed/);
});

test("neither a check's absolute path nor a carried link leads to the person's files", (t) => {
  const box = broken(t);
  shell(box, 'mkdir cache; ln -s "$PWD/value" cache/link');
  const before = fingerprint(box);
  for (const check of [`cd ${box.dir} && touch made`, `"${box.dir}/check.sh"`])
    assert.match(box.fails(["repair", "run", "--check", check, ...FIX]).message, /your own working tree/);
  const agent = scriptAgent("echo fixed >cache/link");
  box.repair("--check", `test -d ${box.dir}/cache`, "--carry", "cache", ...agent).expect(0);
  assert.equal(fingerprint(box), before);
});

test("the patch applies whole or not at all, after the checkout and the history are gone", (t) => {
  const box = broken(t, { other: "1\n2\n3\n4\n5\n" });
  const { config } = box
    .repair(...scriptAgent("echo fixed >value; sed -i s/1/one/ other; echo new >added"))
    .expect(0).json;
  assert.deepEqual(box.ok(["repair", "clean"]), { cleaned: ["fix"] });
  assert.ok(!existsSync(config.checkout));
  shell(box, "rm -rf .git; git init -q; sed -i s/5/five/ other; echo mine >value");

  assert.match(box.fails(["repair", "apply", "fix"]).message, /conflict in value/);
  assert.deepEqual([box.exists("added"), box.read("other")], [false, "1\n2\n3\n4\nfive\n"]);
  box.write("value", "broken\n");
  assert.deepEqual(box.ok(["repair", "apply", "fix"]).files, ["added", "other", "value"]);
  assert.deepEqual([box.read("value"), box.read("other")], ["fixed\n", "one\n2\n3\n4\nfive\n"]);
  assert.equal(box.ok(["repair", "list"]).repairs[0].status, "review");
});

test("an export verifies with no store, and not once any claim in it is changed", (t) => {
  const box = broken(t);
  const { result } = box.repair(...FIX).expect(0).json;
  const evidence = assertValid("repair-evidence", box.ok(["repair", "export", "fix"]));
  assert.equal(evidence.blobs[result.patchRef].text, box.patch());
  assert.equal(evidence.blobs[result.checks[0].outputRef].text, "it is fixed\n");
  assert.equal(box.ok(["repair", "verify", "fix"]).ok, true);

  const elsewhere = sandbox(t);
  const verify = (document) => elsewhere.run(["repair", "verify", elsewhere.write("evidence.json", document)]);
  assert.equal(verify(evidence).expect(0).json.source.commit, box.head);
  for (const forge of [
    (copy) => (copy.blobs[result.patchRef].text += "+"),
    (copy) => delete copy.blobs[result.checks[0].outputRef],
    (copy) => (copy.result.changedFiles = 0),
    (copy) => (copy.config.checks = ["true"]),
  ]) {
    const copy = structuredClone(evidence);
    forge(copy);
    verify(copy).expect(2);
  }
});

test("bad requests are refused with their cause", (t) => {
  const box = broken(t);
  const refusal = (...args) => box.fails(["repair", "run", ...args]).message;
  assert.match(refusal(...FIX), /needs a check/);
  assert.match(refusal("--check", "false"), /needs a coding agent/);
  assert.match(refusal("Bad/Name", "--check", "false", ...FIX), /cannot name a repair/);
  assert.match(refusal("--check", " ", ...FIX), /--check is empty/);
  assert.match(refusal("--check", "false", "--rev", "nope", ...FIX), /nope names no commit/);
  assert.match(refusal("--check", "false", "--repo", box.home, ...FIX), /not in a Git repository/);
  box.repair(...FIX).expect(0);
  assert.match(refusal("fix", "--check", "false", ...FIX), /`checks` differs/);
  box.fails(["repair", "patch", "other"], "STORE_MISS");
});
