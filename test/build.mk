# The demo, the tests and the benchmark. Each installs what it lacks, builds, and then runs.

.PHONY: demo test test-systems bench

ifneq ($(filter demo test test-systems bench,$(MAKECMDGOALS)),)
ifneq ($(abspath $(BUILD)),$(abspath build))
$(error The demo, the tests and the benchmark use the tree in build/: leave BUILD unset)
endif
endif

demo: packages-demo
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@$(WITH_AFL) test/demo/run

test: packages-test
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@$(WITH_AFL) test/run

# Each of these tests starts a part of the suite, which uses every core by itself.
test-systems: packages-test-systems
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@$(WITH_AFL) test/run test/systems --numprocesses=0 --verbosity=1

bench: packages-bench
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@$(WITH_AFL) test/bench/run $(BENCH)
