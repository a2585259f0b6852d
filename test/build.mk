# The demo, the tests and the benchmark.

.PHONY: demo test bench

demo: all
	test/demo/run

test: all
	test/run

bench: all
	test/bench/run $(BENCH)
