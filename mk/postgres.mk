# The tests on PostgreSQL fill a store with tests/programs/crowd.c, and run the store's unit tests again on their server.

e2e-programs: $(BUILD)/crowd $(BUILD)/unit-tests
bench: $(BUILD)/crowd

$(BUILD)/crowd: $(call objects,tests/programs/crowd.c) $(PRODUCT_OBJECTS) $(BUILD)/link.stamp
	$(call link_program)
