# A library of one big file and a dozen small ones.
CXXFLAGS = -O1 -g
PARTS = $(patsubst %.cc,%.o,$(wildcard part*.cc))

library.a: $(wordlist 1,4,$(PARTS)) grammar.o $(wordlist 5,12,$(PARTS))
	ar rc $@ $^
