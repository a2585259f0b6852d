# The demo, the tests and the benchmark. Each installs what it lacks, builds, and then runs.

.PHONY: demo test bench

ifneq ($(filter demo test bench,$(MAKECMDGOALS)),)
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

bench: packages-bench
	@$(MAKE) $(SUBMAKE_FLAGS) all
	@$(WITH_AFL) test/bench/run $(BENCH)
