# libFuzzer on each parser.

.PHONY: test-fuzz run-fuzzers

FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
# Seeded and short. For a real search, try FUZZ_FLAGS=-max_total_time=3600.
FUZZ_FLAGS ?= -seed=1 -runs=100000

test-fuzz:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang SANITIZE=fuzzer-no-link,address,undefined run-fuzzers

run-fuzzers: $(FUZZERS:%=run-fuzzer-%)

$(BUILD)/fuzz_%: $(BUILD)/objects/tests/fuzz/fuzz_%.o $(CONFIG) $(CLIENT) $(PLAN) $(CORE)
	$(call start,LD)
	$(LINK) -fsanitize=fuzzer $^ -linih -o $@

fuzz_seeds = $(if $(filter segment,$(1)),$(dir $(wildcard tests/abi/version-*/segment)),tests/fuzz/seeds/$(1))

# The corpus starts empty, so that a run repeats. The log names the file of a failing input.
run-fuzzer-%: $(BUILD)/fuzz_%
	rm -rf $<.corpus && mkdir $<.corpus
	$< $(FUZZ_FLAGS) -timeout=20 -artifact_prefix=$<. $<.corpus $(call fuzz_seeds,$*) 2>$<.log || \
		{ tail -n 40 $<.log; exit 1; }
	echo "fuzz $*: $$(tail -n 1 $<.log)"
