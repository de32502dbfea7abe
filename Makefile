# Builds build/algal and libalgal. Sources, commands, tests and the files of mk/ are found by wildcard, so adding one
# needs no edit here. CONTRIBUTING.md lists the targets.

MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(filter clean,$(MAKECMDGOALS)),)
MAKEFLAGS += -j$(shell nproc)
endif
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

ifeq ($(origin CC),default)
CC := gcc
endif
CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy

comma := ,
ifdef SANITIZE
BUILD := build/$(subst $(comma),-,$(SANITIZE))
VARIANT_FLAGS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
# GCC's shared ASan and UBSan runtimes do not share a log file, and the tests find reports by that file.
PROGRAM_LDFLAGS := -static-libasan -static-libubsan
else
BUILD := build
VARIANT_FLAGS := -fhardened
endif

# What clang-tidy must also be told in order to read the sources.
SOURCE_FLAGS := -std=c23 -D_GNU_SOURCE -I. -I$(BUILD)/gen --embed-dir=. -isystem /usr/include/postgresql
WARNINGS := -Wall -Wextra -Wconversion -Werror
# A fused multiply-add would round differently from one processor to the next, and receipts hash the result.
CODE_FLAGS := -ffp-contract=off -pthread -fPIC -fno-semantic-interposition -ffile-prefix-map=$(CURDIR)=.
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CODE_FLAGS) $(VARIANT_FLAGS) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(VARIANT_FLAGS) $(CFLAGS) -Wl,--as-needed $(LDFLAGS)

# libcurl, libgit2 and libpq are absent on purpose: linking any slows every start, so they are loaded on first use.
KERNEL_LIBS := -lmbedcrypto -lutf8proc -lm
LIBS := -lpcre2-8 -lpopt $(KERNEL_LIBS)

# Only in this mode does ccache notice that a file named by #embed has changed.
export CCACHE_DEPEND := 1

# $(call find,FOLDERS,PATTERN): the matching files at any depth.
find = $(sort $(foreach path,$(wildcard $(addsuffix /*,$1)),$(filter $2,$(path)) $(call find,$(path),$2)))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)
# $(call remember,TEXT): a recipe that rewrites its target only when TEXT differs, so that rules can depend on TEXT.
remember = @mkdir -p $(@D); text='$(subst ','\'',$1)'; [ "$$(cat $@ 2>/dev/null)" = "$$text" ] || echo "$$text" >$@
# $(call step,LABEL) COMMAND: prints one short line in place of the command, unless V=1.
step = $(if $(V),,@printf '  %-4s %s\n' $1 $@;) mkdir -p $(@D);

# The keeper is a program of its own (mk/keeper.mk).
KERNEL_OBJECTS := $(call objects,$(filter-out kernel/os/keeper/keeper.c,$(call find,kernel,%.c)))
MAIN_OBJECT := $(call objects,cli/main.c)
PRODUCT_OBJECTS := $(KERNEL_OBJECTS) $(filter-out $(MAIN_OBJECT),$(call objects,$(call find,acp adapters repair cli,%.c)))
COMMANDS := $(sort $(basename $(notdir $(wildcard cli/commands/*.c))))
GENERATED := $(BUILD)/gen/commands.def

# $(call link_program,LIBRARIES): the recipe of any program made from the objects among its prerequisites.
link_program = $(call step,LINK) $(LINK) $(PROGRAM_LDFLAGS) -o $@ $(filter %.o,$^) $1 $(LIBS) $(LDLIBS)

.PHONY: all clean FORCE
all: $(BUILD)/algal $(BUILD)/libalgal.a $(BUILD)/libalgal.so

clean:
	rm -rf build

$(BUILD)/algal: $(MAIN_OBJECT) $(PRODUCT_OBJECTS) $(BUILD)/link.stamp
	$(call link_program)

$(BUILD)/obj/%.o: %.c $(BUILD)/compile.stamp | $(GENERATED)
	$(call step,CC) $(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/gen/commands.def: $(BUILD)/commands.stamp
	$(call step,GEN) for name in $(COMMANDS); do echo "COMMAND($$name)"; done >$@

$(BUILD)/commands.stamp: FORCE
	$(call remember,$(COMMANDS))

$(BUILD)/compile.stamp: FORCE | toolchain
	$(call remember,$(filter-out ccache,$(COMPILE)))

# The list of objects is here so that removing a source file also links again.
$(BUILD)/link.stamp: FORCE
	$(call remember,$(filter-out ccache,$(LINK)) $(LIBS) $(LDLIBS) $(PRODUCT_OBJECTS))

include $(sort $(wildcard mk/*.mk))
include $(call find,$(BUILD)/obj,%.d)
