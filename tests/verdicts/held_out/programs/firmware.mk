# Builds a library from eight small sources and a generated one.
UNITS := $(foreach n,1 2 3 4 5 6 7 8,unit$(n).o)

libfirmware.a: keywords.o $(UNITS)
	ar rc $@ $^
keywords.c:
	/usr/bin/python3 gen_keywords.py >$@
unit%.c:
	printf '#include <stdlib.h>\nint unit$*(void) { return rand(); }\n' >$@
%.o: %.c
	gcc -O1 -g -c $<
