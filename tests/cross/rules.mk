# Other architectures, and musl.

.PHONY: test-cross test-platform

PLATFORMS := aarch64 i686 musl
cross_tools = CC=$(1)-linux-gnu-gcc AR=$(1)-linux-gnu-ar OBJCOPY=$(1)-linux-gnu-objcopy
aarch64_TOOLS := $(call cross_tools,aarch64) EMULATOR=qemu-aarch64
i686_TOOLS = $(call cross_tools,i686) EMULATOR=$(if $(filter x86_64,$(shell uname -m)),,qemu-i386)
musl_TOOLS := CC=musl-gcc

test-cross: $(PLATFORMS:%=test-cross-%)

test-cross-%: $(BUILD)/cachebudget $(BUILD)/cachebudgetd
	$(MAKE) BUILD=$(BUILD)/$* NATIVE_BUILD=$(BUILD) $($*_TOOLS) CPPFLAGS=-Itests/cross test-platform

# The others test code that needs inih, jansson or libsystemd, which only the native build has.
LIBRARY_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/cross/%,\
	$(shell grep -sLE 'include "(cli|config|daemon|service)/' tests/unit/test_*.c))

# Static, so that they need no loader for the platform.
$(BUILD)/tests/cross/test_%: $(BUILD)/objects/tests/unit/test_%.o $(CLIENT) $(PLAN) $(TEST_SUPPORT) $(CORE)
	$(call start,LD)
	$(LINK) -static $^ -pthread -lm -o $@

$(BUILD)/tests/cross/reader: $(BUILD)/objects/tests/cross/reader.o $(BUILD)/libcachebudget.a
	$(call start,LD)
	$(LINK) -static $^ -o $@

test-platform: $(LIBRARY_TESTS) $(BUILD)/tests/cross/reader $(BUILD)/libcachebudget.so \
	$(BUILD)/libcachebudget-plan.so $(BUILD)/libcachebudget-plan.a
	EMULATOR=$(EMULATOR) tests/run.sh $(LIBRARY_TESTS:%='$(EMULATOR) %')
	BUILD=$(abspath $(NATIVE_BUILD)) READER='$(EMULATOR) $(BUILD)/tests/cross/reader' MACHINES= \
		$(PYTHON) -m pytest -q -p no:cacheprovider tests/system/cross_reader.py
