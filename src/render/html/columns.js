// The table's columns, for the measure that is chosen.
//
// A column has a `key` that lasts across measures, a heading, `values` (one per row) to sort by, `text` to
// show one, and may have `bar` for the percent of its width to fill, `tone` for a class, or its own `cell`.

const REGION_FIGURES = ["total_ns", "self_ns", "calls", "mean_ns", "median_ns", "p99_ns", "max_ns"];

const largest = values => values.reduce((most, value) => (magnitude(value) > most ? magnitude(value) : most), 0);

function costColumn(key, heading, values, measure = state.measure) {
    return {key, heading, values, text: value => formatCost(value, measure)};
}

function shareColumn(key, values) {
    return measures[state.measure].additive &&
        {key, heading: "%", values, text: value => formatShare(shareOf(value)), bar: value => shareOf(value), least: 8};
}

function changeColumn(key, heading, figure) {
    const old = costs(rows, figure, OLD);
    const values = costs(rows, figure).map((now, row) => subtract(now, old[row]));
    const most = largest(values);
    return {key, heading, values, order: magnitude, text: formatChange, tone: toneOf, bar: value => percent(value, most)};
}

function diffColumns() {
    const old = costs(rows, "self", OLD);
    const change = changeColumn("self", "Change", "self");
    const growth = change.values.map((value, row) => percent(value, old[row]));
    return [
        costColumn("old", "Old", old),
        costColumn("new", "New", costs(rows, "self")),
        change,
        {key: "growth", heading: "%", values: growth, text: formatGrowth, tone: toneOf},
        rows.inclusive && changeColumn("inclusive", "Inclusive", "inclusive"),
    ];
}

function functionColumns() {
    const self = costs(rows, "self");
    const inclusive = rows.inclusive && costs(rows, "inclusive");
    return [
        costColumn("self", inclusive ? "Self" : measures[state.measure].name, self),
        shareColumn("self share", self),
        inclusive && [costColumn("inclusive", "Inclusive", inclusive), shareColumn("inclusive share", inclusive)],
        rows.calls && {key: "calls", heading: "Calls", values: column(rows.calls, NOW), text: formatCount},
    ];
}

function regionColumns() {
    const figures = measures.map(({name, time}, measure) => {
        const chosen = measure === state.measure;
        const heading = time ? name.replace(/_ns$/, "") : name;
        return (chosen || report.measuresChosen || REGION_FIGURES.includes(name)) &&
            costColumn(chosen ? "self" : name, heading, costs(rows, "self", NOW, measure), measure);
    });
    return [figures, {key: "histogram", heading: "min to max", least: 12, cell: smallHistogram}];
}

const nameColumn = {
    key: "name",
    heading: isRegions ? "Region" : "Function",
    values: rowNames,
    order: name => lowerNames()[name],
    cell: row => [
        presenceOf(row) && element("span", `badge ${presenceOf(row)}`, presenceOf(row)),
        titled(element("span", "code", briefName(rowNames[row])), names[rowNames[row]]),
        element("span", "place faint", placeOf(row)),
    ],
};

/** In characters: room for the heading with its arrow, and for the longest value. */
function columnWidth({heading, values, text, least = 0}) {
    return Math.max(least, heading.length + 2, values ? text(largest(values)).length + 1 : 0);
}

function tableColumns() {
    const figures = (isDiff ? diffColumns() : isRegions ? regionColumns() : functionColumns()).flat().filter(Boolean);
    return isRegions ? [nameColumn, ...figures] : [...figures, nameColumn];
}
