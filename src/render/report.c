#include "render/report.h"

const Format formats[] = {
    {"table", table_write, FORMAT_SHORT | FORMAT_NOTES, 0, 0, 0},
    {"json", json_write, FORMAT_NOTES, 0, 0, 0},
    {"csv", csv_write, 0, 0, 0, 0},
    {"markdown", markdown_write, FORMAT_SHORT | FORMAT_SHARED | FORMAT_NOTES, 0, 0, 0},
    {"bencher", bencher_write, FORMAT_SHARED | FORMAT_TOTALS, 0, 0, 0},
    {"github-benchmark", github_benchmark_write, FORMAT_SHARED | FORMAT_TOTALS, 0, 0, 0},
    {0},
};
