/* Where values are made. The caller's arena outlives a whole run, so it gets the result and little else. */
#include "kernel/expr/machine.h"

/* Most evaluations stay below this, and so need neither a scratch arena nor a copy. */
constexpr size_t CALLER_ALLOWANCE = 4096;
constexpr size_t SWEEP_INTERVAL = 1'048'576;

algal_arena *expr_room(expr_machine *machine, size_t bytes)
{
    machine->made += bytes;
    if (machine->made > CALLER_ALLOWANCE && machine->arena == machine->caller)
        machine->arena = &machine->scratch;
    return machine->arena;
}

const algal_json **expr_new_items(expr_machine *machine, size_t count)
{
    size_t bytes = count * sizeof(const algal_json *);
    return (const algal_json **)arena_alloc(expr_room(machine, bytes), bytes);
}

const algal_json *expr_new_number(expr_machine *machine, double number)
{
    return algal_json_number(expr_room(machine, sizeof(algal_json)), number);
}

const algal_json *expr_new_string(expr_machine *machine, algal_str text)
{
    return algal_json_string(expr_room(machine, sizeof(algal_json) + text.len), text);
}

const algal_json *expr_new_list(expr_machine *machine, const algal_json *const *items, size_t count)
{
    return algal_json_array(expr_room(machine, sizeof(algal_json) + (count * sizeof *items)), items, count);
}

const algal_json *expr_new_map(expr_machine *machine, const algal_member *members, size_t count)
{
    return algal_json_object(expr_room(machine, sizeof(algal_json) + (count * sizeof *members)), members, count);
}

static size_t cost_of_copy(const algal_json *value)
{
    return (value->nodes * sizeof(algal_json)) + value->size;
}

expr_sweeper expr_sweeper_start(const expr_machine *machine)
{
    return (expr_sweeper){.due = machine->made + SWEEP_INTERVAL};
}

void expr_sweep(expr_sweeper *sweeper, expr_machine *machine, const algal_json **live, size_t count)
{
    if (machine->made < sweeper->due)
        return;

    algal_arena survivors = {};
    size_t copied = 0;
    for (size_t i = 0; i < count; i++) {
        live[i] = json_copy(&survivors, live[i]);
        copied += cost_of_copy(live[i]);
    }
    algal_arena_free(&sweeper->own);
    sweeper->own = survivors;
    if (!sweeper->outer)
        sweeper->outer = machine->arena;
    machine->arena = &sweeper->own;

    /* Waiting for as much garbage as there was to copy keeps the time linear. */
    machine->made += copied;
    sweeper->due = machine->made + copied + SWEEP_INTERVAL;
}

void expr_sweeper_end(expr_sweeper *sweeper, expr_machine *machine)
{
    if (!sweeper->outer)
        return;
    arena_adopt(sweeper->outer, &sweeper->own);
    machine->arena = sweeper->outer;
}

const algal_json *expr_hand_over(expr_machine *machine, const algal_json *result)
{
    if (machine->arena == machine->caller)
        return result;
    if (result && machine->made <= cost_of_copy(result)) {
        arena_adopt(machine->caller, &machine->scratch);
        return result;
    }
    result = json_copy(machine->caller, result);
    algal_arena_free(&machine->scratch);
    return result;
}
