# The NRI plugin, its boot plugin, and the image that the DaemonSet runs. None is part of `all`.

.PHONY: nri image

GENERATED := $(BUILD)/generated
NRI := $(call objects,kubernetes/plugin/*.c) $(BUILD)/objects/kubernetes/nri.pb-c.o
BOOT := $(call objects,kubernetes/boot/*.c)
IMAGE_NAME ?= localhost/cachebudget:$(VERSION)
IMAGE_ROOT := $(BUILD)/image/root

PYTHON_SOURCES += kubernetes/image.py
LINT_FLAGS += -isystem $(GENERATED)

nri: $(BUILD)/cachebudget-nri $(BUILD)/cachebudget-boot
image: $(BUILD)/cachebudget-image.tar
lint: $(GENERATED)/nri.pb-c.h

$(GENERATED)/%.pb-c.c $(GENERATED)/%.pb-c.h: kubernetes/plugin/%.proto | $(AFTER_DEPS)
	$(call start,GEN)
	protoc-c -I$(<D) --c_out=$(@D) $(<F)

$(NRI) $(BOOT): $(GENERATED)/nri.pb-c.h
$(NRI) $(BOOT): override CPPFLAGS += -isystem $(GENERATED)

$(BUILD)/objects/kubernetes/nri.pb-c.o: $(GENERATED)/nri.pb-c.c
	$(call start,CC)
	$(COMPILE) -c $< -o $@

$(BUILD)/cachebudget-nri: $(NRI) $(SERVICE) $(CONFIG) $(CORE)
	$(call start,LD)
	$(LINK) $^ -linih -lprotobuf-c -lmicrohttpd -lsystemd -pthread -o $@

$(BUILD)/cachebudget-boot: $(BOOT) $(filter-out $(addprefix %/,main.o connection.o http.o scrape.o),$(NRI)) \
	$(call objects,service/unix_socket.c) $(CORE)
	$(call start,LD)
	$(LINK) -static-pie $^ -lprotobuf-c -pthread -o $@

# Containers get what is under /shared. The rule always runs, since IMAGE_NAME may have changed.
.PHONY: $(BUILD)/cachebudget-image.tar
$(BUILD)/cachebudget-image.tar: $(addprefix $(BUILD)/,cachebudgetd cachebudget-nri cachebudget-boot \
	cachebudget-static libcachebudget.so libcachebudget-plan.so libcachebudget-preload.so)
	$(call start,OCI)
	rm -rf $(IMAGE_ROOT)
	install -Ds -t $(IMAGE_ROOT)/usr/bin $(addprefix $(BUILD)/,cachebudgetd cachebudget-nri cachebudget-boot)
	install -D $(BUILD)/cachebudget-static $(IMAGE_ROOT)/shared/bin/cachebudget
	ln -s /shared/bin/cachebudget $(IMAGE_ROOT)/usr/bin
	install -Ds -t $(IMAGE_ROOT)/shared/lib/cachebudget $(BUILD)/libcachebudget-preload.so
	install -Ds -t $(IMAGE_ROOT)/shared/lib $(BUILD)/libcachebudget.so.$(SOVERSION) \
		$(BUILD)/libcachebudget-plan.so.$(SOVERSION)
	$(PYTHON) kubernetes/image.py $(IMAGE_ROOT) $(IMAGE_NAME) cachebudgetd $@
