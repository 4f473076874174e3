# Installing and packaging.

.PHONY: static man install uninstall deb

TOOL_OBJECTS := $(CLI) $(CONFIG) $(PLAN) $(CLIENT) $(CORE)

static: $(BUILD)/cachebudget-static

$(BUILD)/cachebudget-static: $(call objects,packaging/static_dlopen.c) $(TOOL_OBJECTS)
	$(call start,LD)
	$(LINK) -static-pie -s -Wl,--wrap=dlopen,--wrap=dlerror $^ -linih -ljansson -lm -pthread -o $@

PREFIX ?= /usr/local
SYSTEM_PREFIX = $(filter /usr /usr/local,$(abspath $(PREFIX)))
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
SYSCONFDIR ?= $(if $(SYSTEM_PREFIX),,$(PREFIX))/etc
UNITDIR ?= $(PREFIX)/lib/systemd/system
PYTHONDIR ?= $(shell $(PYTHON) packaging/python/site_directory.py '$(PREFIX)')
MULTIARCH ?= $(shell $(CC) -print-multiarch)

INSTALL_SETTINGS := BUILD VERSION SOVERSION DESTDIR PREFIX SYSTEM_PREFIX BINDIR LIBDIR INCLUDEDIR \
	DATADIR SYSCONFDIR UNITDIR PYTHONDIR MULTIARCH

man: $(patsubst docs/%.scd,$(BUILD)/%,$(wildcard docs/man/*.scd))

$(BUILD)/man/%: docs/man/%.scd | $(AFTER_DEPS)
	$(call start,MAN)
	scdoc <$< >$@

install: all man

install uninstall:
	$(foreach name,$(INSTALL_SETTINGS),$(name)='$(subst ','\'',$($(name)))') packaging/install.sh $@

DEB_SOURCES := Makefile LICENSE CHANGELOG.md $(shell find $(wildcard bindings/python cli client \
	config core daemon docs examples include packaging plan preload service systemd) -type f,l ! -name '*.pyc')

deb: $(BUILD)/deb/checked

$(BUILD)/deb/checked: $(DEB_SOURCES) | $(AFTER_DEPS)
	packaging/build-debs.sh $(@D) $(VERSION) $^
	touch $@
