#include "repair/editor/internal.h"

static const agent_command commands[] = {
    {"diff", "Show the patch of the last turn that changed files", "[turn]", diff_command},
    {"undo", "Reverse a turn's changes, keeping your later edits", "[turn]", undo_command},
    {"repair", "Have a coding agent fix a failing check, in a checkout of its own", "the command that must pass",
     repair_command},
    {},
};

agent_extension repair_extension(const char *home)
{
    return (agent_extension){.commands = commands,
                             .opened = undo_opened,
                             .before_turn = undo_before_turn,
                             .after_turn = undo_after_turn,
                             .context = (void *)home};
}
