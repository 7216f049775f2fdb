// The table of functions or regions. Only the rows in sight are in the document.

const ROW_HEIGHT = 26;

const table = {
    columns: [],
    fitting: [], // the columns that there is room for
    sorted: [],
    shown: [], // the sorted rows that match the search
};

/** The row that the detail shows, or null if there is none. */
const currentRow = () => state.row ?? table.shown[0] ?? null;

/** The keys of the state on which the current row depends. */
const ROW_KEYS = ["row", "measure", "search", "sort", "order"];

const columnWithKey = key => table.columns.find(spec => spec.values && spec.key === key);
const sortColumn = () => columnWithKey(state.sort) ?? columnWithKey("self");
const ordersOf = spec => spec.orders ?? ["descending", "ascending"];
const sortOrder = () => (ordersOf(sortColumn()).includes(state.order) ? state.order : ordersOf(sortColumn())[0]);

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
        const line = element("div", "row", table.fitting.map(spec => tableCell(spec, row)));
        line.setAttribute("role", "row");
        line.setAttribute("aria-rowindex", first + i + 2);
        line.setAttribute("aria-selected", row === currentRow());
        line.style.top = `${(first + i) * ROW_HEIGHT}px`;
        return Object.assign(line, {id: `row-${row}`, onclick: () => update({row})});
    }));
    if (inSight.includes(currentRow())) scroller.setAttribute("aria-activedescendant", `row-${currentRow()}`);
    else scroller.removeAttribute("aria-activedescendant");
}

function filterRows() {
    const found = foundNames();
    table.shown = found ? table.sorted.filter(row => found[rowNames[row]] || placeIsFound(found, row)) : table.sorted;
    const all = counted(rowNames.length, isRegions ? "region" : "function");
    const byPlace = found ? table.shown.filter(row => !found[rowNames[row]]).length : 0;
    byId("count").textContent = !found ? all
        : `${formatCount(table.shown.length)} of ${all}${byPlace ? `, ${formatCount(byPlace)} by path` : ""}`;
    byId("rows").style.height = `${table.shown.length * ROW_HEIGHT}px`;
    byId("table").setAttribute("aria-rowcount", table.shown.length + 1);
    byId("table").scrollTop = 0;
    drawRows();
}

function sortRows() {
    const {values, sortKey = value => value} = sortColumn();
    const keys = values.map(sortOrder() === "size" ? magnitude : sortKey);
    const direction = sortOrder() === "ascending" ? 1 : -1;
    table.sorted = [...rowNames.keys()].sort((one, other) => direction * compare(keys[one], keys[other]));
}

/** Sorts by a column, in its next order if the table is sorted by it already. */
function sortBy(spec) {
    const orders = ordersOf(spec);
    const next = spec === sortColumn() ? orders.indexOf(sortOrder()) + 1 : 0;
    update({sort: spec.key, order: orders[next % orders.length]});
}

function headingCell(spec) {
    const label = spec.values ? button("", spec.heading, () => sortBy(spec)) : spec.heading;
    const cell = element("div", spec.cell ? "" : "number", label);
    const bySize = spec === sortColumn() && sortOrder() === "size";
    cell.setAttribute("role", "columnheader");
    cell.setAttribute("aria-sort", bySize ? "other" : spec === sortColumn() ? sortOrder() : "none");
    return titled(cell, bySize ? "Largest change first, up or down" : "");
}

/** Leaves out the columns that would push the names out of sight. A menu can still sort by those. */
function fitColumns() {
    const scroller = byId("table");
    const cost = sortColumn() === nameColumn ? columnWithKey("self") : sortColumn();
    const rank = spec => (spec.costKey === cost.key ? -1 : (spec.spare ?? 0));
    const spare = table.columns.filter(spec => spec !== nameColumn && spec !== cost)
        .sort((one, other) => rank(other) - rank(one));
    const focused = table.fitting[[...byId("head").children].indexOf(document.activeElement.parentNode)];
    const widths = new Map(table.columns.map(spec => [spec, columnWidth(spec)]));
    fill(byId("rows"));
    table.fitting = table.columns;
    for (const next of [...spare, null]) {
        styled(scroller, {columns: table.fitting.map(spec => widths.get(spec)).join(" ")});
        fill(byId("head"), table.fitting.map(headingCell));
        if (scroller.scrollWidth <= scroller.clientWidth) break;
        table.fitting = table.fitting.filter(spec => spec !== next);
    }
    byId("head").children[table.fitting.findIndex(spec => spec.key === focused?.key)]?.firstChild.focus();
    byId("sort").hidden = table.fitting === table.columns;
    fill(byId("sort"), table.columns.filter(spec => spec.values && !spec.costKey).map(spec =>
        new Option(`By ${spec.heading}`, spec.key, false, spec.key === (sortColumn().costKey ?? sortColumn().key))));
    drawRows();
}

function buildColumns() {
    table.columns = tableColumns();
    const rest = (isDiff ? [OLD, NOW] : [NOW]).map(side => remainder(side));
    const figures = rest.map(value => formatCost(value)).join(" → ");
    byId("rest").textContent =
        rest.some(Number) ? `${names[report.restName]} ${figures} ${measures[state.measure].name}` : "";
}

function revealRow() {
    const scroller = byId("table");
    const top = table.shown.indexOf(currentRow()) * ROW_HEIGHT;
    const lowest = top + 2 * ROW_HEIGHT - scroller.clientHeight;
    if (top >= 0) scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, lowest));
    drawRows();
}

function stepRow(steps) {
    const to = Math.max(0, Math.min(table.shown.indexOf(currentRow()) + steps, table.shown.length - 1));
    if (table.shown.length) update({row: table.shown[to]}, "stepping through rows");
}

function showTable() {
    const scroller = styled(byId("table"), {"row-height": `${ROW_HEIGHT}px`});
    const page = () => Math.floor(scroller.clientHeight / ROW_HEIGHT) - 1;
    onKeys(scroller, {
        ArrowDown: () => stepRow(1),
        ArrowUp: () => stepRow(-1),
        PageDown: () => stepRow(page()),
        PageUp: () => stepRow(-page()),
        End: () => stepRow(Infinity),
        Home: () => stepRow(-Infinity),
    });
    byId("grouping").hidden = isRegions;
    byId("sort").onchange = event => sortBy(columnWithKey(event.target.value));
    onScroll(scroller, drawRows);
    new ResizeObserver(fitColumns).observe(scroller);
    watch(["measure"], buildColumns);
    watch(["measure", "sort", "order"], sortRows);
    watch(["measure", "sort", "order"], fitColumns);
    watch(["measure", "sort", "order", "search"], filterRows);
    watch(["row"], revealRow);
}
