// What the reader has chosen. The page's address holds all of it, so a view can be reloaded, shared and gone back to.

const INITIAL = {
    measure: measures.findIndex(measure => measure.sorted),
    row: null, // null stands for the table's first row, whichever that is
    search: "",
    sort: report.byInclusive ? "inclusive" : "self", // a column's key
    order: isDiff ? "size" : "descending",
    layout: report.stacks ? "flames" : "treemap",
    side: NOW,
    datum: null, // as `row`, among the data
    dataSort: "", // a heading of the data's table
    zoom: "", // the key of the node that fills the picture
};

const state = {...INITIAL};
const watchers = [];

/** Calls `react` after each change to any of these keys of the state. Watchers run in the order of these calls. */
function watch(keys, react) {
    watchers.push({keys, react});
}

/** Draws the page for the first time. */
function runWatchers() {
    for (const {react} of watchers) react();
}

function applyChanges(changes) {
    const changed = Object.keys(changes).filter(key => changes[key] !== state[key]);
    Object.assign(state, changes);
    for (const {keys, react} of watchers) if (keys.some(key => changed.includes(key))) react();
}

// An address names rows and nodes by their texts, as their numbers change when the report is written again.

const mixHash = (hash, value) => Math.imul(hash ^ (hash >>> 15) ^ value, 0x01000193) >>> 0;
const nameHashes = [];
const nameHash = name =>
    (nameHashes[name] ??= new TextEncoder().encode(names[name]).reduce(mixHash, inlinedNames.has(name) ? 2 : 1));

function rowHash(row) {
    const numbers = ["process", "thread"].map(field => column(rows, field)[row]);
    return [...[rowNames[row], rowFiles[row], rowObjects[row]].map(nameHash), ...numbers].reduce(mixHash, 1);
}

/** Such as "helper~1x9k2af", where the hash tells namesakes apart. */
const rowKey = row => `${briefName(rowNames[row])}~${rowHash(row).toString(36)}`;

/** The row with this key, or else the only one with its name: another machine's report has other paths. */
function findRow(key) {
    const name = key.replace(/~[0-9a-z]+$/, "");
    const named = [...rowNames.keys()].filter(row => briefName(rowNames[row]) === name);
    return named.length === 1 ? named[0] : named.find(row => rowKey(row) === key);
}

const oneOf = (...words) => text => words.find(word => word === text);

/** How the address spells each key of the state. `read` gives undefined for a text that means nothing here. */
const PARAMETERS = {
    row: {name: isRegions ? "region" : "function", write: rowKey, read: findRow},
    measure: {
        name: "event",
        write: measure => measures[measure].name,
        read: text => [...measures.keys()].find(measure => measures[measure].name === text),
    },
    search: {},
    sort: {},
    order: {read: oneOf("descending", "ascending", "size")},
    layout: {read: oneOf(INITIAL.layout, "treemap")},
    side: {write: () => "old", read: text => (isDiff && text === "old" ? OLD : undefined)},
    zoom: {},
    datum: {
        name: "data",
        write: datum => names[datumNames[datum]],
        read: text => [...datumNames.keys()].find(datum => names[datumNames[datum]] === text),
    },
    dataSort: {name: "data-sort"},
};

function addressOfState() {
    const pairs = Object.entries(PARAMETERS).filter(([key]) => state[key] !== INITIAL[key])
        .map(([key, {name = key, write = String}]) => [name, write(state[key])]);
    return `#${new URLSearchParams(pairs)}`;
}

function stateOfAddress() {
    const given = new URLSearchParams(location.hash.slice(1));
    return Object.fromEntries(Object.entries(PARAMETERS).map(([key, {name = key, read = String}]) =>
        [key, (given.has(name) ? read(given.get(name)) : undefined) ?? INITIAL[key]]));
}

let lastGesture = null;
let keyRepeats = false;

/** Changes the state, as one step for the Back button. Changes in a row that name the same `gesture`, such as
 * the letters of a search, share a step. */
function update(changes, gesture = null) {
    const before = addressOfState();
    applyChanges(changes);
    if (keyRepeats || addressOfState() === before) return;
    if (gesture === null || gesture !== lastGesture) history.pushState(null, "", addressOfState());
    else history.replaceState(null, "", addressOfState());
    lastGesture = gesture;
}

function followAddress() {
    Object.assign(state, stateOfAddress());
    addEventListener("popstate", () => {
        lastGesture = null;
        applyChanges(stateOfAddress());
    });
    // Browsers refuse to change the address as fast as a held key repeats, so that waits for the key's release.
    addEventListener("keydown", event => (keyRepeats = event.repeat), {capture: true});
    for (const release of ["keyup", "blur"])
        addEventListener(release, () => {
            if (keyRepeats) history.replaceState(null, "", addressOfState());
            keyRepeats = false;
        });
}
