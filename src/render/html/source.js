// A function's source lines, shaded by cost, with the calls that each makes.

const linesOf = indexBy(report.lines, "row");
const lineField = (field, entry) => column(report.lines, field)[entry];
const lineCost = entry => costs(report.lines, "self")[entry];
const isCall = entry => lineField("callee", entry) >= 0 || lineField("calleeName", entry) >= 0;

function sourceLine(className, cost, number, content) {
    const share = cost === null ? "" : formatShare(shareOf(cost));
    return element("tr", className, numberCell(formatCost(cost)), numberCell(share, "faint"),
        numberCell(number, "faint gutter"), element("td", "text", content));
}

function sourceLines(number, text, entries, hottest) {
    const own = entries.find(entry => !isCall(entry));
    const cost = own === undefined ? null : lineCost(own);
    const heat = Math.abs(percent(cost, hottest) ?? 0) / 100;
    const calls = entries.filter(entry => isCall(entry) && Number(lineCost(entry)))
        .sort((one, other) => compare(lineCost(other), lineCost(one)));
    return [
        styled(sourceLine(heat === 1 ? "line hottest" : "line", cost, String(number), text), {"heat-share": heat}),
        calls.map(entry => sourceLine("call", lineCost(entry), "", [
            `${/^ */.exec(text)[0]}↳ `, functionLink(lineField("callee", entry), lineField("calleeName", entry))])),
    ];
}

function sourceFile(file, entries, hottest) {
    const {text, warning} = report.sources[file];
    const byLine = groupBy(entries, entry => lineField("line", entry));
    const shown = new Set(byLine.keys());
    for (const line of byLine.keys())
        for (let near = line - report.nearbyLines; near <= line + report.nearbyLines; near++)
            if (near in text) shown.add(near);
    const numbers = [...shown].sort(compare);
    const lines = numbers.map((number, i) => [
        i > 0 && numbers[i - 1] < number - 1 && numbers[i - 1] in text && sourceLine("gap", null, "⋮", ""),
        sourceLines(number, text[number] ?? "", byLine.get(number) ?? [], hottest),
    ]);
    return [
        titled(element("h4", "code", fileName(file)), names[file]),
        warning && element("p", "faint", `${names[file]} ${warning}.`),
        element("div", "source", element("table", "", lines)),
    ];
}

function sourceSection(row) {
    if (!report.lines || presenceOf(row) === "vanished") return null;
    const entries = linesOf(row);
    if (!entries.length) return element("p", "faint", "No line information; building with -g records it.");
    const ownCosts = held => held.filter(entry => !isCall(entry)).map(lineCost);
    const hottest = largest(ownCosts(entries));
    // The function's own file comes first, then those inlined into it, hottest first.
    const files = [...groupBy(entries, entry => lineField("file", entry))]
        .map(([file, held]) => ({file, held, rank: file === rowFiles[row] ? Infinity : largest(ownCosts(held))}))
        .sort((one, other) => compare(other.rank, one.rank));
    const jump = () => byId("detail").querySelector(".hottest")?.scrollIntoView({block: "center"});
    return [
        element("h3", "", "Source", isDiff && element("span", "faint", "with the new profile's costs"),
            hottest > 0 && button("link", "go to the hottest line", jump)),
        files.map(({file, held}) => sourceFile(file, held, hottest)),
    ];
}
