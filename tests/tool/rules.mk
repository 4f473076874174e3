# Stand-ins for what --root cannot make up.

test-system: $(addprefix $(BUILD)/tests/tool/,simulated follower fail_allocation.so cpu_clock.so)

$(BUILD)/tests/tool/simulated: $(call objects,tests/tool/simulated_timer.c) \
		$(filter-out %/measure/timer.o,$(CLI)) $(CONFIG) $(PLAN) $(CLIENT) $(CORE)
	$(call start,LD)
	$(LINK) $^ -linih -ljansson -ldl -lm -pthread -o $@

$(BUILD)/tests/tool/follower: $(call objects,tests/vm/programs/follower.c tests/tool/open_on_root.c) \
		$(CLIENT) $(CORE)
	$(call start,LD)
	$(LINK) $^ -Wl,--wrap=cachebudget_open -pthread -o $@

$(BUILD)/tests/tool/%.so: $(BUILD)/objects/tests/tool/%.o
	$(call start,LD)
	$(LINK) -shared $^ -o $@
