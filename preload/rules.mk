# libcachebudget-preload.so. One file has to load under any glibc from 2.17 and under musl, so it
# asks for no symbol version, and each of its imports is weak: see preload/libc/imports.h.

PRELOAD := $(BUILD)/libcachebudget-preload.so
PRELOAD_BUILD := $(BUILD)/objects/preload
PRELOAD_TARGET := $(shell $(CC) -dumpmachine)

all: $(PRELOAD)

# It has its own objects of the client, which call only names that all those libcs have.
preload_objects = $(patsubst %.c,$(PRELOAD_BUILD)/%.o,$(wildcard $(1)))
# A library that is not marked for branch protection turns it off in the whole process.
PRELOAD_MARKS := $(if $(filter x86_64-%,$(PRELOAD_TARGET)),-fcf-protection=full) \
	$(if $(filter aarch64-%,$(PRELOAD_TARGET)),-mbranch-protection=standard)
# -fplt keeps calls among its own files direct, so that they work before it is relocated.
PRELOAD_FLAGS := $(PRELOAD_MARKS) -fplt -fvisibility=hidden -fno-sanitize=all -fno-lto -Wp,-U_FORTIFY_SOURCE \
	$(if $(filter x86_64-% aarch64-%,$(PRELOAD_TARGET)),-U_FILE_OFFSET_BITS -U_TIME_BITS,-fno-stack-protector) \
	$(if $(filter aarch64-%,$(PRELOAD_TARGET)),-mno-outline-atomics)

$(PRELOAD_BUILD)/%.o: %.c | $(AFTER_DEPS)
	$(call start,CC)
	$(COMPILE) $(PRELOAD_FLAGS) -MMD -MP -c $< -o $@

# These run before the preload is relocated, when the protector's guard may be out of reach.
$(call preload_objects,preload/libc/next.c preload/hooks/object.c): PRELOAD_FLAGS += -fno-stack-protector

$(PRELOAD_BUILD)/client.a: $(call preload_objects,client/*.c core/*/*.c)
	$(call start,AR)
	rm -f $@
	$(AR) qcs $@ $^

# These go to preload/libc/dl.c.
PRELOAD_WRAPPED := dlsym dlerror

$(PRELOAD_BUILD)/whole.o: $(call preload_objects,preload/*.c preload/*/*.c) $(PRELOAD_BUILD)/client.a
	$(call start,LD)
	$(CC) -r -nostdlib $(PRELOAD_WRAPPED:%=-Wl,--wrap=%) $^ -lgcc -o $@

$(PRELOAD_BUILD)/weak.o: $(PRELOAD_BUILD)/whole.o preload/libc/imports.sh
	$(call start,GEN)
	CC='$(CC) $(PRELOAD_MARKS)' OBJCOPY='$(OBJCOPY)' preload/libc/imports.sh $< $@

# An empty library of libc's name, which musl takes for its own too. It gives no symbol a version.
$(PRELOAD_BUILD)/libc.so.6: | $(AFTER_DEPS)
	$(call start,LD)
	$(CC) -shared -nostdlib -Wl,-soname,libc.so.6 -x c /dev/null -o $@

# Older loaders do not know packed relocations, and a hook must outlive any dlclose().
$(PRELOAD): $(PRELOAD_BUILD)/weak.o $(PRELOAD_BUILD)/libc.so.6
	$(call start,LD)
	$(filter-out %pack-relative-relocs,$(LINK)) -fno-sanitize=all -shared -nostdlib \
		-Wl,-Bsymbolic,--no-as-needed,-z,noseparate-code,-z,nodelete $^ -o $@

$(BUILD)/objects/cli/run/preload_path.o: COMPILE += -DMULTIARCH='"$(shell $(CC) -print-multiarch)"'
