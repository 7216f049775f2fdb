#include "render/report.h"

enum { OF_CALLS = FORMAT_FUNCTIONS | FORMAT_NO_DIFF | FORMAT_NO_REGIONS | FORMAT_SUMS };

const Format formats[] = {
    {"table", table_write, suite_write_table, FORMAT_SHORT | FORMAT_NOTES, 0, 0, 0},
    {"json", json_write, suite_write_json, FORMAT_NOTES, 0, 0, 0},
    {"csv", csv_write, suite_write_csv, 0, 0, 0, 0},
    {"markdown", markdown_write, suite_write_markdown, FORMAT_SHORT | FORMAT_SHARED | FORMAT_NOTES, 0, 0, 0},
    {"html", html_write, suite_write_html, FORMAT_SHARED | FORMAT_NOTES | FORMAT_FUNCTIONS, 0, 0,
     DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_CALLS | DETAIL_STACKS | DETAIL_INLINED |
         DETAIL_DATA},
    {"dot", dot_write, suite_write_in_turn, FORMAT_SHORT | FORMAT_SHARED | OF_CALLS, DETAIL_CALLS, 0,
     DETAIL_OBJECTS},
    {"folded", folded_write, suite_write_folded, FORMAT_SHARED | FORMAT_SPELLS_STACKS | OF_CALLS, 0,
     DETAIL_STACKS, 0},
    {"bencher", bencher_write, suite_write_figures, FORMAT_SHARED | FORMAT_TOTALS, 0, 0, 0},
    {"github-benchmark", github_benchmark_write, suite_write_figures, FORMAT_SHARED | FORMAT_TOTALS, 0, 0, 0},
    {0},
};
