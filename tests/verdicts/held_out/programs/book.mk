# One long step beside eight short ones, and then a last step that needs them all.
FIGURES_MS := 1100
CHAPTERS := $(addprefix chapter,1 2 3 4 5 6 7 8)

.PHONY: book figures $(CHAPTERS)
book: figures $(CHAPTERS)
	./press bind 200
figures:
	./press figures $(FIGURES_MS)
$(CHAPTERS):
	./press chapter 100
