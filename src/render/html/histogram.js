// How long a region's calls took, on a logarithmic axis from its shortest call to its longest.

const bucketsOf = indexBy(report.buckets, "row");
const bucketRange = bucket => ["low", "high"].map(end => formatTime(column(report.buckets, end)[bucket])).join(" to ");

/** Gives the bars, and the time at any part of the axis from 0 to 1. */
function histogramOf(row) {
    const [lows, highs, counts] = ["low", "high", "count"].map(field => column(report.buckets, field));
    const buckets = bucketsOf(row);
    const start = bucket => Math.log1p(Number(lows[bucket]));
    const end = bucket => Math.log1p(Number(highs[bucket]) + 1);
    // The axis covers a factor of e at least, or one bucket would fill it.
    const range = Math.max(end(buckets.at(-1)) - start(buckets[0]), 1);
    const first = (start(buckets[0]) + end(buckets.at(-1)) - range) / 2;
    const tallest = Math.max(...buckets.map(bucket => Number(counts[bucket])));
    const bars = buckets.map(bucket => titled(
        styled(element("i"), {
            left: (start(bucket) - first) / range,
            width: (end(bucket) - start(bucket)) / range,
            height: Number(counts[bucket]) / tallest,
        }),
        `${bucketRange(bucket)}: ${counted(counts[bucket], "call")}`));
    return {bars, tallest, timeAt: part => Math.max(Math.expm1(first + part * range), 0)};
}

function smallHistogram(row) {
    return element("div", "histogram small", histogramOf(row).bars);
}

function largeHistogram(row) {
    const {bars, tallest, timeAt} = histogramOf(row);
    return [
        element("h3", "", "Time per call", element("span", "faint", `the tallest bar is ${counted(tallest, "call")}`)),
        element("div", "histogram large", bars),
        element("div", "axis faint", [0, 0.25, 0.5, 0.75, 1].map(part => element("span", "", formatTime(timeAt(part))))),
    ];
}

/** The bars as figures. A rare slow call is too low a bar to read, and a tooltip needs a mouse. */
function bucketTable(row) {
    const counts = bucketsOf(row).map(bucket => column(report.buckets, "count")[bucket]);
    const all = counts.reduce(add, 0);
    let sum = 0;
    const lines = bucketsOf(row).map((bucket, i) => [
        numberCell(formatCount(counts[i])),
        withBar(numberCell(formatShare(percent(counts[i], all)), "share"), percent(counts[i], all)),
        numberCell(formatShare(percent((sum = add(sum, counts[i])), all), 2)),
        element("td", "wide", bucketRange(bucket)),
    ]);
    return element("div", "figures buckets", figureTable(["Calls", "%", "Up to here", "Time per call"], 3, lines));
}
