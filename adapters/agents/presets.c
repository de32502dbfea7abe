#include "adapters/agents/presets.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, nullptr})

const coding_preset coding_presets[] = {
    {
        .title = "Claude Code",
        .alias = "claude-code",
        .product = "claude",
        .program =
            {
                .name = "claude",
                .argv = WORDS("claude-agent-acp"),
                .asking_mode = "default",
                .package = "@agentclientprotocol/claude-agent-acp",
                .sign_in = "run `claude` and then /login, or set ANTHROPIC_API_KEY",
            },
    },
    {
        .title = "Codex",
        .product = "codex",
        .program =
            {
                .name = "codex",
                .argv = WORDS("codex-acp"),
                .env = WORDS("INITIAL_AGENT_MODE=read-only"),
                .asking_mode = "read-only",
                .package = "@agentclientprotocol/codex-acp",
                .sign_in = "run `codex login`, or set OPENAI_API_KEY",
                .auth_method = "api-key",
                .auth_variable = "OPENAI_API_KEY",
            },
    },
    {
        .title = "Gemini CLI",
        .program =
            {
                .name = "gemini",
                .argv = WORDS("gemini", "--acp"),
                .asking_mode = "default",
                .package = "@google/gemini-cli",
                .sign_in = "run `gemini` once to sign in, or set GEMINI_API_KEY",
            },
    },
    {
        .title = "OpenCode",
        .program =
            {
                .name = "opencode",
                .argv = WORDS("opencode", "acp"),
                /* Its modes are agents, none of which asks by default. */
                .env = WORDS("OPENCODE_PERMISSION={\"edit\":\"ask\",\"bash\":\"ask\",\"webfetch\":\"ask\"}"),
                .package = "opencode-ai",
                .sign_in = "run `opencode auth login`",
            },
    },
    {
        .title = "Devin",
        .program =
            {
                .name = "devin",
                .argv = WORDS("devin", "acp"),
                .sign_in = "run `devin auth login`, or set WINDSURF_API_KEY",
                .auth_method = "devin-browser",
            },
    },
    {
        .title = "xcb",
        .is_xcb = true,
        .program = {.name = "xcb", .argv = WORDS("xcb"), .sign_in = "sign in to one of xcb's accounts"},
    },
    {},
};

const coding_preset *coding_preset_named(algal_str name)
{
    for (const coding_preset *preset = coding_presets; preset->title; preset++)
        if (str_is(name, preset->program.name) || (preset->alias && str_is(name, preset->alias)))
            return preset;
    return nullptr;
}

const algal_json *coding_preset_entry(algal_arena *arena, const coding_preset *preset, const char *executable)
{
    const char *const *words = preset->program.argv;
    executable = executable ? executable : words[0];
    if (preset->is_xcb)
        return JSON_OBJECT(arena, MEMBER("kind", "xcb"), MEMBER("executable", executable));
    json_items argv = {};
    PUSH(arena, &argv, JSON(arena, executable));
    while (*++words)
        PUSH(arena, &argv, JSON(arena, *words));
    return JSON_OBJECT(arena, MEMBER("kind", "acp"), MEMBER("preset", preset->program.name),
                       MEMBER("argv", json_array_of(arena, argv)));
}

const algal_json *coding_preset_judge_entry(algal_arena *arena, const coding_preset *preset, const char *executable)
{
    if (preset->is_xcb)
        return nullptr;
    return JSON_WITH(arena, coding_preset_entry(arena, preset, executable), MEMBER("answersOnly", true));
}
