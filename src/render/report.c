#include "render/report.h"

enum { OF_CALLS = FORMAT_FUNCTIONS | FORMAT_NO_DIFF | FORMAT_NO_REGIONS | FORMAT_SUMS };

const Format formats[] = {
    {"table", table_write, FORMAT_SHORT | FORMAT_NOTES, 0, 0, 0},
    {"json", json_write, FORMAT_NOTES, 0, 0, 0},
    {"csv", csv_write, 0, 0, 0, 0},
    {"markdown", markdown_write, FORMAT_SHORT | FORMAT_SHARED | FORMAT_NOTES, 0, 0, 0},
    {"html", html_write, FORMAT_SHARED | FORMAT_NOTES | FORMAT_FUNCTIONS, 0, 0,
     DETAIL_OBJECTS | DETAIL_FUNCTIONS | DETAIL_LINES | DETAIL_CALLS | DETAIL_STACKS | DETAIL_INLINED |
         DETAIL_DATA},
    {"dot", dot_write, FORMAT_SHORT | FORMAT_SHARED | OF_CALLS, DETAIL_CALLS, 0, DETAIL_OBJECTS},
    {"folded", folded_write, FORMAT_SHARED | FORMAT_SPELLS_STACKS | OF_CALLS, 0, DETAIL_STACKS, 0},
    {"bencher", bencher_write, FORMAT_SHARED | FORMAT_TOTALS, 0, 0, 0},
    {"github-benchmark", github_benchmark_write, FORMAT_SHARED | FORMAT_TOTALS, 0, 0, 0},
    {0},
};
