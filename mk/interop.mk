# make interop [AGENTS='codex opencode']: real coding agents through ALGAL, against a model on loopback. They run in a
# network namespace, so that nothing can reach a real service. Installing them takes 1.3 GiB.

.PHONY: interop
interop: $(BUILD)/algal node-packages
	@scripts/require packages --install interop && scripts/require npm tests/interop
	@$(TEST_ENV) AGENTS='$(AGENTS)' unshare --map-root-user --net sh -c \
	    'ip link set lo up && exec node --test --test-reporter=spec "tests/interop/*$(T)*.interop.mjs"'
