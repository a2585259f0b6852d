# The project, for Make's built-in rules.
program: main.o count.o
	$(LINK.o) $^ -o $@
