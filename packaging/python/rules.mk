# The wheel and the sdist. pip reaches `wheel-files` through backend.py.

.PHONY: wheel sdist wheel-files

PYTHON_SOURCES += $(wildcard packaging/python/*.py)

wheel sdist:
	mkdir -p $(BUILD)/dist
	PYTHONPATH=packaging/python $(PYTHON) -B -c \
		'import backend; print("$(BUILD)/dist/" + backend.build_$@("$(BUILD)/dist"))'

wheel-files: $(addprefix $(BUILD)/,libcachebudget.so libcachebudget-plan.so libcachebudget-preload.so \
	cachebudget-portable NOTICE)

# With inih and jansson inside it, where the system has them as archives, the tool needs only glibc.
archive_of = $(or $(filter /%,$(shell $(CC) -print-file-name=lib$(1).a)),-l$(1))

$(BUILD)/cachebudget-portable: $(TOOL_OBJECTS)
	$(call start,LD)
	$(LINK) $^ $(call archive_of,inih) $(call archive_of,jansson) -ldl -lm -pthread -o $@

# Their licences must go wherever their code does.
$(BUILD)/NOTICE:
	$(call start,CAT)
	cat /dev/null $(wildcard $(patsubst %,/usr/share/doc/lib%-dev/copyright,inih jansson)) >$@
