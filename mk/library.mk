# libalgal: the kernel alone, with every name but algal_* hidden from the program that embeds it.

VERSION = $(shell sed -n 's/^.define ALGAL_VERSION "\(.*\)"/\1/p' kernel/algal.h)
SONAME = libalgal.so.$(firstword $(subst ., ,$(VERSION)))

# An archive cannot hide a name that its members share, so they are first joined into one object.
$(BUILD)/libalgal.o: $(KERNEL_OBJECTS) $(BUILD)/link.stamp
	$(call step,LINK) $(LD) -r -o $@ $(KERNEL_OBJECTS) && $(OBJCOPY) --wildcard --keep-global-symbol='algal_*' $@

$(BUILD)/libalgal.a: $(BUILD)/libalgal.o
	$(call step,AR) $(AR) rcs $@ $<

# -fhardened asks the linker for an executable, so its flags for a library are spelled out.
$(BUILD)/libalgal.so: $(BUILD)/libalgal.o
	$(call step,LINK) $(filter-out -fhardened,$(LINK)) -shared -Wl,-z,relro,-z,now,-soname,$(SONAME) \
	    $(if $(SANITIZE),,-z defs) -o $@ $< $(KERNEL_LIBS) && ln -sf libalgal.so $(BUILD)/$(SONAME)
