# html.c and html_suite.c have the assembler include these files, which the compiler's own dependency lists miss.
$(BUILD)/src/render/html/html.o $(BUILD)/src/render/html/html_suite.o: $(wildcard $(addprefix src/render/html/*.,html css js))
