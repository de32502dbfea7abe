# make lint; scripts/lint does the work, and asks here how the sources are compiled.

.PHONY: lint lint-flags
lint: toolchain
	@scripts/lint

lint-flags: $(GENERATED)
	@echo $(SOURCE_FLAGS) -idirafter kernel
