# Real programs with and without `cachebudget run`. BENCH_FLAGS=--help shows how to run a part.

.PHONY: bench-programs bench-servers

# steps.py runs the tests' workloads, which have no types.
PYTHON_SOURCES += $(filter-out %/steps.py,$(wildcard bench/programs/*.py))

bench-programs: all $(CONDA_ENV)/.ready $(BUILD)/tests/large-host
	BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system \
		$(PYTHON) bench/programs/compare.py $(abspath $(CONDA_ENV)) $(BENCH_FLAGS)

bench-servers: all $(CONDA_ENV)/.ready
	BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system \
		$(PYTHON) bench/programs/compare_servers.py $(abspath $(CONDA_ENV)) $(BENCH_FLAGS)
