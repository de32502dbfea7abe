/* The pages of `algal report` for what foundry, bench and civ write. */
#pragma once

#include "cli/cli.h"

typedef algal_status page_drawer(buffer *page, cli *app, algal_host *host, const algal_json *document,
                                 algal_error *err);

page_drawer foundry_page;
page_drawer search_page;
page_drawer bench_page;
page_drawer population_page;
