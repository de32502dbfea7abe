// The real coding agents, each pointed at the loopback model. Nothing here tells one to ask before it acts: that is the
// job of ALGAL's presets, and is part of what the tests check.
//
//   for (const name of selectedAgents) test(name, async (t) => {
//     const agent = await realAgent(t, box, name);
//     agent.model.play([{ edit: box.path("a.c"), from: "old line", to: "new line" }, { say: "Done." }]);
//     await box.runAsync(["agent", "-p", "Fix it", ...agent.flags], { env: agent.env });
import assert from "node:assert/strict";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { startModel } from "./model.mjs";

const PACKAGES = join(import.meta.dirname, "node_modules");
// Install scripts are off, and OpenCode's is what would link its binary.
const PROGRAMS = [join(PACKAGES, `opencode-linux-${process.arch}/bin`), join(PACKAGES, ".bin")];

const AGENTS = {
  opencode: {
    format: "chat",
    route: /\/chat\/completions/,
    edit: (filePath, oldString, newString) => [
      { name: "read", input: { filePath } },
      { name: "edit", input: { filePath, oldString, newString } },
    ],
    run: (command) => ({ name: "bash", input: { command, description: command } }),
    configure(_box, url) {
      const options = { baseURL: `${url}/v1`, apiKey: "unused" };
      const provider = { mock: { npm: "@ai-sdk/openai-compatible", options, models: { m: {} } } };
      return {
        OPENCODE_CONFIG_CONTENT: JSON.stringify({ model: "mock/m", enabled_providers: ["mock"], provider }),
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        npm_config_offline: "true",
      };
    },
  },

  gemini: {
    format: "gemini",
    route: /:streamGenerateContent/,
    edit: (file_path, old_string, new_string) => [
      { name: "read_file", input: { file_path } },
      { name: "replace", input: { file_path, instruction: "Replace it.", old_string, new_string } },
    ],
    run: (command) => ({ name: "run_shell_command", input: { command } }),
    configure(box, url) {
      box.write(join(box.home, ".gemini/settings.json"), { privacy: { usageStatisticsEnabled: false } });
      return { GEMINI_API_KEY: "unused", GEMINI_MODEL: "gemini-2.5-flash", GOOGLE_GEMINI_BASE_URL: url };
    },
  },

  codex: {
    format: "responses",
    route: /\/responses/,
    edit: (path, from, to) => [
      {
        name: "apply_patch",
        input: `*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch\n`,
      },
    ],
    // It runs a command in its own read-only sandbox unless the model asks for more.
    run: (cmd) => ({
      name: "exec_command",
      input: { cmd, sandbox_permissions: "require_escalated", justification: "It writes." },
    }),
    configure(box, url) {
      const lines = [
        'model = "gpt-5.5"',
        'model_provider = "mock"',
        "analytics.enabled = false",
        "features.plugins = false",
        `model_providers.mock = { name = "mock", base_url = "${url}/v1", wire_api = "responses", env_key = "MOCK_KEY" }`,
      ];
      box.write(join(box.home, ".codex/config.toml"), lines.join("\n"));
      return { MOCK_KEY: "unused" };
    },
  },

  claude: {
    format: "messages",
    route: /\/v1\/messages(\?|$)/,
    edit: (file_path, old_string, new_string) => [
      { name: "Read", input: { file_path } },
      { name: "Edit", input: { file_path, old_string, new_string } },
    ],
    run: (command) => ({ name: "Bash", input: { command } }),
    configure: (_box, url) => ({
      ANTHROPIC_API_KEY: "unused",
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    }),
  },
};

/** The names that AGENTS lists, or else all. */
export const selectedAgents = process.env.AGENTS?.match(/[a-z]+/g) ?? Object.keys(AGENTS);

export async function realAgent(t, box, name) {
  assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "real agents run only inside `make interop`");
  assert.ok(name in AGENTS, `AGENTS may list ${Object.keys(AGENTS).join(", ")}`);
  const model = await startModel(t, AGENTS[name]);
  const env = { ...AGENTS[name].configure(box, model.url), PATH: [...PROGRAMS, box.env.PATH].join(":") };
  return { model, env, flags: ["--agent", name] };
}
