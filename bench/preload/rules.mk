.PHONY: bench-preload

PYTHON_SOURCES += $(wildcard bench/preload/*.py)

bench-preload: all
	$(PYTHON) bench/preload/start_cost.py $(abspath $(BUILD))
