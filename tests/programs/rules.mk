# Real libraries and programs under the preload.

.PHONY: test-programs

# Made again when its script's content changes. Name a directory outside build/ to keep it.
CONDA_ENV ?= $(BUILD)/conda

$(CONDA_ENV)/.ready: tests/programs/conda.sh | $(AFTER_DEPS)
	cmp -s $< $@ || { $< $(abspath $(CONDA_ENV)) && cp $< $@; }

NATIVE := $(BUILD)/tests/programs
NATIVE_COMPILE = $(LANGUAGE) $(WARNINGS) -O2 -fPIC

$(NATIVE)/lib%.so: tests/programs/native/%.c | $(AFTER_DEPS)
	$(call start,CC)
	$(CC) $(NATIVE_COMPILE) -shared -Wl,-soname,$(@F) $< -o $@

$(NATIVE)/blas_caller: tests/programs/native/blas_caller.c $(NATIVE)/libwheel_openblas.so
	$(call start,CC)
	$(CC) $(NATIVE_COMPILE) -fexceptions $^ -Wl,-z,lazy,-rpath,'$$ORIGIN' -pthread -o $@

$(NATIVE)/libteams-gcc.so: tests/programs/native/teams.c | $(AFTER_DEPS)
	$(call start,CC)
	$(CC) $(NATIVE_COMPILE) -fopenmp -shared $< -Wl,-z,relro,-z,now -o $@

$(NATIVE)/libteams-clang.so: tests/programs/native/teams.c | $(AFTER_DEPS)
	$(call start,CC)
	clang $(NATIVE_COMPILE) -fopenmp -shared $< -o $@

OPERATORS := $(addprefix $(NATIVE)/libteams-,operator.so serial-operator.so)
$(NATIVE)/libteams-operator.so: private OPENMP := -fopenmp
$(NATIVE)/libteams-serial-operator.so: private OPENMP := -Wno-unknown-pragmas
$(OPERATORS): tests/programs/native/operator.cc | $(CONDA_ENV)/.ready
	$(call start,CXX)
	$(CXX) -std=c++17 -Wall -Wextra -fPIC $(OPENMP) -shared -isystem $(CONDA_ENV)/include $< \
		$(addprefix $(CONDA_ENV)/lib/,libtorch_cpu.so libc10.so) -o $@

$(NATIVE)/libteams-debian-operator.so: tests/programs/native/operator.cc | $(AFTER_DEPS)
	$(call start,CXX)
	$(CXX) -std=c++17 -fPIC -fopenmp -shared $< -ltorch_cpu -lc10 -o $@

# With each of libstdc++'s two kinds of string.
FAISSES := $(addprefix $(NATIVE)/libfaiss-,old.so new.so)
$(NATIVE)/libfaiss-old.so: private STRINGS := -D_GLIBCXX_USE_CXX11_ABI=0
$(FAISSES): $(addprefix tests/programs/native/,faiss_release.cc teams.c) | $(AFTER_DEPS)
	$(call start,CXX)
	$(CXX) $(STRINGS) -Wall -Wextra -fPIC -fopenmp -shared $< -x c $(lastword $^) -o $@

# As oneDNN is linked on arm64.
$(NATIVE)/libdnnl-arm.so: | $(AFTER_DEPS)
	$(call start,CC)
	$(CC) -shared -x c /dev/null -Wl,-soname,libarm_compute.so -o $(@D)/libarm_compute.so
	$(CC) -shared -Wl,--no-as-needed,-rpath,'$$ORIGIN' $(@D)/libarm_compute.so -o $@

$(NATIVE)/silent: $(addprefix tests/programs/native/,silent.c teams.c) | $(AFTER_DEPS)
	$(call start,CC)
	$(CC) $(NATIVE_COMPILE) -fopenmp $^ -o $@

$(NATIVE)/fiber: OPENBLAS = $(wildcard /usr/lib/*/openblas-pthread)
$(NATIVE)/fiber: tests/programs/native/fiber.c | $(AFTER_DEPS)
	$(call start,CC)
	$(CC) $(NATIVE_COMPILE) $< $(OPENBLAS)/liblapack.so.3 -Wl,-rpath,$(OPENBLAS) -o $@

# Programs that print the count which their runtime chooses.
REACH := $(NATIVE)/reach
test-programs: $(addprefix $(REACH)/,openmp-gcc openmp-static openmp-clang concurrency tbb \
	Count.class Count.dll pools/.built)

$(REACH)/openmp-gcc: tests/programs/reach/openmp.c | $(AFTER_DEPS)
	$(call start,CC)
	$(CC) $(NATIVE_COMPILE) -fopenmp $< -o $@

$(REACH)/openmp-static: tests/programs/reach/openmp.c | $(AFTER_DEPS)
	$(call start,CC)
	$(CC) $(NATIVE_COMPILE) -fopenmp $< -l:libgomp.a -Wl,--as-needed -o $@

$(REACH)/openmp-clang: tests/programs/reach/openmp.c | $(AFTER_DEPS)
	$(call start,CC)
	clang $(NATIVE_COMPILE) -fopenmp $< -o $@

$(REACH)/tbb: LIBRARIES := -ltbb
$(REACH)/%: tests/programs/reach/%.cc | $(AFTER_DEPS)
	$(call start,CXX)
	$(CXX) -Wall -Wextra -O2 $< $(LIBRARIES) -pthread -o $@

$(REACH)/Count.class: tests/programs/reach/Count.java | $(CONDA_ENV)/.ready
	$(call start,GEN)
	$(CONDA_ENV)/others/tools/bin/javac --release 11 -d $(@D) $<

# The compiler alone, since `dotnet build` wants the network and leaves a server running.
DOTNET = $(CONDA_ENV)/others/dotnet/lib/dotnet
$(REACH)/Count.dll: $(addprefix tests/programs/reach/Count.,cs runtimeconfig.json) | $(CONDA_ENV)/.ready
	$(call start,GEN)
	cp $(filter %.json,$^) $(@D)
	DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 $(DOTNET)/dotnet $(DOTNET)/sdk/*/Roslyn/bincore/csc.dll \
		-nologo $$(printf -- '-r:%s ' $(DOTNET)/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll) -out:$@ $<

# From Debian's crates, and in a copy, since Cargo writes its lock file beside the manifest.
$(REACH)/pools/.built: $(wildcard $(addprefix tests/programs/reach/pools/,*.toml src/bin/*.rs)) | $(AFTER_DEPS)
	rm -rf $(@D)
	$(call start,GEN)
	cp -r tests/programs/reach/pools/. $(@D)
	cd $(@D) && cargo build --quiet --offline --target-dir target \
		--config 'source.crates-io.replace-with="debian"' \
		--config 'source.debian.directory="/usr/share/cargo/registry"'
	touch $@

test-programs: all $(CONDA_ENV)/.ready $(addprefix $(NATIVE)/,blas_caller libfour_cpus.so \
		libteams-gcc.so libteams-clang.so libteams-debian-operator.so libdnnl-arm.so silent \
		fiber) $(OPERATORS) $(FAISSES)
	BUILD=$(abspath $(BUILD)) CONDA_ENV=$(abspath $(CONDA_ENV)) PYTHONPATH=tests/system \
		$(PYTHON) -m pytest -ra -p no:cacheprovider tests/programs $(PYTEST_FLAGS)

# The hooks' assembly for arm64, with a job's share of one thread as the budget.
.PHONY: test-cross-hooks
test-cross: test-cross-hooks
test-cross-hooks: ARM := $(BUILD)/aarch64
test-cross-hooks: test-cross-preload
	$(MAKE) BUILD=$(ARM) $(aarch64_TOOLS) $(ARM)/tests/programs/blas_caller
	CACHEBUDGET_SOCKET=/nonexistent SLURM_CPUS_PER_TASK=1 \
		qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_PRELOAD=$(ARM)/libcachebudget-preload.so \
		$(ARM)/tests/programs/blas_caller | \
		grep '"squares": 11440, "matrix": 1, "long": \[1, 1\], .* "after": 4, "unwound": 1'
