// The flame graph and the treemap: their colours, zoom, search and keys.

const layouts = [
    ...(report.stacks ? [{label: "Flame graph", className: "flames", tree: stackTree, lay: layFlames}] : []),
    {label: "Treemap", className: "treemap", tree: placeTree, lay: layTreemap},
];

const picture = {
    layout: layouts[0],
    side: NOW,
    measure: 0,
    focus: null, // the node that fills the picture
    cursor: null, // the node that keys act on
    drawn: new Map(), // from nodes to their elements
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
    while (inner.row === null && picture.layout.lay === layTreemap && inner.parent && inner.children.length)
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
}

function describeCost(node) {
    const {measure} = picture;
    const now = `${formatCost(node.now, measure)} ${measures[measure].name}`;
    if (!isDiff) return [now, formatShare(shareOf(node.now, measure))].filter(Boolean).join(" · ");
    const change = subtract(node.now, node.old);
    const growth = formatGrowth(percent(change, node.old));
    return `${formatCost(node.old, measure)} → ${now} · ${formatChange(change, measure)}${growth && ` (${growth})`}`;
}

function showReadout(node) {
    fill(byId("readout"), element("b", "", describeCost(node)), element("span", "code", names[node.name] ?? node.label));
}

function nodeElement({node, width, height, group, outside}) {
    const roomy = !group && height > 2 * FRAME_HEIGHT && width > 48;
    const figure = isDiff
        ? formatChange(subtract(node.now, node.old), picture.measure)
        : formatShare(shareOf(node.now, picture.measure));
    const box = element("div", "box", width > 28 && height > 14 && node.label, roomy && element("small", "", figure));
    const marks = {group, outside, matched: node.matched};
    for (const [mark, set] of Object.entries(marks)) box.classList.toggle(mark, Boolean(set));
    box.node = node;
    return styled(box, colourOf(node));
}

function boxElement(box) {
    const {x, y, width, height} = box;
    const drawn = box.node ? nodeElement(box) : element("div", "box crumbs");
    Object.assign(drawn.style, {left: `${x}px`, top: `${y}px`, width: `${width - 1}px`, height: `${height - 1}px`});
    return drawn;
}

function markBoxes() {
    for (const [node, box] of picture.drawn) {
        box.classList.toggle("chosen", node.row !== null && node.row === state.row);
        box.classList.toggle("cursor", node === picture.cursor);
    }
}

function drawPicture() {
    const viewport = byId("viewport");
    viewport.className = picture.layout.className;
    const places = picture.layout.lay(picture.focus, viewport.clientWidth, viewport.clientHeight);
    // A shallow flame graph leaves its room to the table. Zooming keeps the height, so that the page holds still.
    if (!picture.focus.parent) styled(viewport, {needed: `${places.at(-1).y + FRAME_HEIGHT}px`});
    const boxes = places.map(boxElement);
    picture.drawn = new Map(boxes.filter(box => box.node).map(box => [box.node, box]));
    if (!picture.drawn.has(picture.cursor)) picture.cursor = picture.focus;
    byId("boxes").classList.toggle("searching", state.search !== "");
    fill(byId("boxes"), boxes);
    byId("reset").hidden = !picture.focus.parent;
    markBoxes();
    showReadout(picture.cursor);
}

function searchPicture() {
    const tree = picture.layout.tree();
    const share = formatShare(percent(searchTree(tree), tree.root.size) ?? 0);
    byId("matched").textContent = state.search ? `${share} matches` : "";
    drawPicture();
}

function showCaveat() {
    const [asked, used] = [measures[state.measure].name, measures[picture.measure].name];
    const warning = picture.layout.lay === layFlames && report.stacksWarning;
    byId("caveat").textContent = [
        asked !== used && `Sized by ${used}, as ${asked} does not add up.`,
        warning && sentence(warning),
        !report.stacks && "No stacks were recorded; cprof call --stacks gives a flame graph.",
    ].filter(Boolean).join(" ");
}

function weighPicture() {
    const tree = picture.layout.tree();
    picture.measure = measures[state.measure].additive ? state.measure : measures.findIndex(each => each.additive);
    weighTree(tree, picture.measure, picture.side);
    picture.focus ??= tree.root;
    while (picture.focus.parent && !picture.focus.size) picture.focus = picture.focus.parent;
    showCaveat();
    searchPicture();
}

function zoomTo(node) {
    picture.focus = picture.cursor = node;
    drawPicture();
    byId("viewport").scrollTop = picture.drawn.get(node).offsetTop - 2 * FRAME_HEIGHT;
}

function activate(node) {
    if (node.row !== null && node.row !== state.row) visit(node.row);
    picture.cursor = node;
    if (picture.layout.lay === layFlames) zoomTo(node);
    else if (node.children.length) zoomTo(node === picture.focus ? (node.parent ?? node) : node);
    else markBoxes();
}

function moveCursor(node) {
    if (!picture.drawn.has(node)) return;
    picture.cursor = node;
    markBoxes();
    showReadout(node);
    picture.drawn.get(node).scrollIntoView({block: "nearest"});
}

/** Buttons of which one is pressed, the first to begin with. */
function showTabs(id, labels, choose) {
    const press = chosen => tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", i === chosen));
    const tabs = labels.map((label, i) => button("", label, () => {
        press(i);
        choose(i);
        weighPicture();
    }));
    press(0);
    fill(byId(id), tabs);
}

function showPicture() {
    if (isRegions || !measures.some(measure => measure.additive)) return;
    const viewport = byId("viewport");
    const sibling = step => {
        const siblings = picture.cursor.parent?.children ?? [];
        return siblings[siblings.indexOf(picture.cursor) + step];
    };
    const reset = () => zoomTo(picture.layout.tree().root);
    byId("picture").hidden = false;
    showTabs("layouts", layouts.map(layout => layout.label),
        i => Object.assign(picture, {layout: layouts[i], focus: null}));
    if (isDiff) showTabs("sides", ["New sizes", "Old sizes"], side => (picture.side = side));
    byId("reset").onclick = () => {
        reset();
        viewport.focus();
    };
    const nodeAt = event => event.target.closest(".box")?.node;
    viewport.onclick = event => nodeAt(event) && activate(nodeAt(event));
    viewport.onmousemove = event => showReadout(nodeAt(event) ?? picture.cursor);
    viewport.onmouseleave = () => showReadout(picture.cursor);
    onKeys(viewport, {
        ArrowUp: () => moveCursor(picture.cursor.parent),
        ArrowDown: () => moveCursor(picture.cursor.children[0]),
        ArrowLeft: () => moveCursor(sibling(-1)),
        ArrowRight: () => moveCursor(sibling(1)),
        Enter: () => activate(picture.cursor),
        Backspace: () => zoomTo(picture.focus.parent ?? picture.focus),
        Escape: reset,
    });
    weighPicture();
    showLegend();
    watch(["measure"], weighPicture);
    watch(["search"], searchPicture);
    watch(["row"], markBoxes);
    addEventListener("resize", drawPicture);
}
