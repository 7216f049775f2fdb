// A function's source lines, each with its own cost and those of what it calls or inlines, and shaded by their sum.

const linesOf = indexBy(report.lines, "row");
const lineField = (field, entry) => column(report.lines, field)[entry];
const inclusiveCost = entry => costs(report.lines, "inclusive")[entry];
const isCall = entry => lineField("callee", entry) >= 0 || lineField("calleeName", entry) >= 0;

/** The row's lines that have costs, as {file, number, own, calls, weight}; `calls` are entries, costliest first. */
function costedLines(row) {
    const byLine = groupBy(linesOf(row), entry => `${lineField("file", entry)}:${lineField("line", entry)}`);
    return [...byLine.values()].map(entries => {
        const line = entries.find(entry => !isCall(entry));
        return {
            file: lineField("file", line),
            number: lineField("line", line),
            own: costs(report.lines, "self")[line] || null,
            calls: entries.filter(entry => isCall(entry) && Number(inclusiveCost(entry)))
                .sort((one, other) => compare(inclusiveCost(other), inclusiveCost(one))),
            weight: Math.abs(Number(inclusiveCost(line))),
        };
    });
}

function sourceLine(className, cost, number, content) {
    const share = cost === null ? "" : formatShare(shareOf(cost));
    return element("tr", className, numberCell(formatCost(cost)), numberCell(share, "faint share"),
        numberCell(number, "faint gutter"), element("td", "text", content));
}

function sourceLines(number, text, line, hottest) {
    const {own = null, calls = [], weight = 0} = line ?? {};
    const drawn = [
        sourceLine(weight && line === hottest ? "line hottest" : "line", own, String(number), text),
        ...calls.map(entry => sourceLine("call", inclusiveCost(entry), "", [
            `${/^ */.exec(text)[0]}↳ `, functionLink(lineField("callee", entry), lineField("calleeName", entry))])),
    ];
    return drawn.map(each => styled(each, {"heat-share": weight && weight / hottest.weight}));
}

function sourceFile(file, lines, hottest) {
    const {text, warning} = report.sources[file];
    const byNumber = new Map(lines.map(line => [line.number, line]));
    const shown = new Set(byNumber.keys());
    for (const {number} of lines)
        for (let near = number - report.nearbyLines; near <= number + report.nearbyLines; near++)
            if (near in text) shown.add(near);
    const numbers = [...shown].sort(compare);
    const drawn = numbers.map((number, i) => [
        i > 0 && numbers[i - 1] < number - 1 && numbers[i - 1] in text && sourceLine("gap", null, "⋮", ""),
        sourceLines(number, text[number] ?? "", byNumber.get(number), hottest),
    ]);
    return element("section", "file",
        titled(element("h4", "code", fileName(file)), names[file]),
        warning && element("p", "faint", `${names[file]} ${warning}.`),
        element("div", "source", element("table", "", drawn)));
}

function goToHottest() {
    const line = Object.assign(byId("detail").querySelector(".hottest"), {tabIndex: -1});
    line.focus({preventScroll: true});
    line.firstChild.scrollIntoView({block: "center"});
}

function sourceSection(row) {
    if (!report.lines || presenceOf(row) === "vanished") return null;
    const lines = costedLines(row).sort((one, other) => other.weight - one.weight);
    if (!lines.length) return element("p", "faint", "No line information; building with -g records it.");
    const [hottest] = lines;
    // The function's own file comes first, then those inlined into it, hottest first.
    const files = [...groupBy(lines, line => line.file)]
        .sort(([one], [other]) => (other === rowFiles[row]) - (one === rowFiles[row]));
    return [
        element("h3", "", "Source", isDiff && element("span", "faint", "with the new profile's costs"),
            hottest.weight > 0 &&
                button("link", `go to the hottest line, ${fileName(hottest.file)}:${hottest.number}`, goToHottest)),
        files.map(([file, held]) => sourceFile(file, held, hottest)),
    ];
}
