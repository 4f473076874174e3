# What the tool's system tests need beside the tool.

test-system: $(BUILD)/tests/tool/simulated $(BUILD)/tests/tool/fail_allocation.so

$(BUILD)/tests/tool/simulated: $(call objects,tests/tool/simulated_timer.c) \
		$(filter-out %/measure/timer.o,$(CLI)) $(CONFIG) $(PLAN) $(CLIENT) $(CORE)
	$(call start,LD)
	$(LINK) $^ -linih -ljansson -ldl -lm -pthread -o $@

$(BUILD)/tests/tool/fail_allocation.so: $(call objects,tests/tool/fail_allocation.c)
	$(call start,LD)
	$(LINK) -shared $^ -o $@
