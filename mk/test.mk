# make test | unit | e2e | bench [T=SUBSTRING]: T keeps the files whose path contains it.

UNIT_OBJECTS := $(call objects,$(call find,tests/unit,%.c))
BENCH_DRIVERS := $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
TEST_ENV = ALGAL='$(abspath $(BUILD)/algal)' ALGAL_SANITIZE='$(SANITIZE)'

.PHONY: test unit e2e e2e-programs bench demo
test: $(BUILD)/unit-tests e2e-programs node-packages
	@$(TEST_ENV) node scripts/test.mjs --unit --e2e $(T)

unit: $(BUILD)/unit-tests node
	@$(TEST_ENV) node scripts/test.mjs --unit $(T)

e2e: e2e-programs node-packages
	@$(TEST_ENV) node scripts/test.mjs --e2e $(T)

# Another file of mk/ can add a program that end-to-end tests need as a further prerequisite.
e2e-programs: $(BUILD)/algal

bench: $(BUILD)/algal $(BENCH_DRIVERS) bench-packages
	@$(TEST_ENV) node scripts/bench.mjs $(T)

demo: $(BUILD)/algal node-packages
	@$(TEST_ENV) node scripts/demo.mjs

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(PRODUCT_OBJECTS) $(BUILD)/link.stamp $(BUILD)/unit.stamp
	$(call link_program,-lcheck_pic -lsubunit)

$(BUILD)/unit.stamp: FORCE
	$(call remember,$(UNIT_OBJECTS))

$(BENCH_DRIVERS): $(BUILD)/bench/%: $(BUILD)/obj/tests/bench/%.o $(PRODUCT_OBJECTS) $(BUILD)/link.stamp
	$(call link_program)
