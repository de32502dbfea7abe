/* embed BASE_URL TEXT...: prints the texts' vectors, for the end-to-end tests. An empty URL means the gateway. */
#include "adapters/host/host_file.h"
#include "adapters/models/embeddings.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    str_list texts = {};
    for (int i = 2; i < argc; i++)
        PUSH(&arena, &texts, str_of(argv[i]));
    service target =
        embeddings_service(&arena, ".", str_of(*argv[1] ? argv[1] : nullptr), STR(EMBEDDINGS_DEFAULT_MODEL), nullptr);
    algal_call call = host_probe_call(&arena, nullptr);
    embeddings found;
    if (embeddings_get(&found, &target, texts.items, texts.count, &call, &err) != ALGAL_OK) {
        fprintf(stderr, "%s\n", algal_error_describe(&arena, &err).ptr);
        return 1;
    }
    for (size_t i = 0; i < texts.count * found.dimension; i++)
        printf("%g%c", found.values[i], (i + 1) % found.dimension ? ' ' : '\n');
    return 0;
}
