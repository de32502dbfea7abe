import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { describe, test } from "node:test";
import { ACTIONS, refusal, sha, TOKEN } from "../../support/github.mjs";
import { shell } from "../../support/repository.mjs";
import { assertValid } from "../../support/schema.mjs";
import { setUp, URL_7 } from "./support.mjs";

const green = (hub) => hub.workflow("CI", { test: "success" });
const many = (count, word) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`job ${index}`, word]));
const longIdle = (hub) => Object.assign(hub, { updatedAt: "2020-01-01T00:00:00Z" });
const classic = (...contexts) => ({ required_status_checks: { contexts, checks: [] } });
const FORBIDDEN = refusal(403, "Resource not accessible by personal access token");

/** What is so, how to arrange it, and the action and reasons that follow. */
const CASES = [
  [
    "the main workflow is queued with no checks yet, and a small one has passed",
    (hub) => {
      hub.workflow("Labels", { label: "success", ...many(6, "skipped") });
      hub.workflow("CI", {}, { state: "queued" });
    },
    "wait",
    "check-pending:CI",
  ],
  [
    "two checks have names that differ only past the length that is kept, and the earlier failed",
    (hub) => {
      hub.check(`${"x".repeat(600)}a`, "failure");
      hub.check(`${"x".repeat(600)}b`, "success");
    },
    "repair",
    `check-failed:${"x".repeat(480)}… #${hash("sha256", `${"x".repeat(600)}a`).slice(0, 16)}`,
  ],
  [
    "two workflows have a job of one name, and the earlier failed",
    (hub) => {
      hub.workflow("Linux", { test: "failure" });
      hub.workflow("macOS", { test: "success" });
    },
    "repair",
    "check-failed:test",
  ],
  [
    "a title check failed, and passed in a new suite on the same commit",
    (hub) => {
      hub.workflow("Title", { title: "failure" });
      hub.workflow("Title", { title: "success" });
      hub.review.mergeStateStatus = "UNSTABLE";
    },
    "review",
  ],
  [
    "a check on the second page of 120 is running",
    (hub) => {
      hub.check("slow", "in_progress");
      hub.workflow("CI", many(119, "success"));
    },
    "wait",
    "check-pending:slow",
  ],
  [
    "a required job was skipped by its own condition",
    (hub) => {
      hub.require("deploy");
      hub.workflow("CI", { test: "success", deploy: "skipped" });
    },
    "review",
  ],
  [
    "a required summary job has no check while those that it needs run",
    (hub) => {
      longIdle(hub).require("all-green");
      hub.workflow("CI", { test: "in_progress" });
    },
    "wait",
    "check-pending:CI",
    "check-pending:test",
    "required-check-missing:all-green",
  ],
  [
    "a fork's workflows await approval",
    (hub) => {
      hub.pull.head = { sha: hub.head, repo: { full_name: "stranger/r" } };
      hub.workflow("CI", {}, { state: "action_required" });
    },
    "blocked",
    "workflow-approval-required:CI",
  ],

  [
    "a job that is not required failed while another runs",
    (hub) => {
      hub.require("test");
      hub.workflow("CI", { test: "in_progress", docs: "timed_out" });
    },
    "repair",
    "check-failed:docs",
    "check-pending:CI",
    "check-pending:test",
  ],
  [
    "a job failed on push and passed on pull_request",
    (hub) => {
      hub.workflow("CI", { test: "failure" }, { event: "push" });
      green(hub);
    },
    "repair",
    "check-failed:test",
  ],
  [
    "a run was cancelled for one of another event",
    (hub) => {
      hub.workflow("CI", { test: "cancelled" }, { event: "push" });
      green(hub);
    },
    "review",
  ],
  [
    "a cancelled run's summary job failed after its successor's passed",
    (hub) => {
      const { run } = hub.workflow("CI", { "test (old)": "cancelled" });
      hub.workflow("CI", { summary: "success" });
      hub.check("summary", "failure", { app: ACTIONS, check_suite: { id: run.id } });
    },
    "review",
  ],
  [
    "two jobs of one run share a name, and the earlier failed",
    (hub) => {
      const { run } = hub.workflow("CI", { test: "failure" });
      hub.check("test", "success", { app: ACTIONS, check_suite: { id: run.id } });
    },
    "repair",
    "check-failed:test",
  ],
  [
    "a failed job passed when it was run again",
    (hub) => {
      const { run } = hub.workflow("CI", { test: "failure" }, { state: "success", run_attempt: 2 });
      hub.check("test", "success", { app: ACTIONS, check_suite: { id: run.id } });
    },
    "review",
  ],
  [
    "a run failed, and its only job that did not pass is excused",
    (hub) => {
      hub.workflow("CI", { test: "success" }, { event: "push" });
      hub.workflow("CI", { test: "cancelled" }, { state: "failure" });
    },
    "repair",
    "check-failed:CI",
  ],
  [
    "a job was cancelled, and skipped on another event",
    (hub) => {
      hub.workflow("CI", { test: "skipped" }, { event: "push" });
      hub.workflow("CI", { test: "cancelled" });
    },
    "blocked",
    "check-cancelled:test",
  ],
  [
    "a job failed, and a status of its name passed on the test merge",
    (hub) => {
      hub.workflow("CI", { test: "failure" });
      hub.status("test", "success", { sha: sha(`merge ${hub.head}`) });
    },
    "repair",
    "check-failed:test",
  ],
  [
    "a job was cancelled and nothing replaced it",
    (hub) => hub.workflow("CI", { test: "cancelled" }),
    "blocked",
    "check-cancelled:test",
  ],
  [
    "a failed run's successor has no jobs yet",
    (hub) => {
      hub.workflow("CI", { test: "failure" });
      hub.workflow("CI", {}, { state: "queued" });
    },
    "wait",
    "check-pending:CI",
  ],
  [
    "a re-run was asked for and the old failure still shows",
    (hub) => {
      const { jobs } = hub.workflow(
        "CI",
        { test: "failure" },
        { state: "queued", run_attempt: 2, run_started_at: "2027-01-01T10:05:00Z" },
      );
      jobs[0].completed_at = "2027-01-01T10:00:00Z";
    },
    "wait",
    "check-pending:CI",
  ],
  [
    "a workflow file is not valid",
    (hub) => hub.workflow("CI", {}, { state: "startup_failure" }),
    "repair",
    "check-failed:CI",
  ],
  [
    "an App's check asks for a person",
    (hub) => hub.check("CLA", "action_required"),
    "blocked",
    "check-needs-action:CLA",
  ],
  [
    "a name passes as a check and fails as a status",
    (hub) => {
      green(hub);
      hub.status("test", "error", { target_url: "http://ci.example/1" });
    },
    "repair",
    "check-failed:test",
  ],
  [
    "a status with an http link passed",
    (hub) => hub.status("jenkins", "success", { target_url: "http://ci.example/1" }),
    "review",
  ],
  [
    "the test merge's result replaces the head's",
    (hub) => {
      hub.status("jenkins", "failure");
      hub.status("jenkins", "success", { sha: sha(`merge ${hub.head}`) });
    },
    "review",
  ],
  [
    "the test merge is that of an older head",
    (hub) => {
      hub.status("jenkins", "success", { sha: sha(`merge ${hub.head}`) });
      hub.mergeParents = [sha("base"), sha("older")];
    },
    "wait",
    "github-unavailable",
  ],
  ["nothing has reported yet", longIdle, "wait", "checks-missing"],
  [
    "a required check has not reported, just after a push",
    (hub) => {
      hub.require("docs");
      green(hub);
    },
    "wait",
    "required-check-missing:docs",
  ],
  [
    "a path filter skipped a required workflow long ago",
    (hub) => {
      longIdle(hub).require("docs");
      green(hub);
    },
    "blocked",
    "required-check-missing:docs",
  ],
  [
    "a required name was reported by the wrong App",
    (hub) => {
      longIdle(hub).require(["test", ACTIONS.id]);
      hub.check("test", "success");
    },
    "blocked",
    "required-check-missing:test",
  ],

  [
    "an approval is missing while CI runs",
    (hub) => {
      hub.check("test", "queued");
      hub.review = { reviewDecision: "REVIEW_REQUIRED", mergeStateStatus: "BLOCKED" };
    },
    "wait",
    "check-pending:test",
    "review-required",
  ],
  [
    "a green draft has changes requested and thread 150 open",
    (hub) => {
      green(hub);
      Object.assign(hub, { pull: { draft: true }, review: { reviewDecision: "CHANGES_REQUESTED" } });
      hub.threads = [...Array(149).fill(true), false];
    },
    "blocked",
    "draft",
    "changes-requested",
    "unresolved-review-threads",
  ],
  [
    "there is a conflict, so no workflow starts",
    (hub) => Object.assign(hub.pull, { mergeable: false }),
    "blocked",
    "merge-conflict",
    "checks-missing",
  ],
  [
    "it has been merged",
    (hub) => Object.assign(hub.pull, { state: "closed", merged: true }),
    "blocked",
    "pull-request-merged",
  ],
  [
    "the token cannot see the pull request",
    (hub) => hub.fault(/pulls/, refusal(404, "Not Found")),
    "blocked",
    "unreadable:pull-request",
  ],
  [
    "check runs are unreadable, and a job failed",
    (hub) => {
      hub.workflow("CI", { test: "failure" });
      hub.fault(/check-runs/, FORBIDDEN);
    },
    "repair",
    "check-failed:test",
    "unreadable:check-runs",
  ],
];

/** The same, when every check has passed. */
const GREEN_CASES = [
  [
    "GitHub is still working out the merge",
    (hub) => Object.assign(hub.pull, { mergeable: null }),
    "wait",
    "mergeability-unknown",
  ],
  [
    "the branch is behind",
    (hub) => Object.assign(hub.review, { mergeStateStatus: "BEHIND" }),
    "blocked",
    "github-merge-state:BEHIND",
  ],
  [
    "a merge queue is all that is left",
    (hub) => Object.assign(hub.review, { mergeStateStatus: "BLOCKED", isMergeQueueEnabled: true }),
    "review",
  ],
  ["it is in the merge queue", (hub) => Object.assign(hub.review, { isInMergeQueue: true }), "wait", "in-merge-queue"],
  ["a rule of another type is met", (hub) => hub.rules.push({ type: "required_signatures" }), "review"],
  [
    "a rule of another type holds it",
    (hub) => {
      longIdle(hub).rules.push({ type: "required_signatures" });
      hub.review.mergeStateStatus = "BLOCKED";
    },
    "blocked",
    "github-merge-state:BLOCKED",
  ],
  [
    "a contributor sees the summary of the protection",
    (hub) => {
      hub.branch = { protected: true, protection: classic("test", "docs") };
    },
    "wait",
    "required-check-missing:docs",
  ],
  [
    "a contributor sees the protection only through GraphQL",
    (hub) => {
      hub.branch = { protected: true };
      hub.review.baseRef = { refUpdateRule: { requiredStatusCheckContexts: ["test"] } };
    },
    "review",
  ],
  [
    "an admin is told that there are only rulesets",
    (hub) => Object.assign(hub, { isAdmin: true }).require("test"),
    "review",
  ],
  [
    "a branch is protected, and nothing shows how",
    (hub) => Object.assign(hub.branch, { protected: true }),
    "blocked",
    "unreadable:branch-protection",
  ],
  [
    "a free private repository can have no policy",
    (hub) =>
      hub.fault(
        /rules|protection/,
        refusal(403, "Upgrade to GitHub Pro or make this repository public to enable this feature."),
      ),
    "review",
  ],
  [
    "the policy is unreadable",
    (hub) => hub.fault(/branches/, FORBIDDEN),
    "blocked",
    "unreadable:branch-rules",
    "unreadable:branch-protection",
  ],
  ["check runs are unreadable", (hub) => hub.fault(/check-runs/, FORBIDDEN), "blocked", "unreadable:check-runs"],
  ["workflow runs are unreadable", (hub) => hub.fault(/actions/, FORBIDDEN), "blocked", "unreadable:workflow-runs"],
  [
    "GraphQL refuses within a 200",
    (hub) =>
      hub.fault(/graphql/, { status: 200, body: { data: null, errors: [{ type: "FORBIDDEN", message: "No" }] } }),
    "blocked",
    "unreadable:reviews",
  ],
  [
    "a page leads to another origin",
    (hub) => {
      const headers = { link: `<${hub.logOrigin}/page>; rel="next"` };
      hub.fault(/check-runs/, { status: 200, body: { total_count: 1, check_runs: [] }, headers });
    },
    "blocked",
    "unreadable:check-runs",
  ],
  [
    "the repository was renamed",
    (hub) =>
      hub.fault(/repos\/o\/r\//, ({ url }) => ({
        status: 301,
        headers: { location: hub.origin + url.replace("o/r/", "o/new/") },
      })),
    "review",
  ],
];

/** None of these is a verdict. */
const FAULTS = {
  "a 502": [/check-runs/, { status: 502, body: "<html>Bad gateway</html>" }],
  "a dropped connection": [/rules/, { drop: true }],
  "half a body": [/status/, { status: 200, body: '{"total_count":' }],
  "a body of another shape": [/actions/, { status: 200, body: {} }],
  "a list that is shorter than its count": [/check-runs/, { status: 200, body: { total_count: 2, check_runs: [] } }],
  "a GraphQL timeout beside data": [
    /graphql/,
    { status: 200, body: { data: {}, errors: [{ message: "Something went wrong" }] } },
  ],
};

const LIMITS = {
  "the primary limit": [
    /pulls/,
    refusal(403, "Forbidden", { "x-ratelimit-remaining": 0, "x-ratelimit-reset": Math.ceil(Date.now() / 1000) + 1800 }),
    1_200_000,
  ],
  "a secondary limit with a time": [/status/, refusal(429, "Slow down", { "retry-after": 600 }), 600_000],
  "a secondary limit with none": [/rules/, refusal(403, "You have exceeded a secondary rate limit."), 60_000],
  "GraphQL's limit within a 200": [
    /graphql/,
    { status: 200, body: { errors: [{ type: "RATE_LIMITED", message: "" }] } },
    60_000,
  ],
};

describe("the shepherd", { concurrency: 4 }, () => {
  for (const [cases, prepare] of [[CASES], [GREEN_CASES, green]])
    for (const [what, arrange, ...expected] of cases)
      test(`says ${expected[0]} when ${what}`, async (t) => {
        const { hub, box } = await setUp(t, null);
        prepare?.(hub);
        arrange(hub);
        const { status, json } = await box.runAsync(["shepherd", "watch", URL_7, "--max-passes", "1"]);
        const { action, reasons } = assertValid("shepherd", json.report).result;
        assert.deepEqual([action, ...reasons], expected);
        assert.equal(status, action === "review" ? 0 : 1);
      });

  for (const [what, [pattern, reply]] of Object.entries(FAULTS))
    test(`waits through ${what}, and does not keep an old verdict meanwhile`, async (t) => {
      const { hub, verdict } = await setUp(t);
      green(hub);
      assert.deepEqual(await verdict(), ["review"]);
      hub.fault(pattern, reply);
      assert.deepEqual(await verdict(), ["wait", "github-unavailable"]);
      hub.heal();
      assert.deepEqual(await verdict(), ["review"]);
    });

  for (const [what, [pattern, reply, waitMs]] of Object.entries(LIMITS))
    test(`stays away after ${what}, for every pull request`, async (t) => {
      const { hub, shepherd, tick, verdict } = await setUp(t);
      green(hub);
      hub.fault(pattern, reply, 1);
      const before = Date.now();
      const { result, nextPollAtMs } = await tick();
      assert.equal(result.action, "wait");
      assert.ok(nextPollAtMs >= before + waitMs);
      const asked = hub.requests.length;
      await shepherd("start", "other", "o/r#8");
      assert.deepEqual(await verdict("other"), ["wait", "github-unavailable"]);
      assert.equal(hub.requests.length, asked);
    });

  test("notices a push, and a list that moves, in the middle of a look", async (t) => {
    const { hub, verdict } = await setUp(t);
    hub.workflow("CI", many(120, "success"));
    hub.fault(/page=2/, () => void hub.check("late", "success"), 1);
    assert.deepEqual(await verdict(), ["wait", "github-unavailable"]);
    hub.fault(/graphql/, () => void Object.assign(hub, { head: sha("next") }), 1);
    assert.deepEqual(await verdict(), ["wait", "github-unavailable"]);
    assert.deepEqual(await verdict(), ["wait", "checks-missing"]);
  });

  test("takes a required name whole, commas and all", async (t) => {
    const { hub, verdict } = await setUp(t, ["--required-check", "test (linux, 3.12)", "--required-check", "lint"]);
    hub.check("lint", "success");
    assert.deepEqual(await verdict(), ["wait", "required-check-missing:test (linux, 3.12)"]);
    hub.check("test (linux, 3.12)", "success");
    assert.deepEqual(await verdict(), ["review"]);
  });

  test("packs each failure's link, annotations and log, with no controls and no token", async (t) => {
    const { box, hub, tick } = await setUp(t);
    const [job, expired] = hub.workflow("CI", { "te\x1b[2Jst\u202e": "failure", zip: "failure" }).jobs;
    const lines = [
      "##[group]Run make",
      "a.c:1: error: early cause",
      ...Array(20_000).fill("compiling"),
      `\x1b[31mFAIL\x1b[0m ${TOKEN}`,
    ];
    lines.push("##[error]Process completed with exit code 2.", "Post job cleanup.", ...Array(500).fill("cleaning"));
    const note = { path: "a.c", start_line: 1, annotation_level: "failure", message: "no \x1b]0;title\x07semicolon" };
    hub.details[job.id] = {
      log: lines.map((line) => `2027-01-01T10:00:00.1234567Z ${line}\r\n`).join(""),
      annotations: [...Array(20).fill({ ...note, annotation_level: "warning" }), note],
    };
    hub.details[hub.check("sonar", "failure").id] = { output: { title: "Gate failed", summary: "2 bugs" } };
    const { result } = await tick();
    const [sonar, failed, noLog] = result.failedChecks;
    assert.deepEqual([failed.name, failed.workflow, failed.url], ["test", "CI", job.html_url]);
    assert.deepEqual(failed.annotations[0], { path: "a.c", line: 1, level: "failure", message: "no semicolon" });
    assert.match(
      failed.log,
      /^a\.c:1: error: early cause\n…\n(compiling\n)+FAIL \*\*\*\n##\[error\]Process completed with exit code 2\.$/,
    );
    assert.equal(sonar.log, "Gate failed\n2 bugs");
    assert.deepEqual([noLog.url, noLog.logMissing], [expired.html_url, "the answer had status 410"]);
    assertValid("github-evidence", box.readJson(`${box.algalHome}/values/${result.evidenceRef.slice(7)}.json`));
    assert.equal(shell(box, `grep -rlE '${TOKEN}|sig=signed' "$ALGAL_HOME" || true`), "");
  });

  test("keeps a packet within bounds when hundreds of jobs fail", async (t) => {
    const { hub, tick } = await setUp(t);
    const annotations = Array(10).fill({ annotation_level: "failure", message: '"'.repeat(2000) });
    for (const { id } of hub.workflow("CI", many(300, "failure")).jobs)
      hub.details[id] = { log: "error: x\n".repeat(2000), annotations };
    const { result } = await tick();
    assert.deepEqual([result.action, result.tally, result.failedChecksTruncated], ["repair", { failed: 300 }, true]);
    assert.ok(result.failedChecks[0].log);
  });
});
