# Small programs through which the end-to-end tests reach parts that no command exposes by itself.

TEST_PROGRAMS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/programs/*.c))

e2e-programs: $(TEST_PROGRAMS)

$(TEST_PROGRAMS): $(BUILD)/programs/%: $(BUILD)/obj/tests/programs/%.o $(PRODUCT_OBJECTS) $(BUILD)/link.stamp
	$(call link_program)
