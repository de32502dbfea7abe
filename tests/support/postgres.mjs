// A real PostgreSQL server in a temporary folder on loopback, and sandboxes whose store is in it.
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chownSync, globSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { sandbox } from "./algal.mjs";

const PROGRAMS = dirname(globSync("/usr/lib/postgresql/*/bin/initdb").sort().at(-1) ?? "");
// PostgreSQL refuses to run as root, and root's temporary folders are closed to anyone else.
const IS_ROOT = process.getuid() === 0;
const AS_OWNER = IS_ROOT ? ["--reuid=postgres", "--regid=postgres", "--clear-groups"] : [];

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

class Server {
  #folder = mkdtempSync(join(IS_ROOT ? "/tmp" : tmpdir(), "algal-postgres-"));
  #settings;
  #child;
  #databases = 0;
  password = randomUUID();

  constructor(port, settings) {
    this.port = port;
    this.#settings = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", ...settings };
    if (IS_ROOT) chownSync(this.#folder, Number(execFileSync("id", ["-u", "postgres"])), -1);
    writeFileSync(join(this.#folder, "password"), this.password, { mode: 0o644 });
    const flags = ["--username=admin", "--pwfile=password", "--auth=md5", "--no-sync", "--no-locale", "-E", "UTF8"];
    execFileSync("setpriv", [...AS_OWNER, join(PROGRAMS, "initdb"), ...flags, "data"], { cwd: this.#folder });
  }

  /** The server is ended by the system if this process dies first. */
  start() {
    const flags = Object.entries(this.#settings).map(([name, value]) => `--${name}=${value}`);
    const command = [...AS_OWNER, "--pdeathsig=QUIT", join(PROGRAMS, "postgres"), "-D", "data", ...flags];
    const child = spawn("setpriv", command, { cwd: this.#folder, stdio: ["ignore", "ignore", "pipe"] });
    this.#child = child;
    const { promise, resolve, reject } = Promise.withResolvers();
    let log = "";
    child.stderr.on("data", (data) => {
      log = (log + data).slice(-100_000);
      if (log.includes("ready to accept connections")) resolve(this);
    });
    child.ended = once(child, "close").then(() => reject(new Error(`PostgreSQL did not start:\n${log}`)));
    return promise;
  }

  /** Stops it with no checkpoint, so that the next start is a recovery from a crash. */
  async crash() {
    this.#child.kill("SIGQUIT");
    await this.#child.ended;
  }

  url(database, user = "admin") {
    return `postgres://${user}:${this.password}@127.0.0.1:${this.port}/${database}`;
  }

  /** The URL of an empty database. */
  newDatabase() {
    const name = `store${++this.#databases}`;
    sql(this.url("postgres"), `CREATE DATABASE ${name} STRATEGY FILE_COPY`);
    return this.url(name);
  }

  async [Symbol.asyncDispose]() {
    await this.crash();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}

/** Runs SQL, and returns the rows as text. */
export function sql(url, statements) {
  const flags = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"];
  const options = { input: statements, encoding: "utf8", stdio: "pipe", maxBuffer: Infinity };
  return execFileSync(join(PROGRAMS, "psql"), [...flags, url], options).trimEnd();
}

/** Write `await using server = await startPostgres()`. Tests cut no power, so by default it does not sync. */
export async function startPostgres(settings = { fsync: "off" }) {
  return new Server(await freePort(), settings).start();
}

/** A server for the rest of the calling test file. */
export async function postgresForFile() {
  const server = await startPostgres();
  after(() => server[Symbol.asyncDispose]());
  return server;
}

/** Makes every command of the sandbox use the store at `url`, and `read` find there what `.algal/` would hold. */
export function useStore(box, url) {
  const [run, start, read] = [box.run, box.start, box.read].map((method) => method.bind(box));
  const withStore = (args) => (args.includes("--dir") ? args : [...args, "--dir", url]);
  return Object.assign(box, {
    url,
    run: (args, options) => run(withStore(args), options),
    start: (args, options) => start(withStore(args), options),
    read(name) {
      const [, shelf, key, suffix] = /^\.algal\/(.+)\/(.+)\.(json|log)$/.exec(name) ?? [];
      if (!shelf) return read(name);
      const source = `FROM algal.${suffix === "log" ? "lines" : "entries"} WHERE shelf = '${shelf}' AND name = '${key}'`;
      return sql(url, `SELECT convert_from(bytes, 'UTF8') ${source} ${suffix === "log" ? "ORDER BY number" : ""}`);
    },
  });
}

/** Gives a function like `test`, which runs `body(box, t)` once on a folder and once on PostgreSQL. */
export function onBothStores(server) {
  return (name, body) => {
    test(name, (t) => body(sandbox(t), t));
    test(`${name}, on PostgreSQL`, (t) => body(useStore(sandbox(t), server.newDatabase()), t));
  };
}
