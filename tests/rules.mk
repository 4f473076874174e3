# The tests that run on this machine.

TEST_PARTS := test-unit test-sanitized test-threads test-load test-system
.PHONY: test $(TEST_PARTS)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/system/programs/*.c))
TEST_SUPPORT := $(call objects,tests/support/*.c)

# The parts of the tool that only compute.
$(BUILD)/tests/internal.a: $(call objects,cli/measure/steps.c cli/measure/comparison.c)

# Everything but the programs' mains, as an archive, so that a test links only what it calls.
$(BUILD)/tests/internal.a: $(filter-out %/main.o,$(CORE_OBJECTS) $(CONFIG) $(CLIENT) $(PLAN) $(DAEMON)) $(TEST_SUPPORT)
	$(call start,AR)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/tests/internal.a
	$(call start,LD)
	$(LINK) $^ -lcmocka -linih -lsystemd -lm -pthread -o $@

$(BUILD)/tests/system/programs/%: $(BUILD)/objects/tests/system/programs/%.o $(BUILD)/tests/internal.a
	$(call start,LD)
	$(LINK) $^ -pthread -o $@

# One after the other, even with -j: they would slow each other down and mix their output.
test:
	set -e; for part in $(TEST_PARTS); do $(MAKE) $(if $(filter 1,$(V)),,-s) $$part; done

test-unit: $(UNIT_TESTS)
	tests/run.sh $^

test-sanitized:
	$(MAKE) BUILD=$(BUILD)/asan SANITIZE=address,undefined test-unit

# Older ThreadSanitizers cannot start under a recent kernel's address randomisation.
THREAD_TESTS := $(addprefix $(BUILD)/tsan/tests/,unit/test_client unit/test_client_faults)
TORN_READS := $(BUILD)/tsan/tests/system/programs/torn_reads
test-threads:
	$(MAKE) BUILD=$(BUILD)/tsan SANITIZE=thread WERROR= CFLAGS='-O1 -g -w' $(THREAD_TESTS) $(TORN_READS)
	setarch -R tests/run.sh $(THREAD_TESTS) '$(TORN_READS) 200000'

test-system: all $(TEST_PROGRAMS)
	BUILD=$(abspath $(BUILD)) MACHINES=$(abspath $(MACHINES)) \
		$(PYTHON) -m pytest -ra $(if $(filter 1,$(V)),-v,--no-header) -p no:cacheprovider \
		tests/system $(PYTEST_FLAGS)
