# `make` builds into build/ and installs nothing. DEVELOPERS.md describes the other targets.

VERSION := $(shell sed -n 's/^.define CACHEBUDGET_VERSION "\(.*\)"/\1/p' include/cachebudget.h)
SOVERSION := 0

BUILD ?= build
OBJCOPY ?= objcopy
# The distribution's own, since that is where `make deps` puts the modules.
PYTHON ?= /usr/bin/python3

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	$(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -iquote . -Iinclude
COMPILE = $(CC) $(LANGUAGE) $(CPPFLAGS) $(WARNINGS) -fPIC -fno-plt -fno-semantic-interposition \
	-fasynchronous-unwind-tables -ffunction-sections -fdata-sections $(SANITIZER) $(CFLAGS)
LINK = $(CC) $(SANITIZER) $(CFLAGS) -Wl,--gc-sections,-z,relro,-z,now $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard $(1)))
CORE_OBJECTS := $(call objects,core/*/*.c)
CORE := $(BUILD)/objects/core.a
CONFIG := $(call objects,config/*.c)
CLIENT := $(call objects,client/*.c)
PLAN := $(call objects,plan/*.c)
CLI := $(call objects,cli/*.c cli/*/*.c preload/catalogue.c preload/patterns.c)
SERVICE := $(call objects,service/*.c)
DAEMON := $(call objects,daemon/*.c) $(SERVICE)

# A short line for each file that is made; with V=1, every command instead.
ifneq ($(V),1)
.SILENT:
MAKEFLAGS += --no-print-directory
endif
QUIET := $(filter 1,$(V))$(findstring s,$(firstword -$(MAKEFLAGS)))
start = mkdir -p $(@D)$(if $(QUIET),,; printf '%-4s%s\n' $(1) $(@:$(BUILD)/objects/%=%))

.PHONY: all clean deps run
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/cachebudget $(BUILD)/cachebudgetd $(BUILD)/libcachebudget.so $(BUILD)/libcachebudget.a
all: $(BUILD)/libcachebudget-plan.so $(BUILD)/libcachebudget-plan.a

deps:
	packaging/install-deps.sh $(MAKECMDGOALS) $(if $(filter $(TEST_PARTS),$(MAKECMDGOALS)),test)

run: all
	packaging/run.sh $(BUILD)

clean:
	rm -rf $(BUILD)

# With `make -j deps GOAL`, nothing may start before the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))
ifneq ($(AFTER_DEPS),)
$(filter-out deps,$(MAKECMDGOALS)): | deps
endif

$(BUILD)/objects/%.o: %.c | $(AFTER_DEPS)
	$(call start,CC)
	$(COMPILE) -MMD -MP -c $< -o $@

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)

# Libraries and programs

# The client library is to stay under 64 KiB. Most of it spends its time in the kernel anyway.
HOT := $(call objects,client/read.c $(addprefix core/,budget/budget.c basics/cpuset.c \
	machine/machine.c budget/segment.c))
$(filter-out $(HOT),$(CORE_OBJECTS) $(CLIENT)): override CFLAGS := $(CFLAGS:-O2=-Os)

# An archive, so that each library and program takes only what it calls. It is linked last.
$(CORE): $(CORE_OBJECTS)
	$(call start,AR)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/libcachebudget.so.$(VERSION): client/cachebudget.map $(CLIENT) $(CORE)
$(BUILD)/libcachebudget.a: $(CLIENT) $(CORE)

# The planners see a snapshot only through libcachebudget's public calls.
PLAN_LIBRARY := $(PLAN) $(CORE)
$(BUILD)/libcachebudget-plan.so.$(VERSION): plan/cachebudget-plan.map $(PLAN_LIBRARY) \
	$(BUILD)/libcachebudget.so
$(BUILD)/libcachebudget-plan.a: $(PLAN_LIBRARY)

$(BUILD)/lib%.so.$(VERSION):
	$(call start,LD)
	$(LINK) -shared -pthread -Wl,-z,noseparate-code,-soname,lib$*.so.$(SOVERSION),--version-script,$(filter %.map,$^) \
		$(filter-out %.map,$^) -o $@

$(BUILD)/lib%.so: $(BUILD)/lib%.so.$(VERSION)
	ln -sf $(<F) $@.$(SOVERSION)
	ln -sf $(<F) $@

# One object with only the public names global, so that ours cannot clash with a program's own.
$(BUILD)/lib%.a:
	$(call start,AR)
	$(CC) -r -nostdlib $^ -o $(BUILD)/objects/$*.o
	$(OBJCOPY) -w -G 'cachebudget_*' -G '__x86.get_pc_thunk.*' $(BUILD)/objects/$*.o
	rm -f $@
	$(AR) rcs $@ $(BUILD)/objects/$*.o

$(BUILD)/cachebudget: $(CLI) $(CONFIG) $(PLAN) $(CLIENT) $(CORE)
	$(call start,LD)
	$(LINK) $^ -linih -ljansson -ldl -lm -pthread -o $@

$(BUILD)/cachebudgetd: $(DAEMON) $(CONFIG) $(CORE)
	$(call start,LD)
	$(LINK) $^ -linih -lsystemd -pthread -o $@

# Every other part has its own rules.
PARTS := examples preload tests packaging bindings kubernetes bench
include $(wildcard $(PARTS:=/rules.mk) $(PARTS:=/*/rules.mk))

# Linters

.PHONY: lint format

sources = $(shell find . \( -name .git -o -name build -o -path ./$(BUILD) \) -prune -o -type f \( $(1) \) -print)
C_FILES = $(call sources,-name '*.[ch]' -o -name '*.cc' -o -name '*.cpp')
PYTHON_SOURCES += bindings/python/cachebudget $(wildcard examples/*.py packaging/*.py)
SCRIPTS = $(call sources,-name '*.sh' -o -name '*.bash' -o -name '*.post*' -o -path ./.ci/run)

lint:
	clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P $$(nproc) -I{} clang-tidy --quiet {} -- $(LANGUAGE) $(LINT_FLAGS) -fopenmp -fno-caret-diagnostics
	shellcheck -x $(SCRIPTS)
	$(PYTHON) -m flake8
	$(PYTHON) -m mypy $(PYTHON_SOURCES)

format:
	clang-format -i $(C_FILES)
