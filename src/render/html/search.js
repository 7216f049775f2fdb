// Finds names and paths, in full or as they are shown, whatever their case.

const lowerNames = once(() => names.map(name => name.toLowerCase()));
const lowerBriefs = once(() => names.map((_, name) => briefName(name).toLowerCase()));

const namesWhere = test => lowerNames().map((name, i) => test(name) || test(lowerBriefs()[i]));
const namesHolding = text => namesWhere(name => name.includes(text.toLowerCase()));

function namesMatching(pattern) {
    try {
        const expression = new RegExp(pattern, "i");
        return namesWhere(name => expression.test(name));
    } catch {
        return [];
    }
}

/** C++ names are full of the signs of regular expressions, so the search is one only where its plain readings fail:
 * as one text, such as "operator||", and as several, such as "f(int)|g(int)". */
function findNames(search) {
    const whole = namesHolding(search);
    if (whole.includes(true)) return whole;
    const parts = search.split("|").filter(Boolean).map(part => namesHolding(part.trim()));
    if (parts.every(part => part.includes(true))) return names.map((_, i) => parts.some(part => part[i]));
    return namesMatching(search);
}

let lastSearch = {text: null};

/** For each name, whether the search finds it; null without a search. */
function foundNames() {
    if (lastSearch.text !== state.search)
        lastSearch = {text: state.search, found: state.search ? findNames(state.search) : null};
    return lastSearch.found;
}

const otherFilesOf = indexBy(report.otherFiles, "row");

/** Whether the row's object is found, or any file that it has code from. */
function placeIsFound(found, row) {
    const files = isRegions ? [] : otherFilesOf(row).map(entry => column(report.otherFiles, "file")[entry]);
    return [rowFiles[row], rowObjects[row], ...files].some(place => place && found[place]);
}
