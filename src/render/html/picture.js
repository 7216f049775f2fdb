// The flame graph and the treemap: their colours, zoom, search and keys.

const layouts = {
    ...(report.stacks && {flames: {label: "Flame graph", tree: stackTree, lay: layFlames}}),
    treemap: {label: "Treemap", tree: placeTree, lay: layTreemap},
};

const picture = {
    tree: null,
    measure: 0,
    matches: [], // the outermost nodes that the search finds, largest first
    focus: null, // the node that fills the picture
    cursor: null, // the node that keys act on
    boxes: [], // all of the layout's, in sight or not
};

const HUES = [26, 205, 160, 255, 335];

/** The costliest objects, which each get a hue; or files, in a profile without objects. */
const huedPlaces = once(() => {
    const places = rowObjects.some(Boolean) ? rowObjects : [...rowFiles.keys()].map(homeOf);
    const self = costs(rows, "self", NOW, picture.measure);
    const sums = [...groupBy(places.keys(), row => places[row])]
        .map(([place, held]) => [place, held.reduce((sum, row) => sum + Number(self[row]), 0)]);
    sums.sort((one, other) => other[1] - one[1]);
    return {places, ranked: sums.slice(0, HUES.length).map(([place]) => place)};
});

/** Variables for the style sheet: a hue, and how strong it is. */
function colourOf(node) {
    if (isDiff) {
        const change = Number(subtract(node.now, node.old));
        const part = Math.abs(change) / Math.max(Math.abs(Number(node.now)), Math.abs(Number(node.old)));
        return {hue: change > 0 ? 4 : 150, strength: part > 0.001 ? 0.25 + 0.75 * Math.min(2 * part, 1) : 0};
    }
    const {places, ranked} = huedPlaces();
    let inner = node;
    while (inner.row === null && state.layout === "treemap" && inner.parent && inner.children.length)
        inner = inner.children[0];
    const rank = ranked.indexOf(places[inner.row]);
    if (rank < 0) return {hue: 220, strength: 0};
    // Neighbours differ a little, and a function looks the same wherever it is.
    const jitter = ((node.name ?? 0) * 0.618034) % 1;
    return {hue: HUES[rank] - 10 + 22 * jitter, strength: 0.85};
}

function showLegend() {
    const swatch = (label, hue, strength = 0.85) => element("span", "", styled(element("i"), {hue, strength}), label);
    fill(byId("legend"), isDiff
        ? [swatch("grew", 4), swatch("same", 0, 0), swatch("shrank", 150)]
        : huedPlaces().ranked.map((place, rank) => swatch(placeLabel(place), HUES[rank])));
    if (rowNames.some(name => inlinedNames.has(name)))
        byId("legend").prepend(element("span", "inlined", styled(element("i"), {hue: 0, strength: 0}), "inlined"));
}

function describeCost(node) {
    const {measure} = picture;
    const now = `${formatCost(node.now, measure)} ${measures[measure].name}`;
    if (!isDiff) return [now, formatShare(shareOf(node.now, measure))].filter(Boolean).join(" · ");
    const change = subtract(node.now, node.old);
    const growth = formatGrowth(percent(change, node.old));
    return `${formatCost(node.old, measure)} → ${now} · ${formatChange(change, measure)}${growth && ` (${growth})`}`;
}

const rowsNamed = indexBy(rows, "name");

function showReadout(node) {
    const namesakes = state.layout === "flames" && node.row === null && rowsNamed(node.name).length > 1;
    fill(byId("readout"), element("b", "", describeCost(node)), inlinedBadge(node.name),
        element("span", "code", names[node.name] ?? node.label),
        namesakes && element("span", "place faint", "the stacks do not say which function of this name"));
}

/** The share of the picture that lies in frames left out of the page, in percent. */
function prunedShare() {
    const pruned = state.layout === "flames" ? picture.tree.nodes.filter(node => node.name === report.prunedName) : [];
    return percent(sizeFrom(pruned, 0), picture.tree.root.size) ?? 0;
}

function nodeElement({node, width, height, group, outside}) {
    const roomy = !group && height > 2 * FRAME_HEIGHT && width > 48;
    const figure = isDiff
        ? formatChange(subtract(node.now, node.old), picture.measure)
        : formatShare(shareOf(node.now, picture.measure));
    const box = element("div", "box", width > 28 && height > 14 && node.label, roomy && element("small", "", figure));
    const marks = {group, outside, matched: node.matched, leads: node.holdsMatch, inlined: inlinedNames.has(node.name)};
    for (const [mark, set] of Object.entries(marks)) box.classList.toggle(mark, Boolean(set));
    box.node = node;
    return styled(box, colourOf(node));
}

function boxElement(box) {
    const {x, y, width, height} = box;
    const drawn = box.node ? nodeElement(box) : element("div", "box small");
    Object.assign(drawn.style, {left: `${x}px`, top: `${y}px`, width: `${width - 1}px`, height: `${height - 1}px`});
    return drawn;
}

function markBoxes() {
    for (const box of byId("boxes").children) {
        box.classList.toggle("chosen", box.node?.row !== null && box.node?.row === currentRow());
        box.classList.toggle("cursor", box.node === picture.cursor);
    }
}

/** Only the boxes in or near sight are in the document, as a stack may be of any depth. */
function drawBoxes() {
    const MARGIN = 4 * FRAME_HEIGHT;
    const {scrollTop, clientHeight} = byId("viewport");
    const inSight = ({y, height}) => y + height > scrollTop - MARGIN && y < scrollTop + clientHeight + MARGIN;
    fill(byId("boxes"), picture.boxes.filter(inSight).map(boxElement));
    markBoxes();
}

const boxOf = node => picture.boxes.find(box => box.node === node);

function layPicture() {
    const viewport = byId("viewport");
    viewport.className = state.layout;
    picture.boxes = layouts[state.layout].lay(picture.focus, viewport.clientWidth, viewport.clientHeight);
    const height = picture.boxes.reduce((most, box) => Math.max(most, box.y + box.height), 0);
    byId("boxes").style.height = `${Math.floor(height)}px`;
    // A shallow flame graph leaves its room to the table. Zooming keeps the height, so that the page holds still.
    if (!picture.focus.parent) styled(viewport, {needed: `${height}px`});
    if (!boxOf(picture.cursor)) picture.cursor = picture.focus;
    drawBoxes();
    showReadout(picture.cursor);
}

/** Scrolls a node to the top of the picture, with its nearest callers above it. */
function scrollToNode(node) {
    byId("viewport").scrollTop = boxOf(node).y - 2 * FRAME_HEIGHT;
    drawBoxes();
}

function zoomPicture() {
    let focus = (state.zoom && picture.tree.nodes.find(node => nodeKey(node) === state.zoom)) || picture.tree.root;
    while (focus.parent && !focus.size) focus = focus.parent;
    picture.focus = picture.cursor = focus;
    byId("reset").hidden = !focus.parent;
    layPicture();
    scrollToNode(focus);
}

function searchPicture() {
    const {matches, byPath} = searchTree(picture.tree);
    const share = formatShare(percent(sizeFrom(matches, 0), picture.tree.root.size) ?? 0);
    const found = matches.length ? `${share} by ${byPath ? "path" : "name"}` : "No match";
    picture.matches = matches;
    byId("matched").textContent = state.search && `${found}${prunedShare() ? ", outside what is pruned" : ""}`;
    byId("boxes").classList.toggle("searching", state.search !== "");
}

/** Zooms to a match `step` places on from the one in focus. */
function stepMatch(step) {
    const {matches, focus} = picture;
    const from = matches.includes(focus) || step > 0 ? matches.indexOf(focus) : 0;
    const match = matches.at((from + step) % matches.length);
    update({zoom: nodeKey(match), row: match.row ?? state.row}, "stepping through matches");
}

function showMatchSteps() {
    const {matches, focus} = picture;
    const place = matches.indexOf(focus) + 1;
    byId("steps").hidden = !matches.length;
    byId("place").textContent = `${place ? `${formatCount(place)} of ` : ""}${counted(matches.length, "place")}`;
}

/** Scrolls to the largest match that has a box, unless it is in sight. */
function revealMatch() {
    const {scrollTop, clientHeight} = byId("viewport");
    const [box] = picture.boxes.filter(({node}) => node?.matched).sort((one, other) => other.width - one.width);
    if (box && (box.y < scrollTop || box.y + FRAME_HEIGHT > scrollTop + clientHeight)) scrollToNode(box.node);
    else drawBoxes();
}

function showCaveat() {
    const [asked, used] = [measures[state.measure].name, measures[picture.measure].name];
    const warning = state.layout === "flames" && report.stacksWarning;
    byId("caveat").textContent = [
        asked !== used && `Sized by ${used}, as ${asked} does not add up.`,
        warning && sentence(warning),
        prunedShare() && `To keep the page small, ${counted(report.prunedFrames, "frame")} are drawn as ` +
            `${names[report.prunedName]}; they hold ${formatShare(prunedShare())}.`,
        !report.stacks && "No stacks were recorded; cprof call --stacks gives a flame graph.",
    ].filter(Boolean).join(" ");
}

function weighPicture() {
    picture.tree = layouts[state.layout].tree();
    picture.measure = measures[state.measure].additive ? state.measure : measures.findIndex(each => each.additive);
    weighTree(picture.tree, picture.measure, state.side);
    showCaveat();
    showLegend();
}

const zoomTo = node => update({zoom: nodeKey(node)});

/** Chooses the node's function and zooms to it. A treemap zooms only to groups, and out of the one in focus. */
function activate(node) {
    const inTreemap = !node.children.length ? picture.focus : node === picture.focus ? (node.parent ?? node) : node;
    update({zoom: nodeKey(state.layout === "flames" ? node : inTreemap), row: node.row ?? state.row});
    if (!node.children.length) moveCursor(node);
}

function moveCursor(node) {
    const box = node && boxOf(node);
    if (!box) return;
    const viewport = byId("viewport");
    viewport.scrollTop = Math.min(box.y, Math.max(viewport.scrollTop, box.y + FRAME_HEIGHT - viewport.clientHeight));
    picture.cursor = node;
    drawBoxes();
    showReadout(node);
}

/** Buttons that set one key of the state. `choices` are pairs of a value and its label. */
function showTabs(id, key, choices, alsoSet = {}) {
    const tabs = choices.map(([value, label]) => button("", label, () => update({[key]: value, ...alsoSet})));
    watch([key], () => tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", choices[i][0] === state[key])));
    fill(byId(id), tabs);
}

function showPicture() {
    if (isRegions || !measures.some(measure => measure.additive)) return;
    const viewport = byId("viewport");
    const sibling = step => {
        const siblings = picture.cursor.parent?.children ?? [];
        return siblings[siblings.indexOf(picture.cursor) + step];
    };
    const reset = () => zoomTo(picture.tree.root);
    byId("picture").hidden = false;
    showTabs("layouts", "layout", Object.entries(layouts).map(([key, {label}]) => [key, label]), {zoom: ""});
    if (isDiff) showTabs("sides", "side", [[NOW, "New sizes"], [OLD, "Old sizes"]]);
    byId("reset").onclick = () => {
        reset();
        viewport.focus();
    };
    byId("previous").onclick = () => stepMatch(-1);
    byId("next").onclick = () => stepMatch(1);
    const nodeAt = event => event.target.closest(".box")?.node;
    viewport.onclick = event => nodeAt(event) && activate(nodeAt(event));
    viewport.onmousemove = event => showReadout(nodeAt(event) ?? picture.cursor);
    viewport.onmouseleave = () => showReadout(picture.cursor);
    onScroll(viewport, drawBoxes);
    onKeys(viewport, {
        ArrowUp: () => moveCursor(picture.cursor.parent),
        ArrowDown: () => moveCursor(picture.cursor.children[0]),
        ArrowLeft: () => moveCursor(sibling(-1)),
        ArrowRight: () => moveCursor(sibling(1)),
        Enter: () => activate(picture.cursor),
        Backspace: () => zoomTo(picture.focus.parent ?? picture.focus),
        Escape: reset,
    });
    const sizes = ["layout", "measure", "side"];
    watch(sizes, weighPicture);
    watch([...sizes, "search"], searchPicture);
    watch([...sizes, "zoom"], zoomPicture);
    watch([...sizes, "search", "zoom"], showMatchSteps);
    watch(["search"], revealMatch);
    watch(ROW_KEYS, markBoxes);
    addEventListener("resize", layPicture);
}
