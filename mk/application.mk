# The fault simulator of faults.mk, with an application as its scenario.

e2e-programs: $(BUILD)/application-faults

$(BUILD)/application-faults: $(call objects,tests/faults/application/main.c tests/faults/disk.c) $(KERNEL_OBJECTS) \
		$(BUILD)/link.stamp
	$(call link_program,$(addprefix -Wl$(comma)--wrap=,$(DISK_CALLS)))
