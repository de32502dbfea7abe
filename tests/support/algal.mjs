// Runs the program under test as a user would, but in a folder of its own and with none of the user's settings or keys.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";

const HANG_MS = 120_000;
const INHERITED = /^(PATH|TMPDIR|(A|UB|T|L)SAN_OPTIONS)$/;

export const root = resolve(import.meta.dirname, "../..");
export const binary = resolve(process.env.ALGAL ?? join(root, "build/algal"));
/** Whether the program runs under a sanitizer, which cannot work inside a cap on address space. */
export const sanitized = Boolean(process.env.ALGAL_SANITIZE);

/** The path of another product of the same build, such as `bench/steps`. */
export function built(name) {
  return join(dirname(binary), name);
}

/** How a command ended. */
class Result {
  constructor(args, { status, signal, stdout, stderr }) {
    Object.assign(this, { args, status, signal, bytes: stdout, stdout: stdout.toString(), stderr: stderr.toString() });
  }

  /** Standard output, parsed. */
  get json() {
    assert.notEqual(this.stdout, "", `no output from ${this}`);
    return JSON.parse(this.stdout);
  }

  /** The `{code, message}` on the last line of standard error. */
  get error() {
    return JSON.parse(this.stderr.trimEnd().split("\n").at(-1)).error;
  }

  /** Asserts the exit status. */
  expect(status) {
    if (this.status !== status) assert.fail(`expected exit ${status} from ${this}`);
    return this;
  }

  toString() {
    return `algal ${this.args.join(" ")}: exit ${this.status ?? this.signal}\n${this.stderr}${this.stdout.slice(0, 2000)}`;
  }
}

/** In each method, `args` is an array, and `options` may hold `input`, `env` (additions), `cwd` and `timeout`. */
class Sandbox {
  #base = realpathSync(mkdtempSync(join(tmpdir(), "box-")));
  #children = new Set();
  /** The working directory of commands; empty at first. */
  dir = join(this.#base, "work");
  home = join(this.#base, "home");
  algalHome = join(this.home, ".algal");
  env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    HOME: this.home,
    ALGAL_HOME: this.algalHome,
    LANG: "C.UTF-8",
    GIT_CONFIG_NOSYSTEM: "1",
  };

  constructor() {
    mkdirSync(this.dir);
    mkdirSync(this.home);
  }

  path(...names) {
    return resolve(this.dir, ...names);
  }

  /** Writes text or bytes as they are and anything else as JSON, making folders as needed. Returns the path. */
  write(name, content, options) {
    const path = this.path(name);
    const isRaw = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, isRaw ? content : JSON.stringify(content), options);
    return path;
  }

  read(name) {
    return readFileSync(this.path(name), "utf8");
  }

  readJson(name) {
    return JSON.parse(this.read(name));
  }

  exists(name) {
    return existsSync(this.path(name));
  }

  /** Runs a command to its end. This blocks: use `runAsync` while the test itself serves requests. */
  run(args, options = {}) {
    const result = spawnSync(binary, args, { maxBuffer: Infinity, ...this.#spawnOptions(options) });
    if (result.error && result.error.code !== "EPIPE") throw result.error;
    return new Result(args, result);
  }

  /** Runs a command that must succeed, and returns its JSON output. */
  ok(args, options) {
    return this.run(args, options).expect(0).json;
  }

  /** Runs a command that must end in an error (with this `code`, if given) and no output, and returns the error. */
  fails(args, code, options) {
    const result = this.run(args, options).expect(2);
    assert.equal(result.stdout, "");
    if (code) assert.equal(result.error.code, code, result.error.message);
    return result.error;
  }

  /** Starts a command with its input open. The child's `done` is a promise of its result; it dies with the sandbox. */
  start(args, options = {}) {
    const child = spawn(binary, args, this.#spawnOptions(options));
    const output = { stdout: [], stderr: [] };
    for (const [name, chunks] of Object.entries(output))
      child[name].on("data", (data) => chunks.push(Buffer.from(data)));
    // A command is free to exit without reading its input.
    child.stdin.on("error", () => {});
    child.done = new Promise((done, fail) => {
      child.on("error", fail).on("close", (status, signal) => {
        this.#children.delete(child);
        const [stdout, stderr] = [output.stdout, output.stderr].map((chunks) => Buffer.concat(chunks));
        done(new Result(args, { status, signal, stdout, stderr }));
      });
    });
    this.#children.add(child);
    return child;
  }

  runAsync(args, options = {}) {
    const child = this.start(args, options);
    child.stdin.end(options.input);
    return child.done;
  }

  #spawnOptions({ env, ...options }) {
    return { cwd: this.dir, timeout: HANG_MS, killSignal: "SIGKILL", ...options, env: { ...this.env, ...env } };
  }

  [Symbol.dispose]() {
    for (const child of this.#children) child.kill("SIGKILL");
    rmSync(this.#base, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** A new sandbox, removed when the test `t` ends. Without a test, write `using box = sandbox()`. */
export function sandbox(t) {
  const box = new Sandbox();
  t?.after(() => box[Symbol.dispose]());
  return box;
}
