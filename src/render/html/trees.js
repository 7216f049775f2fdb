// The two trees that pictures draw: recorded stacks, and objects that hold files that hold functions.
//
// A tree is a list of nodes, each after its parent. A node's `entry` is its place in the tree's table of self
// costs, its `name` a number in `names`, and its `row` the function that it stands for; each may be null.

function addNode(tree, parent, fields) {
    const node = {parent, children: [], label: "", name: null, entry: null, row: null, ...fields};
    Object.assign(node, {size: 0, now: 0, old: 0, matched: false});
    parent?.children.push(node);
    tree.nodes.push(node);
    return node;
}

function newTree(table) {
    const tree = {table, nodes: []};
    tree.root = addNode(tree, null, {label: "all"});
    return tree;
}

const rowsNamed = indexBy(rows, "name");

const stackTree = once(() => {
    const tree = newTree(report.stacks);
    const parents = column(report.stacks, "parent");
    column(report.stacks, "name").forEach((name, entry) => {
        // Stacks hold names alone, so of namesakes the first row stands for all.
        const row = rowsNamed(name)[0] ?? null;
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

/** Marks the nodes that match the search, and gives their size, with matches inside matches counted once. */
function searchTree(tree) {
    const found = state.search ? searchNames() : null;
    let size = 0;
    for (const node of tree.nodes) {
        node.matched = found !== null && (node.row === null ? found[node.name] : rowMatches(found, node.row));
        node.inMatch = node.matched || node.parent?.inMatch;
        if (node.matched && !node.parent.inMatch) size += node.size;
    }
    return size;
}
