// Each real agent repairs a C program whose test fails.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox } from "../support/algal.mjs";
import { fingerprint, repository, shell } from "../support/repository.mjs";
import { realAgent, selectedAgents } from "./agents.mjs";

const PROGRAM = {
  "sum.c":
    "int sum(int n)\n{\n    int total = 0;\n    for (int i = 1; i < n; i++)\n        total += i;\n    return total;\n}\n",
  "sum_test.c": "#include <assert.h>\nint sum(int n);\nint main(void)\n{\n    assert(sum(4) == 10);\n}\n",
  Makefile: "test:\n\tgcc -o sum_test sum.c sum_test.c\n\t./sum_test\n",
};

for (const name of selectedAgents)
  test(`${name} repairs a failing C program`, async (t) => {
    const box = sandbox(t);
    repository(box, PROGRAM);
    const before = fingerprint(box);
    const { model, flags, env } = await realAgent(t, box, name);
    model.play([{ run: "sed -i 's/i < n/i <= n/' sum.c && make test" }, { say: "The loop stopped one short." }]);

    const args = ["repair", "run", "sum", "--check", "make test", "--attempts", "1", "--allow", "execute", ...flags];
    const { result } = (await box.runAsync(args, { env })).expect(0).json;
    assert.deepEqual([result.action, result.changedFiles], ["review", 1]);
    assert.equal(fingerprint(box), before);
    box.ok(["repair", "apply", "sum"]);
    shell(box, "make test");
  });
