# The fault simulator: the kernel as it ships, linked so that its calls to the disk go through tests/faults/disk.c.

DISK_CALLS := write fsync fdatasync sync_file_range ftruncate linkat renameat unlinkat mkdir mkdirat openat

e2e-programs: $(BUILD)/faults

$(BUILD)/faults: $(call objects,$(wildcard tests/faults/*.c)) $(KERNEL_OBJECTS) $(BUILD)/link.stamp
	$(call link_program,$(addprefix -Wl$(comma)--wrap=,$(DISK_CALLS)))
