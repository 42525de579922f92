# SPDX-License-Identifier: MIT
# libquicklog. lib/quicklog.h is all that it promises.

ABI := 0
SONAME := libquicklog.so.$(ABI)
LIBRARY := $(BUILD)/libquicklog.so.$(VERSION)
LIBRARY_OBJECTS := $(filter-out %/example.o,$(call objects,lib))

# The library and the programs share their objects. Hidden symbols keep that free of cost.
QL_CFLAGS += -fPIC -fvisibility=hidden
# For <quicklog.h>, as the example and the tests' programs include it.
QL_CPPFLAGS += -Ilib
$(call objects,common host verifier): scripts/mk/lib.mk

$(LIBRARY): $(LIBRARY_OBJECTS) $(LAYERS) lib/quicklog.map
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=lib/quicklog.map,-z,defs $(QL_LIBS)
	@ln -sf $(@F) $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $(BUILD)/libquicklog.so

all: $(LIBRARY)

LIBRARY_FILES := 755:$(LIBRARY):$(LIBDIR)/$(notdir $(LIBRARY)) \
	644:lib/quicklog.h:$(INCLUDEDIR)/quicklog.h \
	644:lib/quicklog.pc:$(LIBDIR)/pkgconfig/quicklog.pc \
	644:lib/example.c:$(DATADIR)/doc/libquicklog-dev/examples/example.c

.PHONY: install-library uninstall-library

install: install-library
install-library: $(LIBRARY) ## install only libquicklog, its header and its example
	$(call install_each,$(LIBRARY_FILES))
	ln -sf $(notdir $(LIBRARY)) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libquicklog.so'

uninstall: uninstall-library
uninstall-library:
	rm -f $(foreach file,$(LIBRARY_FILES),$(call destination,$(file))) \
		'$(DESTDIR)$(LIBDIR)/$(SONAME)' '$(DESTDIR)$(LIBDIR)/libquicklog.so'
