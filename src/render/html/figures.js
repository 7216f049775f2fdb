// Values as text, the same in every locale. What is not known is empty.

const wholeFormat = new Intl.NumberFormat("en-US");
const realFormat = new Intl.NumberFormat("en-US", {minimumFractionDigits: 2, maximumFractionDigits: 2});

function formatCount(value) {
    if (value === null) return "";
    if (typeof value === "bigint" || Number.isInteger(value)) return wholeFormat.format(value || 0);
    return Math.abs(value) < 0.1 ? value.toPrecision(3) : realFormat.format(value);
}

function formatTime(nanoseconds) {
    const units = ["ns", "µs", "ms", "s"];
    let size = Number(nanoseconds);
    for (; Math.abs(size) >= 999.5 && units.length > 1; units.shift()) size /= 1000;
    const decimals = units[0] === "ns" || Math.abs(size) >= 99.95 ? 0 : Math.abs(size) >= 9.995 ? 1 : 2;
    return `${size.toFixed(decimals)} ${units[0]}`;
}

const formatShare = (value, decimals = 1) => (value === null ? "" : `${value.toFixed(decimals)}%`);

function formatCost(value, measure = state.measure) {
    if (value === null) return "";
    const {time, rate} = measures[measure];
    return time ? formatTime(value) : rate ? formatShare(Number(value), 2) : formatCount(value);
}

const signed = (value, text) => (value > 0 ? `+${text}` : text);
const formatChange = (value, measure) => signed(value, formatCost(value, measure));
const formatGrowth = value => signed(value, formatShare(value));

/** The class that colours a change. */
const toneOf = change => (change > 0 ? "bad" : change < 0 ? "good" : "faint");

/** A cost in percent of the total, for a measure whose parts add up. */
function shareOf(value, measure = state.measure) {
    return measures[measure].additive ? percent(value, total(NOW, measure)) : null;
}

const sentence = text => `${text[0].toUpperCase()}${text.slice(1)}.`;
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
