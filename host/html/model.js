'use strict';
// The captures as one call tree. A second capture is the baseline, and is matched to the first by names.

const captures = JSON.parse(document.getElementById('capture').textContent);
const [capture, baseline] = captures;
const functions = [];
const root = {fn: {name: 'all', image: ''}, children: new Map(), depth: 0};
const nodes = [root];

function buildTree() {
    const byName = new Map();
    for (const source of captures) {
        const own = source.functions.map(([name, image]) => {
            const key = baseline ? name : `${image}\n${name}`;
            if (!byName.has(key))
                byName.set(key, functions[functions.push({name, image}) - 1]);
            return byName.get(key);
        });
        source.nodes = [root];
        for (let i = 0; i < source.chains.length; i += 3) {
            const parent = source.nodes[source.chains[i]], fn = own[source.chains[i + 1]];
            if (!parent.children.has(fn)) {
                const node = {fn, parent, children: new Map(), depth: parent.depth + 1, recursive: false};
                for (let ancestor = parent; ancestor && !node.recursive; ancestor = ancestor.parent)
                    node.recursive = ancestor.fn === fn;
                parent.children.set(fn, node);
                nodes.push(node);
            }
            parent.children.get(fn).inferred ||= source.chains[i + 2];
            source.nodes.push(parent.children.get(fn));
        }
    }
    for (const node of nodes)
        node.children = [...node.children.values()].sort((a, b) => a.fn.name < b.fn.name ? -1 : 1);
}

// A bin is a flat list of chain, weight and samples.
function forEachCost(source, bin, callback) {
    for (let i = 0; i < bin.length; i += 3)
        callback(source.nodes[bin[i]], bin[i + 1], bin[i + 2]);
}

// Sets the costs of every node and function, for one event and an inclusive range of time bins.
function computeCosts(event, [first, last]) {
    for (const item of [...nodes, ...functions, root.fn])
        item.self = item.total = item.samples = item.oldSelf = item.oldTotal = 0;
    root.allSamples = 0;
    for (const bin of event.bins.slice(first, last + 1)) {
        forEachCost(capture, bin, (node, weight, samples) => {
            node.self += weight;
            node.fn.samples += samples;
            root.allSamples += samples;
        });
    }
    for (const bin of baseline?.events.find(old => old.name === event.name).bins ?? [])
        forEachCost(baseline, bin, (node, weight) => node.oldSelf += weight);

    // Children come after their parents in `nodes`, so one backward pass adds up the totals.
    for (let i = nodes.length - 1; i > 0; i--) {
        const node = nodes[i];
        for (const [self, total] of [['self', 'total'], ['oldSelf', 'oldTotal']]) {
            node[total] += node[self];
            node.parent[total] += node[total];
            node.fn[self] += node[self];
            node.fn[total] += node.recursive ? 0 : node[total];
        }
    }
}

const grouped = value => Math.round(value).toLocaleString('en-US');
const percent = (part, whole) => `${(100 * part / (whole || 1)).toFixed(2)}%`;

function duration(ns) {
    const [unit, size] = [['s', 1e9], ['ms', 1e6], ['µs', 1e3], ['ns', 1]].find(([, size]) => ns >= size || size === 1);
    return `${Number((ns / size).toPrecision(4))} ${unit}`;
}

const amount = (event, value) => event.isTime ? duration(value) : grouped(value);
const eventName = event => event.name + (event.modelled ? ' (modelled)' : '');
const growth = (now, old) => old ? `${now >= old ? '+' : ''}${percent(now - old, old)}` : 'new';
