/* The parser of metric formulas: numbers, names of earlier metrics, + - * / and brackets. */
#ifndef CPROF_MODEL_FORMULA_H
#define CPROF_MODEL_FORMULA_H

#include "model/metric.h"

enum { MAX_FORMULA_STEPS = 1024, MAX_FORMULA_DEPTH = 64 };

/* Fills the steps and properties of `metric` from its formula. Metrics that it names are copied in, so
 * evaluation never recurses. */
bool formula_compile(Metric *metric, const GPtrArray *known, GError **error);

#endif
