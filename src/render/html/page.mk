# html.c has the assembler include these files, which the compiler's own dependency lists miss.
$(BUILD)/src/render/html/html.o: $(wildcard $(addprefix src/render/html/*.,html css js))
