/* The files of a page, built into cprof, and the filling of its template. */
#ifndef CPROF_RENDER_HTML_TEMPLATE_H
#define CPROF_RENDER_HTML_TEMPLATE_H

#include <stdio.h>

/* The assembler reads the files, so building needs no tool to turn them into C. */
#define PART(file) ".incbin \"src/render/html/" file "\"\n"
#define EMBED(symbol, parts)                                                                                 \
    __asm__(".pushsection .rodata\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol ":\n" parts            \
            ".byte 0\n.popsection");                                                                         \
    extern const char symbol[] /* NOLINT(bugprone-macro-parentheses): it is a name */

typedef struct {
    const char *markup; /* in which @@NAME@@ is a slot */
    const char *style;
    const char *script;
} HtmlTemplate;

/* `title` is raw text. `print_data` fills the slot "data". */
void html_fill(FILE *out, const HtmlTemplate *page, const char *title,
               void (*print_data)(FILE *out, const void *data), const void *data);

#endif
