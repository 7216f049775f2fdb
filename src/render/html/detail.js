// The chosen row: all its figures, its callers and callees, and its source or its histogram.

const linksBy = {caller: indexBy(report.links, "caller"), callee: indexBy(report.links, "callee")};
const FIRST_LINKS = 5;
let figuresOpen = isRegions;

/** Cells for one cost, and their headings: it and its share, or in a diff it and its change. */
function costCells(source, figure, entry, measure = state.measure) {
    const now = costs(source, figure, NOW, measure)[entry];
    if (!isDiff) {
        const share = shareOf(now, measure);
        return [numberCell(formatCost(now, measure)), withBar(numberCell(formatShare(share), "share"), share)];
    }
    const change = subtract(now ?? 0, costs(source, figure, OLD, measure)[entry] ?? 0);
    return [numberCell(formatCost(now, measure)), numberCell(formatChange(change, measure), toneOf(change))];
}

const costHeadings = name => [name, isDiff ? "Change" : "%"];

function figuresSection(row) {
    if (measures.length === 1) return null;
    const figures = rows.inclusive ? ["self", "inclusive"] : ["self"];
    const headings = (isRegions ? ["Value"] : ["Self", "Inclusive"]).slice(0, figures.length).flatMap(costHeadings);
    const lines = measures.map(({name, meaning}, measure) => [
        figures.map(figure => costCells(rows, figure, row, measure)),
        element("td", "wide", name, element("span", "place faint", meaning)),
    ]);
    const section = element("details", "figures", element("summary", "faint", isRegions ? "All statistics" : "All events"),
        figureTable([...headings, ""], headings.length, lines));
    return Object.assign(section, {open: figuresOpen, ontoggle: () => (figuresOpen = section.open)});
}

/** The links that have `row` at their `near` end, by the function at their `far` end. */
function linksSection(title, row, near, far) {
    const {links} = report;
    const weight = link => (isDiff
        ? magnitude(subtract(costs(links, "inclusive")[link] ?? 0, costs(links, "inclusive", OLD)[link] ?? 0))
        : costs(links, "inclusive")[link]);
    const sorted = [...linksBy[near](row)].sort((one, other) => compare(weight(other), weight(one)));
    const recursive = link => measures[state.measure].additive &&
        links.inclusive.every((_, side) => costs(links, "inclusive", side)[link] === null);
    const line = link => [
        recursive(link) ? [numberCell("recursive", "faint"), numberCell("")] : costCells(links, "inclusive", link),
        rows.calls && numberCell(formatCount(column(links.calls, NOW)[link])),
        element("td", "wide", functionLink(column(links, far)[link], column(links, `${far}Name`)[link])),
    ];
    const headings = [...costHeadings(measures[state.measure].name), ...(rows.calls ? ["Calls"] : []), title];
    const section = element("div", `figures ${far}s`);
    const show = count => fill(
        section,
        figureTable(headings, headings.length - 1, sorted.slice(0, count).map(line)),
        count < sorted.length && button("link more", `${formatCount(sorted.length - count)} more`, () => {
            show(10 * count);
            byId("detail").focus({preventScroll: true});
        }));
    show(FIRST_LINKS);
    return sorted.length > 0 && section;
}

function drawDetail() {
    const row = currentRow();
    if (row === null) return fill(byId("detail"), element("p", "faint", "Nothing is listed."));
    const [file, object] = [rowFiles[row], rowObjects[row]];
    const place = !file ? placeOf(row) : object ? `${names[file]} · ${fileName(object)}` : names[file];
    const name = rowNames[row];
    fill(
        byId("detail"),
        element("h2", "code", inlinedBadge(name), briefName(name)),
        report.briefs[name] &&
            element("details", "faint", element("summary", "", "Full name"), element("p", "code", names[name])),
        titled(element("p", "faint", place), object ? names[object] : ""),
        isRegions && largeHistogram(row),
        figuresSection(row),
        isRegions && bucketTable(row),
        report.links && linksSection("Callers", row, "callee", "caller"),
        report.links && linksSection("Callees", row, "caller", "callee"),
        report.links && report.summary.estimated &&
            element("p", "faint", "Recursion is not marked, so inclusive costs within a cycle are upper bounds."),
        sourceSection(row),
    );
}

function showDetail() {
    let drawn = {};
    watch(ROW_KEYS, () => {
        const wanted = {row: currentRow(), measure: state.measure};
        if (wanted.row !== drawn.row || wanted.measure !== drawn.measure) drawDetail();
        if (wanted.row !== drawn.row) byId("detail").scrollTop = 0;
        drawn = wanted;
    });
}
