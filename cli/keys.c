#include "cli/keys.h"

#include "cli/output.h"

#include <termios.h>
#include <unistd.h>

static algal_str ask_unechoed(cli *app, const char *prompt)
{
    struct termios usual;
    if (tcgetattr(STDIN_FILENO, &usual) != 0)
        return cli_ask(app, prompt);
    struct termios quiet = usual;
    quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    algal_str line = cli_ask(app, prompt);
    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
    return line;
}

algal_status cli_ask_key(credential *out, cli *app, const provider *owner, algal_error *err)
{
    /* Dying of Ctrl-C would leave the terminal without its echo. */
    if (!app->cancel)
        TRY(cli_cancel_on_signal(app, err));
    algal_str key = ask_unechoed(app, str_format(app->arena, "Key for %s (hidden): ", owner->title).ptr);
    if (!key.ptr)
        return FAIL(err, ALGAL_CANCELLED, "no key was given");
    return credential_store(out, app->arena, app->home, owner, key, err);
}

const algal_json *cli_key_status(algal_arena *arena, const provider *owner, const credential *found)
{
    return JSON_OBJECT(arena, MEMBER("provider", owner->name), MEMBER("configured", (bool)found->key.ptr),
                       MEMBER("source", found->source), MEMBER("location", found->location),
                       MEMBER_IF(found->key.ptr, "hint", credential_hint(arena, found->key)));
}
