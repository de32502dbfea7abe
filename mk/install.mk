# make install [PREFIX=/usr/local] [DESTDIR=]

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)

.PHONY: install
install: all
	install -D -m 755 $(BUILD)/algal -t "$(INSTALL_ROOT)/bin"
	install -D -m 644 kernel/algal.h -t "$(INSTALL_ROOT)/include"
	install -D -m 644 $(BUILD)/libalgal.a -t "$(INSTALL_ROOT)/lib"
	install -m 644 $(BUILD)/libalgal.so "$(INSTALL_ROOT)/lib/libalgal.so.$(VERSION)"
	ln -sf libalgal.so.$(VERSION) "$(INSTALL_ROOT)/lib/$(SONAME)"
	ln -sf $(SONAME) "$(INSTALL_ROOT)/lib/libalgal.so"
	install -d "$(INSTALL_ROOT)/lib/pkgconfig" "$(INSTALL_ROOT)/share/algal"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' -e 's|@LIBS@|$(KERNEL_LIBS)|' mk/algal.pc.in \
	    >"$(INSTALL_ROOT)/lib/pkgconfig/algal.pc"
	install -D -m 644 LICENSE README.md -t "$(INSTALL_ROOT)/share/doc/algal"
	install -D -m 644 docs/*.* -t "$(INSTALL_ROOT)/share/doc/algal/docs"
	cd "$(INSTALL_ROOT)/share" && install -d man/man1 bash-completion/completions zsh/site-functions
	$(BUILD)/algal describe man >"$(INSTALL_ROOT)/share/man/man1/algal.1"
	$(BUILD)/algal describe bash >"$(INSTALL_ROOT)/share/bash-completion/completions/algal"
	$(BUILD)/algal describe zsh >"$(INSTALL_ROOT)/share/zsh/site-functions/_algal"
	tar -c --exclude=.algal schemas examples editors | tar -x --no-same-owner -C "$(INSTALL_ROOT)/share/algal"
