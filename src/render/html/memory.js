// The view of --by data: which data misses, and the lines that touch the datum that is chosen.

const MEMORY_FIGURES = ["d1_misses", "line_use", "DLmr", "DLmw", "Dr", "Dw"];

const linesOfDatum = memory && indexBy(memory.lines, "datum");

/** A column of figures for each measure. In a diff, the data also have the change in the first. */
function memoryColumns(table, withChange) {
    const specs = MEMORY_FIGURES.map(name => {
        const measure = memory.measures.findIndex(known => known.name === name);
        const {rate, meaning} = memory.measures[measure];
        const values = costs(table, "self", NOW, measure);
        const change = withChange && values.map((now, i) => subtract(now, costs(table, "self", OLD, measure)[i]));
        return {name, meaning, values, change, text: rate ? formatShare : formatCount};
    });
    const text = value => signed(value, formatCount(value));
    const change = {name: "change", values: specs[0].change, text, tone: toneOf, bySize: true};
    return withChange ? [change, ...specs] : specs;
}

function figureCells(specs, entry) {
    const cells = specs.map(({values, text, tone}) => numberCell(text(values[entry]), tone?.(values[entry])));
    withBar(cells[0], percent(specs[0].values[entry], (specs[0].most ??= largest(specs[0].values))));
    return cells;
}

function drawTouchingLines(datum) {
    const specs = memoryColumns(memory.lines, false).slice(0, 2);
    const [functions, files, numbers] = ["function", "file", "line"].map(field => column(memory.lines, field));
    const lines = linesOfDatum(datum).map(entry => {
        const object = column(memory.lines, "object")[entry];
        const row = rowNames.findIndex((name, i) => name === functions[entry] && rowObjects[i] === object);
        const place = files[entry] ? `${fileName(files[entry])}:${numbers[entry]}` : "";
        const name = element("td", "", element("span", "faint", place), " ", functionLink(row, functions[entry]));
        return [...figureCells(specs, entry), name];
    });
    const left = column(memory.rows, "lines")[datum] - lines.length;
    fill(
        byId("touching"),
        element("h2", "code", names[datumNames[datum]]),
        figureTable([...specs.map(spec => spec.name), "Touched by"], specs.length, lines),
        left > 0 && element("p", "faint", `And ${counted(left, "more line")}.`),
    );
}

function drawData() {
    const text = value => (value ? formatCount(value) : "");
    const sizes = ["size", "blocks"].map(name => ({name, values: column(memory.rows, name), text}));
    const specs = [...memoryColumns(memory.rows, memory.rows.self.length > 1), ...sizes];
    const sorted = specs.find(spec => spec.name === state.dataSort) ?? specs[0];
    const key = datum => (sorted.bySize ? magnitude(sorted.values[datum]) : sorted.values[datum]);
    // Little use of a line is what needs attention.
    const direction = sorted.name === "line_use" ? 1 : -1;
    const order = (one, other) =>
        (key(one) === null) - (key(other) === null) || direction * compare(key(one), key(other));
    const found = foundNames();
    const shown = [...datumNames.keys()].filter(datum => !found || found[datumNames[datum]]).sort(order);
    const chosen = state.datum ?? shown[0];
    const headings = specs.map(spec =>
        titled(button("link", spec.name, () => update({dataSort: spec.name})), spec.meaning ?? ""));
    const lines = shown.map(datum => {
        const kind = element("span", "badge", names[column(memory.rows, "kind")[datum]]);
        const name = button("link code", briefName(datumNames[datum]), () => update({datum}));
        return [...figureCells(specs, datum), element("td", "", kind, titled(name, names[datumNames[datum]]))];
    });
    const focused = [...byId("ranked").querySelectorAll("button")].indexOf(document.activeElement);
    const figures = figureTable([...headings, "Data"], specs.length, lines);
    figures.rows[0].cells[specs.indexOf(sorted)].setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    figures.rows[shown.indexOf(chosen) + 1].classList.toggle("chosen", shown.includes(chosen));
    const more = memory.hidden > 0 && element("p", "faint", `And ${formatCount(memory.hidden)} more.`);
    fill(byId("ranked"), figures, more);
    byId("ranked").querySelectorAll("button")[focused]?.focus({preventScroll: true});
    if (chosen === undefined) fill(byId("touching"));
    else drawTouchingLines(chosen);
}

function showMemory() {
    byId("memory").hidden = !memory;
    if (memory) watch(["datum", "dataSort", "search"], drawData);
}
