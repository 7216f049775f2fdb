// The table of functions or regions. Only the rows in sight are in the document.

const ROW_HEIGHT = 26;

const table = {
    columns: [],
    key: report.byInclusive ? "inclusive" : "self",
    rising: false,
    sorted: [],
    shown: [], // the sorted rows that match the search
};

function tableCell(spec, row) {
    const value = spec.values?.[row];
    const cell = spec.cell
        ? element("div", spec.key, spec.cell(row))
        : element("div", `number ${spec.tone?.(value) ?? (Number(value) ? "" : "faint")}`, spec.text(value));
    cell.setAttribute("role", "gridcell");
    return spec.bar ? withBar(cell, spec.bar(value)) : cell;
}

function drawRows() {
    const scroller = byId("table");
    const first = Math.floor(scroller.scrollTop / ROW_HEIGHT);
    const inSight = table.shown.slice(first, first + Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 1);
    fill(byId("rows"), inSight.map((row, i) => {
        const line = element("div", "row", table.columns.map(spec => tableCell(spec, row)));
        line.setAttribute("role", "row");
        line.setAttribute("aria-rowindex", first + i + 2);
        line.setAttribute("aria-selected", row === state.row);
        line.style.top = `${(first + i) * ROW_HEIGHT}px`;
        return Object.assign(line, {id: `row-${row}`, onclick: () => update({row})});
    }));
    if (inSight.includes(state.row)) scroller.setAttribute("aria-activedescendant", `row-${state.row}`);
    else scroller.removeAttribute("aria-activedescendant");
}

function filterRows() {
    const found = state.search && searchNames();
    table.shown = found ? table.sorted.filter(row => rowMatches(found, row)) : table.sorted;
    const all = counted(rowNames.length, isRegions ? "region" : "function");
    byId("count").textContent = found ? `${formatCount(table.shown.length)} of ${all}` : all;
    byId("rows").style.height = `${table.shown.length * ROW_HEIGHT}px`;
    byId("table").setAttribute("aria-rowcount", table.shown.length + 1);
    byId("table").scrollTop = 0;
    drawRows();
}

function sortRows() {
    const sorter = table.columns.find(spec => spec.key === table.key) ?? table.columns.find(spec => spec.key === "self");
    const keys = sorter.order ? sorter.values.map(sorter.order) : sorter.values;
    const direction = table.rising ? 1 : -1;
    table.sorted = [...rowNames.keys()].sort((one, other) => direction * compare(keys[one], keys[other]));
    table.columns.forEach((spec, i) => byId("head").children[i].setAttribute(
        "aria-sort", spec !== sorter ? "none" : table.rising ? "ascending" : "descending"));
    filterRows();
}

function headingCell(spec) {
    const sort = () => {
        table.rising = spec.key === table.key ? !table.rising : spec === nameColumn;
        table.key = spec.key;
        sortRows();
    };
    const label = spec.values ? button("", spec.heading, sort) : spec.heading;
    const cell = element("div", spec.cell ? "" : "number", label);
    cell.setAttribute("role", "columnheader");
    return cell;
}

function buildTable() {
    table.columns = tableColumns();
    const widths = table.columns.map(spec =>
        spec === nameColumn ? "minmax(18ch, 1fr)" : `calc(${columnWidth(spec)}ch + 10px)`);
    styled(byId("table"), {columns: widths.join(" "), "row-height": `${ROW_HEIGHT}px`});
    fill(byId("head"), table.columns.map(headingCell));
    const rest = (isDiff ? [OLD, NOW] : [NOW]).map(side => remainder(side));
    const figures = rest.map(value => formatCost(value)).join(" → ");
    byId("rest").textContent =
        rest.some(Number) ? `${names[report.restName]} ${figures} ${measures[state.measure].name}` : "";
    sortRows();
}

function revealRow() {
    const scroller = byId("table");
    const top = table.shown.indexOf(state.row) * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - scroller.clientHeight;
    if (top >= 0) scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, lowest));
    drawRows();
}

function stepRow(steps) {
    const to = Math.max(0, Math.min(table.shown.indexOf(state.row) + steps, table.shown.length - 1));
    if (table.shown.length) update({row: table.shown[to]});
}

function showTable() {
    const scroller = byId("table");
    const page = () => Math.floor(scroller.clientHeight / ROW_HEIGHT) - 1;
    onKeys(scroller, {
        ArrowDown: () => stepRow(1),
        ArrowUp: () => stepRow(-1),
        PageDown: () => stepRow(page()),
        PageUp: () => stepRow(-page()),
        End: () => stepRow(Infinity),
        Home: () => stepRow(-Infinity),
    });
    scroller.addEventListener("scroll", drawRows);
    addEventListener("resize", drawRows);
    buildTable();
    watch(["measure"], buildTable);
    watch(["search"], filterRows);
    watch(["row"], revealRow);
}
