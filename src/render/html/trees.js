// The two trees that pictures draw: recorded stacks, and objects that hold files that hold functions.
//
// A tree is a list of nodes, each after its parent. A node's `entry` is its place in the tree's table of self
// costs, its `name` a number in `names`, and its `row` the function that it stands for; each may be null.

function addNode(tree, parent, fields) {
    const node = {parent, children: [], label: "", name: null, entry: null, row: null, ...fields};
    Object.assign(node, {size: 0, now: 0, old: 0, matched: false, inMatch: false, holdsMatch: false, hash: null});
    parent?.children.push(node);
    tree.nodes.push(node);
    return node;
}

function newTree(table) {
    const tree = {table, nodes: []};
    tree.root = addNode(tree, null, {label: "all"});
    return tree;
}

const stackTree = once(() => {
    const tree = newTree(report.stacks);
    const [parents, frameRows] = ["parent", "row"].map(field => column(report.stacks, field));
    column(report.stacks, "name").forEach((name, entry) => {
        const row = frameRows[entry] < 0 ? null : frameRows[entry];
        addNode(tree, tree.nodes[parents[entry] + 1], {label: briefName(name), name, entry, row});
    });
    return tree;
});

/** A function's file, or SEVERAL_FILES where the profile joins it by name across files. */
const SEVERAL_FILES = -1;
const homeOf = row => (column(rows, "files")[row] > 1 ? SEVERAL_FILES : rowFiles[row]);
const placeLabel = place => (place === SEVERAL_FILES ? "(several files)" : place ? fileName(place) : "(unknown)");

const placeTree = once(() => {
    const tree = newTree(rows);
    const group = (parent, place) => addNode(tree, parent, {label: placeLabel(place), name: place > 0 ? place : null});
    const objects = groupBy(rowNames.keys(), row => rowObjects[row]);
    for (const [object, inObject] of objects) {
        const outer = object || objects.size > 1 ? group(tree.root, object) : tree.root;
        const byFile = groupBy(inObject, homeOf);
        for (const [file, inFile] of byFile) {
            const inner = file || byFile.size > 1 ? group(outer, file) : outer;
            for (const row of inFile)
                addNode(tree, inner, {label: briefName(rowNames[row]), name: rowNames[row], entry: row, row});
        }
    }
    tree.rest = addNode(tree, tree.root, {label: names[report.restName]});
    return tree;
});

/** Sums one measure up the tree. Sizes follow `side`, and leave out negative costs, which have no area. */
function weighTree(tree, measure, side) {
    const [now, old] = [NOW, isDiff ? OLD : NOW].map(which => {
        const self = costs(tree.table, "self", which, measure);
        return node => (node === tree.rest ? remainder(which, measure) : self[node.entry]) ?? 0;
    });
    for (const node of tree.nodes) {
        node.now = now(node);
        node.old = old(node);
        node.size = Math.max(Number(side === NOW ? node.now : node.old), 0);
    }
    for (let i = tree.nodes.length - 1; i >= 0; i--) {
        const node = tree.nodes[i];
        if (node.children.length > 1) node.children.sort((one, other) => other.size - one.size);
        if (!node.parent) break;
        node.parent.size += node.size;
        node.parent.now = add(node.parent.now, node.now);
        node.parent.old = add(node.parent.old, node.old);
    }
}

/** What names a node in the page's address: a hash of the path to it. */
function nodeKey(node) {
    const unhashed = [];
    for (let outer = node; outer.parent && outer.hash === null; outer = outer.parent) unhashed.push(outer);
    const ownHash = ({row, name}) => (row === null ? nameHash(name ?? 0) : rowHash(row));
    for (const inner of unhashed.reverse()) inner.hash = mixHash(inner.parent.hash ?? 1, ownHash(inner));
    return node.hash?.toString(36) ?? "";
}

/** Marks the nodes that pass `test`, and those that hold one. Gives the outermost of them, largest first. */
function markMatches(tree, test) {
    const matches = [];
    for (const node of tree.nodes) {
        node.matched = node.size > 0 && Boolean(test(node));
        node.inMatch = node.matched || Boolean(node.parent?.inMatch);
        node.holdsMatch = false;
        if (!node.matched) continue;
        if (!node.parent.inMatch) matches.push(node);
        for (let outer = node.parent; outer && !outer.holdsMatch; outer = outer.parent) outer.holdsMatch = true;
    }
    return matches.sort((one, other) => other.size - one.size);
}

/** Searches the names of functions. Paths count only where no name is found: "malloc" does not mean all of malloc.c. */
function searchTree(tree) {
    const found = foundNames();
    if (!found) return {matches: markMatches(tree, () => false), byPath: false};
    const named = node => node.entry !== null && found[node.name];
    const byPath = !tree.nodes.some(named);
    const placed = node => (node.row === null ? found[node.name] : placeIsFound(found, node.row));
    return {matches: markMatches(tree, byPath ? placed : named), byPath};
}
