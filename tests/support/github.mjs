// A GitHub on loopback. Its replies are held to GitHub's descriptions, and any write fails the test.
//
//   const hub = await startGithub(t);
//   hub.workflow("CI", { test: "failure", lint: "in_progress" });
//   await box.runAsync(["shepherd", "watch", "o/r#7"], { env: hub.env });
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { graphqlReply, restReply } from "./github-api.mjs";

export const TOKEN = "stand-in-token-0123456789";
export const ACTIONS = { id: 15368, slug: "github-actions" };
export const sha = (seed) => hash("sha1", String(seed));

const UNFINISHED = ["queued", "in_progress", "waiting", "requested", "pending"];
const progress = (word) =>
  UNFINISHED.includes(word) ? { status: word, conclusion: null } : { status: "completed", conclusion: word };

/** A reply that is not a 200. */
export const refusal = (status, message, headers) => ({ status, body: { message }, headers });

class Github {
  head = sha("head");
  /** Members of the pull request, over those of a plain open one. */
  pull = {};
  /** Members of GraphQL's pull request. */
  review = { baseRef: {} };
  /** Whether each review thread is resolved. */
  threads = [];
  runs = [];
  checks = [];
  statuses = [];
  mergeParents;
  branch = { protected: false };
  protection;
  rules = [];
  /** By check: `log`, `annotations` and `output`. */
  details = {};
  /** `OWNER:BRANCH` of the pull request, by repository. */
  heads = { "o/r": "o:feature" };
  parent;
  hourlyLimit = 5000;
  /** Each request, with the `status` that it got. */
  requests = [];
  logRequests = [];
  problems = [];
  #faults = [];
  #lastId = 5_000_000_000;
  #replies = new Map();

  check(name, word, more = {}) {
    const id = ++this.#lastId;
    const url = `https://github.com/o/r/runs/${id}`;
    const check = {
      id,
      name,
      head_sha: this.head,
      html_url: url,
      app: { id: 7, slug: "other" },
      ...progress(word),
      ...more,
    };
    this.checks.push(check);
    return check;
  }

  /** Adds a run and its jobs, given as `{name: status or conclusion}`. The run's own `state` follows from theirs. */
  workflow(name, jobs, { state, ...more } = {}) {
    const words = Object.values(jobs);
    state ??= words.some((word) => UNFINISHED.includes(word))
      ? "in_progress"
      : (["failure", "cancelled"].find((word) => words.includes(word)) ?? "success");
    const id = ++this.#lastId;
    const workflow_id = Number.parseInt(sha(name).slice(0, 6), 16);
    const run = {
      id,
      name,
      workflow_id,
      check_suite_id: id,
      event: "pull_request",
      run_attempt: 1,
      head_sha: this.head,
    };
    this.runs.push(Object.assign(run, progress(state), more));
    const add = ([job, word]) => this.check(job, word, { app: ACTIONS, check_suite: { id } });
    return { run, jobs: Object.entries(jobs).map(add) };
  }

  status(context, state, more = {}) {
    this.statuses.push({ id: ++this.#lastId, context, state, sha: this.head, ...more });
  }

  /** Ends every run and job that is unfinished. */
  finish(word = "success") {
    for (const each of [...this.runs, ...this.checks]) if (!each.conclusion) Object.assign(each, progress(word));
  }

  /** Makes the base require checks through a ruleset. Each is a name, or `[name, app]`. */
  require(...checks) {
    const entry = (check) =>
      Array.isArray(check) ? { context: check[0], integration_id: check[1] } : { context: check };
    const parameters = { required_status_checks: checks.map(entry), strict_required_status_checks_policy: false };
    this.branch.protected = true;
    this.rules.push({ type: "required_status_checks", parameters });
  }

  /** Answers the next requests whose URL matches with `reply`. A function may give one, or nothing to go on as usual. */
  fault(pattern, reply, times = Infinity) {
    this.#faults.push({ pattern, reply, times });
  }

  heal() {
    this.#faults = [];
  }

  /** The requests so far that cost quota. */
  spent(from = 0) {
    const charged = this.requests.slice(from).filter(({ status }) => status !== 304);
    const graphql = charged.filter(({ method }) => method === "POST").length;
    return { rest: charged.length - graphql, graphql };
  }

  #pull(repository) {
    const repo = { full_name: repository };
    const merge_commit_sha = sha(`merge ${this.head}`);
    return {
      ...{ state: "open", title: "Fix the parser", mergeable: true, merge_commit_sha, draft: false },
      ...{ head: { sha: this.head, repo }, updated_at: this.updatedAt, ...this.pull },
      base: { sha: sha("base"), ref: "release/1.x", ...this.pull.base, repo: { ...repo, ...this.pull.base?.repo } },
    };
  }

  updatedAt = new Date().toISOString();

  /** The route, its value, and the member that holds a list to page. */
  #route(repository, path, query) {
    const [, first, second, third, fourth] = path.split("/").map(decodeURIComponent);
    const of = (list, key, commit) => list.filter((item) => item[key] === commit).toReversed();
    const counted = (key, items, more) => [{ total_count: items.length, [key]: items, ...more }, key];
    const detail = this.details[second] ?? {};
    const jobsOf = (id) => this.checks.filter(({ check_suite }) => check_suite?.id === id);
    const routes = {
      "": () => [this.parent ? { parent: { full_name: this.parent } } : {}],
      "/pulls": () => [this.heads[repository] === query.get("head") ? [{ number: 7 }] : [], ""],
      "/pulls/{pull_number}": () => [this.#pull(repository)],
      "/actions/runs": () => counted("workflow_runs", of(this.runs, "head_sha", query.get("head_sha"))),
      "/actions/runs/{run_id}/jobs": () =>
        counted(
          "jobs",
          jobsOf(Number(third)).map(({ app, check_suite, ...job }) => job),
        ),
      "/commits/{ref}/check-runs": () => counted("check_runs", of(this.checks, "head_sha", second)),
      "/commits/{ref}/status": () => counted("statuses", of(this.statuses, "sha", second)),
      "/git/commits/{commit_sha}": () => [
        { parents: (this.mergeParents ?? [sha("tip"), this.head]).map((id) => ({ sha: id })) },
      ],
      "/check-runs/{check_run_id}": () => [{ output: detail.output }],
      "/check-runs/{check_run_id}/annotations": () => [detail.annotations ?? [], ""],
      "/branches/{branch}": () => [this.branch],
      "/branches/{branch}/protection": () => [this.protection],
      "/rules/branches/{branch}": () => [this.rules, ""],
    };
    if (first === "actions" && fourth === "logs") return [];
    const route = Object.keys(routes).find((each) => new RegExp(`^${each.replace(/{\w+}/g, "[^/]+")}$`).test(path));
    assert.notEqual(route, undefined, `no route for ${path}`);
    return [route, ...routes[route]()];
  }

  #rest(url) {
    const [, repository, path] = url.pathname.match(/^(?:\/api\/v3)?\/repos\/([^/]+\/[^/]+)(.*)$/);
    const [route, value, listKey] = this.#route(repository, path, url.searchParams);
    if (route === undefined)
      return { status: 302, headers: { location: `${this.logOrigin}/${path.split("/")[3]}?sig=signed` } };
    if (!value)
      return this.branch.protected && this.isAdmin ? refusal(404, "Branch not protected") : refusal(404, "Not Found");
    let page = value;
    const headers = {};
    if (listKey !== undefined) {
      const all = listKey ? value[listKey] : value;
      const [size, number] = [
        Math.min(url.searchParams.get("per_page") ?? 30, 100),
        Number(url.searchParams.get("page") ?? 1),
      ];
      const items = all.slice((number - 1) * size, number * size);
      page = listKey ? { ...value, [listKey]: items } : items;
      const link = (to, rel) =>
        `<${url.origin}${url.pathname}?${new URLSearchParams({ ...Object.fromEntries(url.searchParams), page: to })}>; rel="${rel}"`;
      if (number * size < all.length) headers.link = `${link(1, "first")}, ${link(number + 1, "next")}`;
    }
    headers.etag = `W/"${sha(route + JSON.stringify(page))}"`;
    if (!this.#replies.has(headers.etag))
      this.#replies.set(headers.etag, JSON.stringify(restReply(route, url.searchParams, page)));
    return { status: 200, body: this.#replies.get(headers.etag), headers };
  }

  #graphql(request) {
    const reviewThreads = ({ first, after }) => {
      const end = Number(after ?? 0) + first;
      const nodes = this.threads.slice(end - first, end).map((isResolved) => ({ isResolved }));
      return { nodes, pageInfo: { hasNextPage: end < this.threads.length, endCursor: String(end) } };
    };
    const usual = {
      headRefOid: this.head,
      mergeStateStatus: "CLEAN",
      isMergeQueueEnabled: false,
      isInMergeQueue: false,
    };
    return {
      status: 200,
      body: graphqlReply(request, { repository: { pullRequest: { ...usual, reviewThreads, ...this.review } } }),
    };
  }

  async #answer(request, body) {
    const isQuery = request.method === "POST" && request.url.endsWith("/graphql");
    assert.ok(isQuery || (request.method === "GET" && !body), `a write: ${request.method} ${request.url}`);
    assert.equal(request.headers["x-github-api-version"], "2022-11-28");
    assert.ok(request.headers["user-agent"]);
    for (const fault of this.#faults.filter(({ pattern, times }) => times > 0 && pattern.test(request.url))) {
      fault.times--;
      const reply = typeof fault.reply === "function" ? await fault.reply(request) : fault.reply;
      if (reply) return reply;
    }
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return refusal(401, "Bad credentials");
    const reply = isQuery ? this.#graphql(JSON.parse(body)) : this.#rest(new URL(request.url, this.origin));
    const isKnown = reply.headers?.etag && reply.headers.etag === request.headers["if-none-match"];
    return isKnown ? { status: 304, headers: { etag: reply.headers.etag } } : reply;
  }

  async serve(request, response) {
    const entry = { method: request.method, url: request.url, token: request.headers.authorization, at: Date.now() };
    const sent = await text(request).catch(() => "");
    const { status, body, headers, drop } = await this.#answer(request, sent).catch((error) => {
      this.problems.push(error.message);
      return refusal(500, "Server Error");
    });
    this.requests.push({ ...entry, status });
    if (drop) return response.destroy();
    const limits = { "x-ratelimit-limit": this.hourlyLimit, "x-ratelimit-remaining": this.hourlyLimit - 1 };
    response.writeHead(status, { "content-type": "application/json", ...limits, ...headers });
    response.end(typeof body === "object" ? JSON.stringify(body) : body);
  }

  /** Logs are on another origin, as GitHub's are. */
  serveLog(request, response) {
    this.logRequests.push(request.url);
    if (request.headers.authorization) this.problems.push("the token left the API's origin");
    const { log } = this.details[request.url.match(/\d+/)?.[0]] ?? {};
    response.writeHead(log === undefined ? 410 : 200).end(log);
  }
}

async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return [server, `http://127.0.0.1:${server.address().port}`];
}

/** It stops when the test `t` ends. Without a test, write `using hub = await startGithub()`. */
export async function startGithub(t) {
  const hub = new Github();
  const [api, origin] = await listen((request, response) => hub.serve(request, response));
  const [logs, logOrigin] = await listen((request, response) => hub.serveLog(request, response));
  const env = { GITHUB_API_URL: origin, GITHUB_GRAPHQL_URL: `${origin}/graphql`, GH_TOKEN: TOKEN };
  const stop = () => {
    for (const server of [api, logs]) server.close().closeAllConnections();
    assert.deepEqual(hub.problems, []);
  };
  t?.after(stop);
  return Object.assign(hub, { origin, logOrigin, env, [Symbol.dispose]: stop });
}
