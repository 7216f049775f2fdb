# html.c has the assembler include these files, which the compiler's own dependency lists miss.
$(BUILD)/src/render/html.o: $(wildcard $(addprefix src/render/page/*.,html css js))
