/* Some servers leave a model's reasoning in its answer, as a leading <think> block. This keeps the two apart. */
#pragma once

#include "kernel/base/str.h"

/* `text` without its reasoning, whose opening tag may be missing because the chat template supplied it. */
algal_str thinking_strip(algal_str text);

/* The same for text that is still growing. Start zeroed. */
typedef struct thinking_splitter {
    enum : uint8_t { THINKING_UNDECIDED, THINKING_INSIDE, THINKING_LEAVING, THINKING_OVER } state;
    algal_str closing;
    size_t taken;
} thinking_splitter;

typedef struct thinking_pieces {
    algal_str thought;
    algal_str answer;
} thinking_pieces;

/* What is new in `text` since the last call. What may yet turn out to be a tag is held back, unless `whole`. */
thinking_pieces thinking_split(thinking_splitter *splitter, algal_str text, bool whole);
