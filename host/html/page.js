// The page's sections and event handlers. Text from a capture is only ever inserted as text nodes, never as markup.

const MAX_ROWS = 200;
const $ = id => document.getElementById(id);
const sampled = capture.events.filter(event => event.bins.length);
const view = {zoom: root, search: '', sortBy: baseline ? 'Change' : 'Self', descending: true};

function element(tag, properties, ...children) {
    const created = Object.assign(document.createElement(tag), properties);
    created.append(...children);
    return created;
}

const fact = key => capture.facts.find(([name]) => name === key)?.[1];

function showFacts() {
    const title = (fact('command') ?? (capture.marks.length ? 'boot' : 'profile')) + (baseline ? ', against a baseline' : '');
    $('title').textContent = title;
    document.title = `bareperf: ${title}`;
    $('facts').append(...capture.facts.filter(([key]) => key !== 'command' && key !== 'bp_dump').flatMap(([key, value]) => [element('dt', {}, key), element('dd', {}, value)]));
    const warnings = [];
    if (!capture.ended || capture.linesLost)
        warnings.push(`Incomplete capture: ${capture.linesLost} of its ${capture.lines} lines are missing or damaged` +
            `${capture.ended ? '' : ', and it stops before its end'}. The shares are of what arrived.`);
    if (capture.failed)
        warnings.push(`This run failed${fact('failure') ? `: ${fact('failure')}` : ''}.`);
    $('warning').hidden = !warnings.length;
    $('warning').textContent = warnings.join(' ');
}

function showSummary() {
    const {event} = view, byImage = capture.marks.length > 0, sums = new Map();
    for (const fn of functions)
        sums.set(byImage && fn.image || fn.name, (sums.get(byImage && fn.image || fn.name) ?? 0) + fn.self);
    const top = [...sums].filter(([, weight]) => weight).sort((a, b) => b[1] - a[1]).slice(0, 3);
    $('headline').replaceChildren(`Of ${amount(event, root.total)}${event.isTime ? fact('emulator') ? ' of emulated time' : '' : ` ${eventName(event)}`}` +
                                  `${baseline ? ` (${growth(root.total, root.oldTotal)})` : ''}`,
                                  ...top.flatMap(([name, weight], i) => [`, ${percent(weight, root.total)} ${i ? '' : 'went '}to `, element('b', {}, name)]), '.');
    $('method').textContent = `${grouped(event.taken)} samples of ${eventName(event)}, one in about ${amount(event, event.period)}; ` +
        `${grouped(event.lost)} lost, throttled ${event.throttled} times.` +
        (event.costNs ? ` The handler took ${percent(event.costNs, event.enabled)} of the run.` : '');
}

function showFunctions() {
    // The 95% confidence interval of a binomial share, in percentage points.
    const error = fn => 196 * Math.sqrt(fn.self / root.total * (1 - fn.self / root.total) / root.allSamples) || 0;
    const share = name => ({value: fn => fn[name], text: fn => percent(fn[name], root.total), bar: true});
    const columns = {
        Self: share('self'),
        '± (95%)': {value: error, text: fn => error(fn).toFixed(2)},
        Total: share('total'),
        ...baseline && {Change: {value: fn => fn.self - fn.oldSelf, text: fn => growth(fn.self, fn.oldSelf)}},
        Samples: {value: fn => fn.samples, text: fn => grouped(fn.samples)},
        Function: {value: fn => fn.name, isText: true},
        Image: {value: fn => fn.image, isText: true},
    };
    const {value} = columns[view.sortBy], order = view.descending ? -1 : 1;
    const rows = functions.filter(fn => (fn.total || fn.oldTotal) && fn.matches).sort((a, b) => order * ((value(a) > value(b)) - (value(a) < value(b))));

    const heading = Object.entries(columns).map(([name, {isText}]) => element('th', {
        className: isText ? '' : 'number',
        ariaSort: name === view.sortBy ? view.descending ? 'descending' : 'ascending' : null,
        onclick() {
            Object.assign(view, {descending: name === view.sortBy ? !view.descending : !isText, sortBy: name});
            showFunctions();
        },
    }, name + (name === view.sortBy ? view.descending ? ' ▾' : ' ▴' : '')));
    const cell = (fn, {value, text = value, isText, bar}) =>
        element('td', {className: isText ? '' : bar ? 'number bar' : 'number', style: bar ? `--fill: ${text(fn)}` : ''}, text(fn));
    $('functions').replaceChildren(element('tr', {}, ...heading),
                                   ...rows.slice(0, MAX_ROWS).map(fn => element('tr', {}, ...Object.values(columns).map(column => cell(fn, column)))));
    $('table-note').textContent = rows.length > MAX_ROWS ? `the first ${MAX_ROWS} of ${grouped(rows.length)}; search to find others` : '';
}

function showFlame() {
    let matched = 0;
    for (const fn of functions)
        fn.matches = fn.name.toLowerCase().includes(view.search);
    for (const node of view.search ? nodes.slice(1) : []) {
        node.underMatch = node.fn.matches || node.parent.underMatch;
        matched += node.underMatch ? node.self : 0;
    }
    drawFlame($('flame'), view);
    $('unzoom').hidden = view.zoom === root;
    $('flame-note').textContent = view.search ? `${percent(matched, root.total)} is in or under a match`
        : view.zoom !== root ? `zoomed to ${view.zoom.fn.name}` : baseline ? 'red grew and blue shrank; click to zoom' : 'click to zoom';
}

function showTimeline() {
    const [first, last] = view.range, isWhole = first === 0 && last === view.event.bins.length - 1;
    const names = drawTimeline($('timeline'), view);
    $('legend').replaceChildren(...names.flatMap((name, i) => [element('span', {}, element('i', {style: `background: ${PALETTE[i] ?? OTHER_COLOUR}`}), name), ' ']));
    $('whole').hidden = isWhole;
    $('range').textContent = isWhole ? 'drag to select a part' : `${duration(first * capture.binNs)} to ${duration((last + 1) * capture.binNs)}`;
}

function showAll() {
    computeCosts(view.event, view.range);
    view.zoom = view.zoom.total ? view.zoom : root;
    showSummary();
    if (!baseline)
        showTimeline();
    showFlame();
    showFunctions();
}

function showWhole(event) {
    Object.assign(view, {event, range: [0, event.bins.length - 1]});
    showAll();
}

function showRegions() {
    $('regions-section').hidden = !capture.regions.length;
    for (const [name, index, count, minimum, median, p99, maximum, buckets] of capture.regions) {
        const event = capture.events[index] ?? {name: '?'}, tallest = Math.max(...buckets.map(bucket => bucket[2]));
        const bars = buckets.map(([low, high, entries]) =>
            element('div', {style: `height: ${100 * entries / tallest}%`, title: `${amount(event, low)} to ${amount(event, high)}: ${grouped(entries)}`}));
        const figures = Object.entries({min: minimum, median, p99, max: maximum}).map(([label, value]) => `${label} ${amount(event, value)}`);
        $('regions').append(element('div', {}, element('p', {}, element('b', {}, name), `, ${eventName(event)}, ${grouped(count)} visits`),
                                    element('div', {className: 'histogram'}, ...bars), element('small', {}, figures.join(' · '))));
    }
}

function showCounters() {
    for (const event of capture.events) {
        const count = !event.supported ? 'not supported' : event.running ? amount(event, event.estimate) : 'not counted';
        const note = event.running && event.running < event.enabled ? `scaled up from ${percent(event.running, event.enabled)} of the time` : '';
        $('counters').append(element('tr', {}, element('td', {className: 'number bar'}, count), element('td', {}, eventName(event)), element('td', {}, note)));
    }
}

function addListeners() {
    const timeline = $('timeline');
    const binAt = ({offsetX}) => Math.max(0, Math.min(Math.floor(offsetX / timeline.clientWidth * view.event.bins.length), view.event.bins.length - 1));
    let anchor = null;
    timeline.onpointerdown = pointer => {
        anchor = binAt(pointer);
        timeline.setPointerCapture(pointer.pointerId);
    };
    timeline.onpointermove = pointer => {
        if (anchor === null)
            return;
        view.range = [Math.min(anchor, binAt(pointer)), Math.max(anchor, binAt(pointer))];
        showTimeline();
    };
    timeline.onpointerup = () => {
        anchor = null;
        showAll();
    };
    for (const canvas of [timeline, $('flame')]) {
        canvas.onmouseleave = () => $('tip').hidden = true;
        canvas.onmousemove = pointer => {
            const box = boxAt(canvas, pointer);
            Object.assign($('tip'), {hidden: !box, textContent: box?.tip()});
            Object.assign($('tip').style, {left: `${Math.min(pointer.clientX + 12, innerWidth - 340)}px`, top: `${pointer.clientY + 16}px`});
        };
    }
    const zoomTo = node => {
        view.zoom = node;
        showFlame();
    };
    $('flame').onclick = pointer => zoomTo(boxAt($('flame'), pointer)?.node ?? view.zoom);
    $('unzoom').onclick = () => zoomTo(root);
    $('search').oninput = () => {
        view.search = $('search').value.toLowerCase();
        showFlame();
        showFunctions();
    };
    $('whole').onclick = () => showWhole(view.event);
    $('event').onchange = () => showWhole(sampled[$('event').selectedIndex]);
    onresize = showAll;
}

document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
$('theme').onclick = () => {
    document.documentElement.classList.toggle('dark');
    if (sampled.length)
        showAll();
};
showFacts();
showRegions();
showCounters();
$('event').append(...sampled.map(event => element('option', {}, eventName(event))));
$('event').hidden = sampled.length < 2;
$('timeline-section').hidden = Boolean(baseline) || !sampled.length;
$('flame-section').hidden = $('functions-section').hidden = !sampled.length;
if (sampled.length) {
    buildTree();
    addListeners();
    showWhole(sampled[0]);
}
