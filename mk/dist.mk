# make dist [RELEASE_URL=https://…]: a .deb, a tarball and the ACP registry's entry, in build/dist.
# RELEASE_URL is the folder that they will be served from, which the registry's entry has to name.

RELEASE_URL ?= file://$(abspath $(BUILD))/dist

.PHONY: dist
dist: all
	rm -rf $(BUILD)/dist $(BUILD)/stage
	$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR='$(abspath $(BUILD))/stage'
	packaging/assemble $(VERSION) $(BUILD)/stage $(BUILD)/dist '$(RELEASE_URL)'
