# Runs a command as if the machine had more CPUs.

LARGE_HOST := $(BUILD)/tests/large-host

test-system test-programs: $(LARGE_HOST)

$(LARGE_HOST): $(call objects,tests/large_host/*.c) $(CORE)
	$(call start,LD)
	$(LINK) $^ -o $@
