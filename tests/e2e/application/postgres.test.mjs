import assert from "node:assert/strict";
import { test } from "node:test";
import { desk } from "../../support/applications.mjs";
import { postgresForFile, useStore } from "../../support/postgres.mjs";

const server = await postgresForFile();

test("an application lives in PostgreSQL, where racing commits have one winner too", async (t) => {
  const app = desk(t, { create: false });
  useStore(app.box, server.newDatabase());
  app.ok("create release.json");
  const head = app.head();
  const results = await Promise.all([0, 1, 2, 3].map((racer) => app.runAsync("commit", app.command(head, racer))));
  assert.deepEqual(results.map(({ status }) => status).sort(), [0, 2, 2, 2]);

  app.ok("investigate release operator");
  app.ok("observe release ci-passed.json");
  app.ok("propose release-better.json");
  app.ok("migrate release-platforms.json add-platform.algal.json");
  app.ok("start release rollout --args", { change: { lines: 1, migration: true } });
  app.ok("dispatch release");
  const { history, pending } = app.status();
  assert.deepEqual([history[0].intents[0].outputs, pending], [{ result: "canary" }, []]);
  assert.equal(app.box.exists(".algal"), false);
});
