// The flame graph and the timeline. Each canvas keeps a list of the boxes that it drew, for hit testing.

const ROW_HEIGHT = 19, AXIS_HEIGHT = 18, BARS_HEIGHT = 96;
const PALETTE = ['#4e8be0', '#f0923b', '#4cb27a', '#e2605c', '#9c7bd8', '#d9b83c', '#45b5c4', '#d97bb6'], OTHER_COLOUR = '#9aa3b2';

const cssColour = name => getComputedStyle(document.documentElement).getPropertyValue(name);

function beginDrawing(canvas, height) {
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    canvas.boxes = [];
    const context = canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = '12px system-ui, sans-serif';
    context.textBaseline = 'middle';
    return context;
}

function drawBox(context, box, colour, label) {
    context.canvas.boxes.push(box);
    context.fillStyle = colour;
    context.fillRect(box.x, box.y, box.width > 3 ? box.width - 1 : box.width, box.height - 1);
    const room = Math.floor((box.width - 8) / 7.5);
    context.fillStyle = '#14181f';
    if (room > 2)
        context.fillText(label.length > room ? `${label.slice(0, room - 1)}…` : label, box.x + 4, box.y + box.height / 2);
}

function boxAt(canvas, {offsetX, offsetY}) {
    return canvas.boxes.findLast(box => offsetX >= box.x && offsetX < box.x + box.width && offsetY >= box.y && offsetY < box.y + box.height);
}

function flameColour(node, view) {
    if (view.search)
        return node.fn.matches ? '#ee8cf0' : '#cfd4dc';
    if (baseline) {
        const change = (node.total - node.oldTotal) / Math.max(node.total, node.oldTotal);
        return `hsl(${change > 0 ? 5 : 212} 85% ${92 - 30 * Math.min(5 * Math.abs(change), 1)}%)`;
    }
    const hash = [...node.fn.name].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) % 9973, 7);
    return `hsl(${14 + hash % 36} 88% ${66 + hash % 11}%)`;
}

// Callers are on top. Boxes narrower than a pixel are skipped, so drawing time does not grow with the profile.
function drawFlame(canvas, view) {
    const width = canvas.clientWidth, scale = width / (view.zoom.total || 1), boxes = [];
    const place = (node, x) => {
        boxes.push({node, x, y: node.depth * ROW_HEIGHT, width: node.total * scale, height: ROW_HEIGHT});
        for (const child of node.children) {
            if (child.total * scale >= 1)
                place(child, x);
            x += child.total * scale;
        }
    };
    place(view.zoom, 0);
    for (let node = view.zoom.parent; node; node = node.parent)
        boxes.push({node, x: 0, y: node.depth * ROW_HEIGHT, width, height: ROW_HEIGHT});

    const context = beginDrawing(canvas, boxes.reduce((height, box) => Math.max(height, box.y + ROW_HEIGHT), 0));
    for (const box of boxes) {
        const {fn, total, self, oldTotal} = box.node;
        box.tip = () => `${fn.name}${box.node.inferred ? ' (its caller is inferred)' : ''}\n${fn.image ? `${fn.image}, ` : ''}${amount(view.event, total)} (${percent(total, root.total)}), ` +
            `self ${percent(self, root.total)}${baseline ? `\n${growth(total, oldTotal)} from ${amount(view.event, oldTotal)}` : ''}`;
        drawBox(context, box, flameColour(box.node, view), (box.node.inferred ? '? ' : '') + fn.name);
    }
}

// One column for each time bin: the weights of the heaviest functions (images, in a boot), and last all the others.
function stackBins(event) {
    const groupOf = node => (capture.marks.length ? node.fn.image : node.fn.name) || node.fn.name, sums = new Map();
    for (const bin of event.bins)
        forEachCost(capture, bin, (node, weight) => sums.set(groupOf(node), (sums.get(groupOf(node)) ?? 0) + weight));
    const names = [...sums.keys()].sort((a, b) => sums.get(b) - sums.get(a)).slice(0, PALETTE.length);
    const columns = event.bins.map(bin => {
        const column = new Array(names.length + 1).fill(0);
        forEachCost(capture, bin, (node, weight) => {
            const group = names.indexOf(groupOf(node));
            column[group < 0 ? names.length : group] += weight;
        });
        return column;
    });
    return {names: sums.size > names.length ? [...names, 'other'] : names, columns};
}

function drawSpans(context, kinds, top, xOf) {
    for (const [name, kind, began, length] of capture.spans) {
        const box = {x: xOf(began), y: top + kinds.indexOf(kind) * ROW_HEIGHT, width: Math.max(xOf(length), 1), height: ROW_HEIGHT};
        box.tip = () => `${kind}: ${name}\n${duration(length)} from ${duration(began)}`;
        drawBox(context, box, '#a9c6ef', name);
    }
    context.fillStyle = cssColour('--faint');
    kinds.forEach((kind, row) => context.fillText(kind, 2, top + (row + 0.5) * ROW_HEIGHT));
}

function drawTimeline(canvas, view) {
    const {names, columns} = view.event.stacked ??= stackBins(view.event);
    const kinds = [...new Set(capture.spans.map(span => span[1]))], top = capture.marks.length ? ROW_HEIGHT + 2 : 0;
    const height = top + BARS_HEIGHT + AXIS_HEIGHT + kinds.length * ROW_HEIGHT, context = beginDrawing(canvas, height);
    const step = canvas.clientWidth / columns.length, xOf = ns => ns / capture.binNs * step;
    const sumOf = column => column.reduce((a, b) => a + b), tallest = Math.max(...columns.map(sumOf));

    capture.marks.forEach(([name, time], i) => {
        const end = capture.marks[i + 1]?.[1] ?? time;
        const box = {x: xOf(time), y: 0, width: xOf(end - time), height: ROW_HEIGHT, tip: () => `${name} at ${duration(time)}, for ${duration(end - time)}`};
        drawBox(context, box, i % 2 ? '#c5ccd8' : '#dde2ea', name);
    });
    columns.forEach((column, bin) => {
        // For time, a full bar is the bin's length. A bin holds more than that if a long sample ends in it.
        const full = view.event.isTime ? Math.max(sumOf(column), capture.binNs) : tallest;
        let y = top + BARS_HEIGHT;
        column.forEach((weight, group) => {
            const size = BARS_HEIGHT * weight / full;
            y -= size;
            context.fillStyle = PALETTE[group] && group < names.length ? PALETTE[group] : OTHER_COLOUR;
            context.fillRect(Math.floor(bin * step), y, Math.ceil(step), size);
            canvas.boxes.push({x: bin * step, y, width: step, height: size, tip: () => `${names[group]} at ${duration(bin * capture.binNs)}`});
        });
    });
    context.fillStyle = cssColour('--faint');
    for (let tick = 0; tick < 8; tick++)
        context.fillText(tick ? duration(tick * columns.length * capture.binNs / 8) : '0', tick * canvas.clientWidth / 8, top + BARS_HEIGHT + AXIS_HEIGHT / 2 + 1);
    drawSpans(context, kinds, top + BARS_HEIGHT + AXIS_HEIGHT, xOf);

    context.globalAlpha = 0.7;
    context.fillStyle = cssColour('--card');
    context.fillRect(0, 0, view.range[0] * step, height);
    context.fillRect((view.range[1] + 1) * step, 0, canvas.clientWidth, height);
    return names;
}
