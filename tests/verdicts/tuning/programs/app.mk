# Two builds that end in a link: one of equal units, and one with a big unit. Times are in ms.
PARSE = 170
OPTIMIZE = 1000
UNITS = a b c d e f g h i j k l

.PHONY: equal skewed big $(UNITS)

equal: $(UNITS)
	./tool 0 0 200
skewed: big a b c d
	./tool 0 0 200
big:
	./tool 50 $(OPTIMIZE) 0
$(UNITS):
	./tool $(PARSE) 0 0
