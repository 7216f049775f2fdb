// The report, as html_data.c writes it.
//
// A value is a Number, a BigInt where a Number would not be exact, or null where it is not known.

const report = JSON.parse(document.getElementById("data").textContent);
const {measures, memory, names, rows} = report;

const NOW = 0;
const OLD = 1;
const isDiff = rows.self.length > 1;
const isRegions = "buckets" in report;

/** Wraps a function of no arguments, so that it runs at most once. */
function once(compute) {
    let result;
    return () => (result ??= compute());
}

function parseValue(text) {
    if (text === "") return null;
    const number = Number(text);
    return Number.isSafeInteger(number) || !/^-?\d+$/.test(text) ? number : BigInt(text);
}

const parsedColumns = new Map();

/** The values of a column, which is parsed on first use. */
function column(owner, key) {
    if (!parsedColumns.has(owner)) parsedColumns.set(owner, {});
    return (parsedColumns.get(owner)[key] ??= owner[key].split(",").slice(0, -1).map(parseValue));
}

/** A table's "self" or "inclusive" costs. */
function costs(table, figure, side = NOW, measure = state.measure) {
    return column(table[figure][side], measure);
}

function add(one, other) {
    if (one === null || other === null) return null;
    const sum = Number(one) + Number(other);
    if (typeof one === "number" && typeof other === "number" && Math.abs(sum) < 2 ** 53) return sum;
    const whole = value => typeof value === "bigint" || Number.isInteger(value);
    return whole(one) && whole(other) ? BigInt(one) + BigInt(other) : sum;
}

const subtract = (one, other) => add(one, other === null ? null : -other);
const magnitude = value => (value < 0 ? -value : value);

/** `part` in percent of `whole`. */
function percent(part, whole) {
    return part === null || !Number(whole) ? null : (100 * Number(part)) / Math.abs(Number(whole));
}

/** For sorting in rising order, with what is not known first. */
function compare(one, other) {
    if (one === null || other === null) return (one !== null) - (other !== null);
    return one < other ? -1 : one > other ? 1 : 0;
}

/** Maps each key to the items that have it. */
function groupBy(items, keyOf) {
    const groups = new Map();
    for (const item of items) {
        const key = keyOf(item);
        if (groups.has(key)) groups.get(key).push(item);
        else groups.set(key, [item]);
    }
    return groups;
}

/** Gives a function that finds the entries of a table by the value of one field. */
function indexBy(table, field) {
    const index = once(() => {
        const values = column(table, field);
        return groupBy(values.keys(), entry => values[entry]);
    });
    return value => index().get(value) ?? [];
}

const rowNames = column(rows, "name");
const rowFiles = column(rows, "file");
const rowObjects = column(rows, "object");

const datumNames = memory ? column(memory.rows, "name") : [];

const inlinedNames = new Set(report.inlinedNames);
const briefName = name => report.briefs[name] ?? names[name];
const fileName = name => names[name].replace(/^.*[/\\](?=.)/, "");
const total = (side = NOW, measure = state.measure) => costs(report.sums, "self", side, measure)[0];
const remainder = (side = NOW, measure = state.measure) => costs(report.sums, "self", side, measure)[1];

/** Where a row is from, in a word or two. */
function placeOf(row) {
    const [files, process, thread] = ["files", "process", "thread"].map(field => column(rows, field)[row]);
    if (isRegions) return [process && `process ${process}`, thread && `thread ${thread}`].filter(Boolean).join(", ");
    const place = rowFiles[row] || rowObjects[row];
    return files > 1 ? `${files} files` : place ? fileName(place) : "";
}

/** In a diff, "new" or "vanished" for a row that one side lacks. */
function presenceOf(row) {
    return !isDiff ? "" : !column(rows, "inOld")[row] ? "new" : !column(rows, "inNow")[row] ? "vanished" : "";
}
