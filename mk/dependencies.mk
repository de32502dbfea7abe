# What must be on the machine before a target can run. A plain `make` or `make install` only names the packages that
# are missing; the targets that a newcomer or CI starts with install them.

TESTING := $(filter test unit e2e bench,$(MAKECMDGOALS))
PACKAGE_USES := $(if $(TESTING)$(filter demo lint,$(MAKECMDGOALS)),--install) build $(if $(TESTING),test) \
    $(filter lint,$(MAKECMDGOALS))

.PHONY: toolchain node node-packages bench-packages
toolchain:
	@export CC='$(filter-out ccache,$(CC))'; scripts/require gcc && scripts/require packages $(PACKAGE_USES)

node:
	@scripts/require node

node-packages:
	@scripts/require npm .

# LangGraph's SQLite module is compiled against this Node's own headers, so that only the registry is contacted.
bench-packages: node-packages
	@npm_config_nodedir=$$(node -p 'path.resolve(process.execPath, "../..")') npm_config_build_from_source=true \
	    scripts/require npm tests/bench
