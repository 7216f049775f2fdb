// What comes before the pictures: status, totals, limits, the spread of repeated runs, and notes.

function summaryGrid(grid) {
    const cell = tag => ({text, classes}) => titled(element(tag, classes, text), text);
    const lines = grid.map((cells, i) => element("tr", "", cells.map(cell(i ? "td" : "th"))));
    return element("div", "panel grid", element("table", "", lines));
}

function summaryFact(caption, text, classes = "") {
    return element("div", "panel fact", element("div", "faint", caption), element("div", classes, text));
}

function showSummary() {
    const {facts, grids, notes, profiler, oldTitle, title} = report.summary;
    const against = !isDiff ? "" : oldTitle && oldTitle !== title ? `, against ${oldTitle}` : ", old against new";
    byId("subtitle").textContent = profiler + against;
    fill(
        byId("summary"),
        facts.map(([caption, value]) => summaryFact(caption.text, value.brief, value.classes)),
        !isDiff && summaryFact(isRegions ? "Regions" : "Functions listed", formatCount(rowNames.length), "strong"),
        grids.filter(grid => grid.length).map(summaryGrid),
        notes.map(({text, problem}) =>
            element("p", problem ? "note problem" : "note", element("b", "", problem ? "Problem: " : "Note: "), text)),
    );
}
