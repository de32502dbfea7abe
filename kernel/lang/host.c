/* Where a project meets a host. Compiling asks no host anything, so that a program has one digest everywhere. */
#include "kernel/lang/lower.h"

void source_add_modules(algal_host *host, algal_arena *arena, const source_project *project)
{
    manifest_list modules = {};
    for (size_t i = 0; i < host->module_count; i++)
        PUSH(arena, &modules, host->modules[i]);
    EACH (child, project->closure)
        PUSH(arena, &modules, *child);
    host->modules = modules.items;
    host->module_count = modules.count;
}

static algal_port port_of(algal_str name, source_type type)
{
    if (type_is_mailbox(type))
        return (algal_port){name, ALGAL_PORT_CAP, .capability = str_of(type_capability(type))};
    if (type.kind == TYPE_CHOICE)
        return (algal_port){name, ALGAL_PORT_CHOICE, .labels = type.labels};
    return (algal_port){name, .type = type.kind == TYPE_TEXT ? ALGAL_PORT_TEXT : ALGAL_PORT_JSON};
}

static void check_ports(source_pass *pass, const tool_syntax *tool, typed_names declared, algal_ports actual,
                        bool are_inputs)
{
    str_list names = {};
    EACH (port, actual)
        PUSH(pass->arena, &names, port->name);
    algal_str all = names.count ? str_join(pass->arena, names.items, names.count, STR(", ")) : STR("none");

    EACH (each, declared) {
        const algal_port *port = ports_find(actual, each->port);
        algal_port ours = port_of(each->port, each->type);
        /* A result passes through json, and text is checked for when it runs. */
        algal_port any = {};
        if (!port)
            source_fail(pass, each->span,
                        source_suggest(pass->arena, each->port, names, STR_JOIN(pass->arena, STR("it has "), all).ptr),
                        "%.*s has no %s %.*s", STR_ARG(tool->tool), are_inputs ? "input" : "output",
                        STR_ARG(each->port));
        else if (are_inputs ? !ports_compatible(&ours, port) : !ports_compatible(port, &any))
            source_fail(pass, each->span,
                        port->labels ? "declare it as `choice { ... }`, with the tool's labels" : nullptr,
                        "the port %.*s of %.*s has the type %s", STR_ARG(each->port), STR_ARG(tool->tool),
                        port_type_name(port->type));
    }
}

/* A cell that lacks an input is skipped without a word, and so would be all that follows it. */
static void check_nothing_is_missing(source_pass *pass, const tool_syntax *tool, algal_ports inputs)
{
    EACH (port, inputs) {
        bool declared = false;
        EACH (each, tool->inputs)
            declared |= str_equal(each->port, port->name);
        if (!declared && !port->optional)
            source_fail(pass, tool->span, "add it to the declaration", "%.*s needs the input %.*s", STR_ARG(tool->tool),
                        STR_ARG(port->name));
    }
    if (inputs.count && !tool->inputs.count)
        source_fail(pass, tool->span,
                    str_format(pass->arena, "declare one, such as %.*s", STR_ARG(inputs.items[0].name)).ptr,
                    "%.*s does not run unless it is given an input", STR_ARG(tool->tool));
}

algal_status source_check_tools(const source_project *project, const algal_host *host, algal_error *err)
{
    SCOPED_ARENA(scratch);
    EACH (file, project->files) {
        source_pass pass = {&scratch, *file, .err = err};
        EACH (declared, (*file)->syntax->tools) {
            const algal_tool *tool = host_find_tool(host, declared->tool);
            if (!tool)
                continue;
            check_ports(&pass, declared, declared->inputs, tool->signature.inputs, true);
            check_ports(&pass, declared, declared->outputs, tool->signature.outputs, false);
            check_nothing_is_missing(&pass, declared, tool->signature.inputs);
        }
        if (pass.failed)
            return ALGAL_PARSE_FAILED;
    }
    return ALGAL_OK;
}

/* Adds the ports that are not there yet, keeping them sorted. */
static void add_ports(algal_ports *ports, algal_arena *arena, typed_names declared)
{
    algal_port *items = NEW_ARRAY(arena, algal_port, ports->count + declared.count);
    for (size_t i = 0; i < ports->count; i++)
        items[i] = ports->items[i];
    ports->items = items;
    EACH (each, declared) {
        if (ports_find(*ports, each->port))
            continue;
        size_t at = ports->count++;
        for (; at > 0 && str_compare(items[at - 1].name, each->port) > 0; at--)
            items[at] = items[at - 1];
        items[at] = port_of(each->port, each->type);
    }
}

algal_status source_admit(const program **out, algal_arena *arena, const source_project *project, algal_error *err)
{
    LIST(const tool_syntax *) declarations = {};
    PUSH(arena, &declarations, &source_receive_tool);
    PUSH(arena, &declarations, &source_send_tool);
    EACH (file, project->files)
        EACH (declared, (*file)->syntax->tools)
            PUSH(arena, &declarations, declared);

    /* Two declarations of one tool may each name only the ports that they use. */
    algal_tool *tools = NEW_ARRAY(arena, algal_tool, declarations.count);
    algal_host host = {algal_store_open_memory(arena), .tools = tools};
    EACH (declared, declarations) {
        const algal_tool *known = host_find_tool(&host, (*declared)->tool);
        algal_tool *tool = &tools[known ? (size_t)(known - tools) : host.tool_count++];
        tool->name = (*declared)->tool;
        add_ports(&tool->signature.inputs, arena, (*declared)->inputs);
        add_ports(&tool->signature.outputs, arena, (*declared)->outputs);
    }
    source_add_modules(&host, arena, project);
    return program_compile(out, arena, &host, project->entry->unit->manifest, 0, err);
}
