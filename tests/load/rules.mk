# The controller of threads_now on a simulated kernel.

.PHONY: test-load

SEEDS ?= 20

$(BUILD)/tests/load/simulation: $(call objects,tests/load/*.c) $(CORE)
	$(call start,LD)
	$(LINK) $^ -o $@

test-load: $(BUILD)/tests/load/simulation
	tests/run.sh '$< $(SEEDS)'

# test_load_protocol.py and test_run_load.py share them with the guest.
test-system: $(addprefix $(BUILD)/tests/vm/programs/,follower lockstep)
