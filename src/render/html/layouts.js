// Places a tree's nodes as boxes {node, x, y, width, height}, in pixels. Siblings too small to see share one
// box with no node, so the number of boxes in sight follows the size of the screen, not of the profile.

const FRAME_HEIGHT = 20;

const sizeFrom = (nodes, first) => nodes.slice(first).reduce((sum, node) => sum + node.size, 0);

/** A flame graph, outermost frame on top. The callers of `focus` stay above it, at full width. */
function layFlames(focus, width) {
    const NARROWEST = 3;
    const above = [];
    for (let node = focus; node; node = node.parent) above.push(node);
    const path = above.reverse().map((node, depth) => (
        {node, x: 0, y: depth * FRAME_HEIGHT, width, height: FRAME_HEIGHT, outside: node !== focus}));
    const scale = width / (focus.size || 1);
    const boxes = [path.pop()];
    for (const parent of boxes) {
        let x = parent.x;
        const children = parent.node?.children ?? [];
        for (const [i, node] of children.entries()) {
            const small = node.size * scale < NARROWEST;
            const span = (small ? sizeFrom(children, i) : node.size) * scale;
            const place = {x, y: parent.y + FRAME_HEIGHT, width: span, height: FRAME_HEIGHT};
            if (span >= NARROWEST) boxes.push(small ? place : {node, ...place});
            if (small) break;
            x += span;
        }
    }
    return path.concat(boxes);
}

/** Fills `space` with strips of the nodes, largest first. A strip grows while its boxes get more square. */
function squarify(nodes, size, space, boxes) {
    const LEAST_AREA = 60;
    const scale = (space.width * space.height) / size;
    const area = i => nodes[i].size * scale;
    const visible = i => i < nodes.length && area(i) >= LEAST_AREA;
    let end = 0;
    for (let first = 0; visible(first); first = end) {
        const upright = space.width >= space.height;
        const side = upright ? space.height : space.width;
        const skew = (sum, last) => Math.max((side / sum) ** 2 * area(first), (sum / side) ** 2 / area(last));
        let sum = area(end++);
        while (visible(end) && skew(sum + area(end), end) <= skew(sum, end - 1)) sum += area(end++);
        const thickness = sum / side;
        const [along, length, across, depth] = upright ? ["y", "height", "x", "width"] : ["x", "width", "y", "height"];
        for (let i = first, at = space[along]; i < end; at += area(i++) / thickness) {
            const place = {[along]: at, [length]: area(i) / thickness, [across]: space[across], [depth]: thickness};
            boxes.push({node: nodes[i], ...place});
        }
        space[across] += thickness;
        space[depth] -= thickness;
    }
    if (sizeFrom(nodes, end) * scale >= LEAST_AREA) boxes.push(space);
}

/** A treemap. A group that has the room gets a heading and shows what it holds. */
function layTreemap(focus, width, height) {
    const MARGIN = 2;
    const boxes = [{node: focus, x: 0, y: 0, width, height}];
    for (const box of boxes) {
        box.group = box.node?.children.length > 0 && box.width > 40 && box.height > 2 * FRAME_HEIGHT;
        if (!box.group) continue;
        const inside = {
            x: box.x + MARGIN,
            y: box.y + FRAME_HEIGHT,
            width: box.width - 2 * MARGIN - 1,
            height: box.height - FRAME_HEIGHT - MARGIN - 1,
        };
        squarify(box.node.children, box.node.size, inside, boxes);
    }
    return boxes;
}
