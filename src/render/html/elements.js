// Builds the document. Text from a profile only ever becomes a text node or a property, never markup.

const byId = id => document.getElementById(id);

/** Children are nodes, strings, or lists of them; null and false are left out. */
function element(tag, className, ...children) {
    const node = document.createElement(tag);
    if (className) node.className = className;
    fill(node, ...children);
    return node;
}

function fill(node, ...children) {
    const fragment = new DocumentFragment();
    for (const child of children.flat(Infinity)) if (child) fragment.append(child);
    node.replaceChildren(fragment);
}

/** Sets variables for the style sheet, and gives the node back. */
function styled(node, variables) {
    for (const [name, value] of Object.entries(variables)) node.style.setProperty(`--${name}`, value);
    return node;
}

const titled = (node, title) => Object.assign(node, {title});

function button(className, label, onclick) {
    return Object.assign(element("button", className, label), {type: "button", onclick});
}

/** Draws a bar behind the node's text, `share` percent of its width. */
function withBar(node, share) {
    node.classList.add("barred");
    return styled(node, {share: `${Math.min(Math.abs(share ?? 0), 100)}%`});
}

const numberCell = (text, tone = "") => element("td", `number ${tone}`, text);

/** A table of figures. The column at `wordy` holds names. */
function figureTable(headings, wordy, lines) {
    const cells = headings.map((text, i) => element("th", i === wordy ? "" : "number", text));
    return element("table", "", element("tr", "", cells), lines.map(line => element("tr", "", line)));
}

const inlinedBadge = name => inlinedNames.has(name) && element("span", "badge inlined", "inlined");

/** A function's name, which leads to its row if it has one (`row` is not -1). */
function functionLink(row, name) {
    const shown = row < 0 ? name : rowNames[row];
    const link = row < 0 ? element("span", "code", briefName(shown)) : button("link code", briefName(shown), () => {
        update({row});
        byId("detail").focus({preventScroll: true});
    });
    return [inlinedBadge(shown), titled(link, names[shown])];
}

/** Runs the action that `actions` has for a key pressed on the node itself. */
function onKeys(node, actions) {
    node.addEventListener("keydown", event => {
        if (event.target !== node || event.altKey || event.ctrlKey || event.metaKey || !actions[event.key]) return;
        event.preventDefault();
        actions[event.key]();
    });
}

/** Firefox warns of a page that places elements within the scroll event itself. */
function onScroll(node, draw) {
    node.addEventListener("scroll", () => requestAnimationFrame(draw));
}
