/* How to start one coding agent that speaks ACP, and what to know about it. Only `name` and `argv` are required. */
#pragma once

typedef struct delegate_program {
    const char *name; /* in messages */
    const char *const *argv;
    const char *const *env;  /* changes to our environment, as child_command takes them */
    const char *asking_mode; /* the mode in which it asks before it edits or runs anything */
    const char *package;     /* on npm, if that is where argv[0] comes from */
    const char *sign_in;     /* what a person does to sign in, as an instruction */
    /* The `authenticate` method to try when it asks for one, if `auth_variable` is nullptr or names a variable that is
     * set. */
    const char *auth_method;
    const char *auth_variable;
} delegate_program;
