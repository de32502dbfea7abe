# What must be on the machine before a target can run.

.PHONY: compiler node-packages bench-packages
compiler:
	@scripts/require gcc $(CC)

node-packages:
	@scripts/require npm .

bench-packages: node-packages
	@scripts/require npm tests/bench
