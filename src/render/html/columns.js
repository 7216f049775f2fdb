// The table's columns, for the measure that is chosen.
//
// A column has a `key` that lasts across measures, a heading, `values` (one per row) to sort by, `text` to
// show one, and may have `bar` for the percent of its width to fill, `tone` for a class, or its own `cell`. Its
// `orders` are those that clicks on its heading go through, and `sortKey` gives what stands for a value in them.
// Where room is short, the columns with the highest `spare` go first. A share has the `costKey` of its cost.

/** The most telling first. */
const REGION_FIGURES = ["total_ns", "calls", "median_ns", "p99_ns", "self_ns", "max_ns", "mean_ns"];

const largest = values => values.reduce((most, value) => (magnitude(value) > most ? magnitude(value) : most), 0);

function costColumn(key, heading, values, measure = state.measure) {
    return {key, heading, values, text: value => formatCost(value, measure)};
}

function shareColumn(key, values) {
    const text = value => formatShare(shareOf(value));
    return measures[state.measure].additive &&
        {key: `${key} share`, costKey: key, heading: "%", values, text, bar: shareOf, least: 7, spare: 2};
}

function changeColumn(key, heading, figure) {
    const old = costs(rows, figure, OLD);
    const values = costs(rows, figure).map((now, row) => subtract(now, old[row]));
    const most = largest(values);
    const orders = ["descending", "ascending", "size"];
    return {key, heading, values, orders, text: formatChange, tone: toneOf, bar: value => percent(value, most)};
}

function diffColumns() {
    const old = costs(rows, "self", OLD);
    const change = changeColumn("self", "Change", "self");
    const growth = change.values.map((value, row) => percent(value, old[row]));
    // What grew from nothing has no percentage, but grew more than any that has one.
    const sortKey = (value, row) => value ?? (change.values[row] > 0 ? Infinity : 0);
    return [
        {...costColumn("old", "Old", old), spare: 2},
        {...costColumn("new", "New", costs(rows, "self")), spare: 1},
        change,
        {key: "growth", heading: "%", values: growth, sortKey, text: formatGrowth, tone: toneOf},
        rows.inclusive && {...changeColumn("inclusive", "Inclusive", "inclusive"), spare: 1},
    ];
}

function functionColumns() {
    const self = costs(rows, "self");
    const inclusive = rows.inclusive && costs(rows, "inclusive");
    return [
        costColumn("self", inclusive ? "Self" : measures[state.measure].name, self),
        shareColumn("self", self),
        inclusive && [costColumn("inclusive", "Inclusive", inclusive), shareColumn("inclusive", inclusive)],
        rows.calls && {key: "calls", heading: "Calls", values: column(rows.calls, NOW), text: formatCount, spare: 3},
    ];
}

function regionColumns() {
    const figures = measures.map(({name, time}, measure) => {
        const chosen = measure === state.measure;
        const heading = time ? name.replace(/_ns$/, "") : name;
        const spec = costColumn(chosen ? "self" : name, heading, costs(rows, "self", NOW, measure), measure);
        return (chosen || report.measuresChosen || REGION_FIGURES.includes(name)) &&
            {...spec, spare: 1 + REGION_FIGURES.indexOf(name)};
    });
    return [figures, {key: "histogram", heading: "min to max", least: 12, spare: 4, cell: smallHistogram}];
}

const nameColumn = {
    key: "name",
    heading: isRegions ? "Region" : "Function",
    values: rowNames,
    orders: ["ascending", "descending"],
    sortKey: name => lowerBriefs()[name],
    cell: row => [
        presenceOf(row) && element("span", `badge ${presenceOf(row)}`, presenceOf(row)),
        inlinedBadge(rowNames[row]),
        titled(element("span", "code", briefName(rowNames[row])), names[rowNames[row]]),
        element("span", "place faint", placeOf(row)),
    ],
};

/** For the style sheet: room for the heading with its arrow, and for the longest value. */
function columnWidth(spec) {
    if (spec === nameColumn) return `minmax(${isRegions ? 14 : 21}ch, 1fr)`;
    const {heading, values, text, least = 0} = spec;
    return `calc(${Math.max(least, heading.length + 2, values ? text(largest(values)).length + 1 : 0)}ch + 10px)`;
}

function tableColumns() {
    const figures = (isDiff ? diffColumns() : isRegions ? regionColumns() : functionColumns()).flat().filter(Boolean);
    return isRegions ? [nameColumn, ...figures] : [...figures, nameColumn];
}
