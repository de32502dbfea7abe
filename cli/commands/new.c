#include "cli/output.h"
#include "kernel/lang/lang.h"
#include "kernel/os/file.h"

static const char program_template[] = {
#embed "cli/commands/new/program.algal"
};
static const char args_template[] = {
#embed "cli/commands/new/args.json"
};
static const char responses_template[] = {
#embed "cli/commands/new/responses.json"
};

/* The compiler is the judge of which names a program may have. */
static algal_status name_program(algal_str *out, algal_arena *arena, algal_str stem, algal_error *err)
{
    const char *slash = memrchr(stem.ptr, '/', stem.len);
    algal_str base = slash ? str_drop(stem, (size_t)(slash - stem.ptr) + 1) : stem;
    algal_str name = str_replace(arena, base, STR("-"), STR("_"));
    *out = str_replace(arena, (algal_str){program_template, sizeof program_template}, STR("NAME"), name);

    const source_project *project;
    if (!str_is_id(str_replace(arena, base, STR("_"), STR("-"))) ||
        source_compile(&project, arena, (source_request){"new", .text = *out}, err) != ALGAL_OK)
        return FAIL_HINT(
            err, ALGAL_PARSE_FAILED,
            "use up to 40 lower-case letters, digits, - and _, starting with a letter, and no reserved word",
            "\"%.*s\" cannot name a program", STR_ARG(base));
    return ALGAL_OK;
}

static algal_status create(cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    algal_str stem = str_of(cli_operand(app, 0));
    str_strip_suffix(&stem, STR(SOURCE_SUFFIX));
    algal_str paths[] = {STR_JOIN(arena, stem, STR(SOURCE_SUFFIX)), STR_JOIN(arena, stem, STR(".args.json")),
                         STR_JOIN(arena, stem, STR(".responses.json"))};
    algal_str texts[] = {{}, {args_template, sizeof args_template}, {responses_template, sizeof responses_template}};
    TRY(name_program(&texts[0], arena, stem, err));

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (file_exists(paths[i].ptr))
            return FAIL_HINT(err, ALGAL_IO_FAILED, "choose another name", "%s exists already, so nothing was written",
                             paths[i].ptr);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        TRY(file_save(paths[i].ptr, texts[i], err));

    if (!app->for_people)
        return cli_print(
            app,
            JSON_OBJECT(arena, MEMBER("program", paths[0]), MEMBER("args", paths[1]), MEMBER("responses", paths[2])),
            err);
    cli_say(stdout, STYLE_PLAIN, "Wrote %s, with arguments and scripted answers. It runs with no model:\n\n",
            paths[0].ptr);
    cli_say(stdout, STYLE_BOLD, "  algal run %s --args %s --responses %s\n\n", paths[0].ptr, paths[1].ptr,
            paths[2].ptr);
    cli_say(stdout, STYLE_DIM,
            "Leave --responses out to use the model of `algal setup`.\n"
            "In a project's organisms/ folder, a program is a slash command in your editor.\n");
    return ALGAL_OK;
}

const cli_command cli_command_new = {
    .name = "new",
    .operands = "NAME",
    .summary = "Write a small working program, with its arguments and scripted answers",
    .details = "It makes NAME.algal, NAME.args.json and NAME.responses.json. NAME may start with a folder.",
    .example = "algal new organisms/explain",
    .run = create,
    .topic = CLI_AUTHORING,
    .no_store = true,
};
