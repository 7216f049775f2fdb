// How long a region's calls took, on a logarithmic axis from its shortest call to its longest.

const bucketsOf = indexBy(report.buckets, "row");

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
        `${formatTime(lows[bucket])} to ${formatTime(highs[bucket])}: ${counted(counts[bucket], "call")}`));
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
