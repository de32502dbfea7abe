# The keeper is a small program of its own, which kernel/os/child.c carries as data. Sanitizers are left out of it.

KEEPER := $(BUILD)/gen/keeper.bin
SOURCE_FLAGS += --embed-dir=$(BUILD)/gen

$(KEEPER): $(wildcard kernel/os/keeper/*) | toolchain
	$(call step,LINK) $(CC) $(SOURCE_FLAGS) $(WARNINGS) -Os -fhardened -s -o $@ $(filter %.c,$^)

$(call objects,kernel/os/child.c) lint-flags: $(KEEPER)
