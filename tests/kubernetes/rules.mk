# The NRI plugin against a mock runtime, its fuzzer, and a cluster in a guest.

.PHONY: test-nri test-kubernetes

PYTEST_HERE = BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -p no:cacheprovider

test-nri: all image $(GENERATED)/nri_pb2.py
	$(PYTEST_HERE) tests/kubernetes/plugin $(PYTEST_FLAGS)

$(GENERATED)/nri_pb2.py: kubernetes/plugin/nri.proto
	$(call start,GEN)
	protoc -I$(<D) --python_out=$(@D) $(<F)

FUZZED := $(call objects,tests/fuzz/fuzz_nri.c \
	$(addprefix kubernetes/plugin/,framing.c session.c injection.c containers.c))
$(firstword $(FUZZED)): $(GENERATED)/nri.pb-c.h
$(firstword $(FUZZED)): override CPPFLAGS += -isystem $(GENERATED)

$(BUILD)/fuzz_nri: $(FUZZED) $(BUILD)/objects/kubernetes/nri.pb-c.o $(CORE)
	$(call start,LD)
	$(LINK) -fsanitize=fuzzer $^ -lprotobuf-c -o $@

CLUSTER := $(BUILD)/cluster
CLUSTER_SOURCES := tests/kubernetes/cluster
KUBERNETES := $(CLUSTER)/conda
OLD_GLIBC = $(KUBERNETES)/x86_64-conda-linux-gnu/sysroot
WORKERS := $(CLUSTER_SOURCES)/programs/workers.c
# NAME-own has the files of NAME, and sets LD_PRELOAD.
TEST_IMAGES := $(patsubst %,$(CLUSTER)/images/%.tar,pause distroless distroless-own musl musl-own \
	old-glibc static numpy)

$(KUBERNETES)/done: $(CLUSTER_SOURCES)/conda.txt
	rm -rf $(@D)
	micromamba create -qy --override-channels -c conda-forge -p $(abspath $(KUBERNETES)) -f $<
	touch $@

# Each image's root, with the program `main`.
$(CLUSTER)/pause/bin/main: $(CLUSTER_SOURCES)/programs/pause.c
$(CLUSTER)/static/bin/main: $(WORKERS)
$(CLUSTER)/pause/bin/main $(CLUSTER)/static/bin/main:
	$(call start,CC)
	$(CC) -O2 -static -pthread $^ -o $@

$(CLUSTER)/distroless/usr/bin/main: $(WORKERS) $(addprefix $(CLUSTER_SOURCES)/programs/,openmp.c own_preload.c)
	$(call start,CC)
	$(CC) -O2 -pthread $< -o $@
	$(CC) -O2 -fopenmp $(word 2,$^) -o $(@D)/openmp
	$(CC) -O2 -shared -fPIC $(word 3,$^) -o $(CLUSTER)/distroless/own.so

$(CLUSTER)/musl/bin/main: $(WORKERS) $(CLUSTER_SOURCES)/programs/own_preload.c
	$(call start,CC)
	musl-gcc -O2 $< -o $@
	musl-gcc -O2 -shared -fPIC $(word 2,$^) -o $(CLUSTER)/musl/own.so
	install -D -t $(CLUSTER)/musl/lib /lib/ld-musl-x86_64.so.1

$(CLUSTER)/old-glibc/bin/main: $(WORKERS) $(KUBERNETES)/done
	$(call start,CC)
	$(CC) -O2 -pthread --sysroot=$(OLD_GLIBC) -B$(OLD_GLIBC)/usr/lib64 -L$(OLD_GLIBC)/lib64 $< -o $@
	install -D -t $(CLUSTER)/old-glibc/lib64 \
		$(addprefix $(OLD_GLIBC)/lib64/,ld-linux-x86-64.so.2 libc.so.6 libpthread.so.0)

$(CLUSTER)/images/numpy.tar: $(CLUSTER)/numpy/done
$(CLUSTER)/numpy/done: $(addprefix $(CLUSTER_SOURCES)/,numpy_root.py programs/products.py)
	$(call start,GEN)
	$(PYTHON) $< $(@D)
	touch $@

# Debian 13 has containerd 1.7, and its next release containerd 2.
$(CLUSTER)/containerd-2/usr/bin/containerd:
	$(CLUSTER_SOURCES)/unpack.sh forky containerd $(CLUSTER)/containerd-2

$(CLUSTER)/images/distroless.tar $(CLUSTER)/images/distroless-own.tar: $(CLUSTER)/distroless/usr/bin/main
$(CLUSTER)/images/musl-own.tar: $(CLUSTER)/musl/bin/main
$(patsubst %,$(CLUSTER)/images/%.tar,pause musl old-glibc static): $(CLUSTER)/images/%.tar: \
	$(CLUSTER)/%/bin/main

# `main` is not in the catalogue, so sysconf gives it the budget only on request.
$(TEST_IMAGES): $(CLUSTER)/images/%.tar: kubernetes/image.py tests/kubernetes/rules.mk
	$(call start,OCI)
	$(PYTHON) kubernetes/image.py $(CLUSTER)/$(*:-own=) localhost/$*:test main $@ \
		$(if $(filter %-own,$*),LD_PRELOAD=/own.so) CACHEBUDGET_COUNT=main

# After one failure, each later test would likely wait out its timeout.
test-kubernetes: all man image $(TEST_IMAGES) $(CLUSTER)/containerd-2/usr/bin/containerd
	rm -rf $(CLUSTER)/guest
	$(MAKE) install PREFIX=/usr/local DESTDIR=$(abspath $(CLUSTER))/guest/payload/installed
	install -D -t $(CLUSTER)/guest/payload/images $(BUILD)/cachebudget-image.tar $(TEST_IMAGES)
	install -D -t $(CLUSTER)/guest/payload/containerd-2 $(CLUSTER)/containerd-2/usr/bin/containerd*
	image=$$(tests/vm/image.sh $(VM_CACHE) trixie $(CLUSTER_SOURCES)/packages.txt) && \
		GUEST_IMAGE=$$(realpath "$$image") KUBERNETES=$(abspath $(KUBERNETES)) \
		$(PYTEST_HERE) -v --maxfail=1 $(CLUSTER_SOURCES) $(PYTEST_FLAGS)
