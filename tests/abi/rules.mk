# Compatibility with the last release.

.PHONY: test-abi abi-baseline abi-libraries

# The libraries with the debugging information that abidw reads, whatever the user's flags are.
abi-libraries:
	$(MAKE) BUILD=$(BUILD)/abi CC=gcc CFLAGS=-g LDFLAGS= \
		$(BUILD)/abi/libcachebudget.so $(BUILD)/abi/libcachebudget-plan.so

test-abi: abi-libraries
	$(PYTHON) tests/abi/abi.py check $(BUILD)/abi
	BUILD=$(abspath $(BUILD)/abi) $(PYTHON) -m pytest -q -p no:cacheprovider tests/abi

# Run at each release, so that what the release added is guarded too.
abi-baseline: abi-libraries
	$(PYTHON) tests/abi/abi.py record $(BUILD)/abi
