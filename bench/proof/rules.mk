# Where cache budgets pay: figures for docs/performance.md.

.PHONY: bench-proof test-simulator

PROOF := $(BUILD)/tests/bench/proof

# The example kernels once more, with a hook at each access and one vector width on any machine.
TRACED_KERNELS := $(patsubst examples/%.c,$(BUILD)/objects/traced/%.o,$(wildcard examples/kernels/*.c))
TRACED_WIDTH := -DVECTOR_BYTES=64 -DVECTOR_REGISTERS=32 -Wno-psabi
SIMULATOR := $(call objects,$(addprefix bench/proof/,caches.c trace.c hooks.c)) $(TRACED_KERNELS)

$(BUILD)/objects/traced/%.o: examples/%.c
	$(call start,CC)
	$(COMPILE) $(KERNEL_FLAGS) $(TRACED_WIDTH) -fsanitize=thread --param tsan-instrument-func-entry-exit=0 \
		-U_FORTIFY_SOURCE -Dmemcpy=traced_memcpy -Dmemset=traced_memset -MMD -MP -c $< -o $@

$(call objects,bench/proof/workloads.c tests/simulator/*.c): COMPILE += $(TRACED_WIDTH)
$(PROOF)/simulated: $(call objects,bench/proof/simulated.c bench/proof/workloads.c)
$(PROOF)/test_simulator: $(call objects,tests/simulator/*.c)
$(PROOF)/simulated $(PROOF)/test_simulator: $(SIMULATOR) $(BUILD)/tests/internal.a
	$(call start,LD)
	$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(if $(filter test_%,$(@F)),-lcmocka) -lm -o $@

$(BUILD)/objects/bench/proof/blocked.o: COMPILE += $(KERNEL_FLAGS) -fopenmp
$(PROOF)/blocked: $(BUILD)/objects/bench/proof/blocked.o $(BUILD)/tests/internal.a
	$(call start,LD)
	$(LINK) $^ -fopenmp -o $@

$(PROOF)/eigen: bench/proof/eigen.cpp $(BUILD)/libcachebudget.a
	$(call start,CXX)
	$(CXX) -O2 -DNDEBUG $(KERNEL_FLAGS) -fopenmp -Iinclude $$(pkg-config --cflags eigen3) $^ -o $@

# The simulated caches go by address, which setarch keeps the same from run to run.
bench-proof: $(PROOF)/blocked $(PROOF)/eigen $(PROOF)/simulated
	$(PROOF)/blocked
	echo
	$(PROOF)/eigen
	echo
	setarch -R $(PROOF)/simulated

test-simulator: $(PROOF)/test_simulator
	tests/run.sh $<

test-system: test-simulator
