// Everything that came from a caller goes into the page through textContent, never as markup.

const POLL_MILLIS = 1000;
const POINTS = 180;
const MAX_ROWS = 25;
const KINDS = ['admitted', 'queued', 'refused', 'failed'];

const $ = id => document.getElementById(id);
const color = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const number = value => value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });

const samples = []; // { seconds, rates: Map of route to rates by kind }
let previous = null;
let chartedRoute = null;
let limits = [];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const cell = (content, className = '') => element('td', { className }, content);
const button = (text, onclick, more = {}) => element('button', { type: 'button', onclick, ...more }, text);

// Rows that look the same stay in place, so that a refresh takes no click or focus away.
function fill(id, rows) {
  const body = $(id);
  rows.slice(0, MAX_ROWS).forEach((cells, index) => {
    const row = body.rows[index] ?? body.insertRow();
    cells.forEach((fresh, column) => {
      const old = row.cells[column];
      if (!old) row.append(fresh);
      else if (!old.isEqualNode(fresh)) old.replaceWith(fresh);
    });
  });
  while (body.rows.length > Math.min(rows.length, MAX_ROWS)) body.deleteRow(-1);
}

async function call(method, ...path) {
  const query = path.at(-1) instanceof URLSearchParams ? `?${path.pop()}` : '';
  // From the origin, because fetch refuses a page address that holds credentials.
  const base = location.origin + location.pathname;
  const response = await fetch(`${base}actuator/${path.map(encodeURIComponent).join('/')}${query}`, { method });
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail ?? body.title);
  return body;
}

async function act(question, action) {
  if (question && !confirm(question)) return;
  try {
    $('answer').textContent = await action();
  } catch (error) {
    $('answer').textContent = error.message;
  }
}

const axis = { stroke: () => color('quiet'), grid: { stroke: () => color('line'), width: 1 }, ticks: { show: false } };
const chart = new uPlot({
  width: $('chart').clientWidth,
  height: 190,
  legend: { show: false },
  cursor: { show: false },
  scales: { x: { range: (plot, first, last) => [Math.min(first, last - 30), last] }, y: { range: (plot, low, high) => [0, Math.max(1, high * 1.1)] } },
  axes: [{ ...axis, size: 28, space: 90, values: (plot, ticks) => ticks.map(tick => new Date(tick * 1000).toLocaleTimeString('en-GB')) }, axis],
  series: [{}, ...KINDS.map(kind => ({ stroke: () => color(kind), width: 2, points: { show: false } }))],
}, [[], ...KINDS.map(() => [])], $('chart'));
new ResizeObserver(() => chart.setSize({ width: $('chart').clientWidth, height: 190 })).observe($('chart'));

function sample(routes) {
  const now = { seconds: Date.now() / 1000, totals: new Map(routes.map(totals => [totals.route, totals])) };
  const rate = (totals, kind) => previous
    ? Math.max(0, totals[kind] - (previous.totals.get(totals.route)?.[kind] ?? 0)) / (now.seconds - previous.seconds)
    : 0;
  const rates = new Map(routes.map(totals => [totals.route, KINDS.map(kind => rate(totals, kind))]));
  if (previous) samples.push({ seconds: now.seconds, rates });
  if (samples.length > POINTS) samples.shift();
  previous = now;
  return rates;
}

function showChart() {
  const sum = (rates, kind) => [...rates].reduce((total, [route, own]) => total + (route === (chartedRoute ?? route) ? own[kind] : 0), 0);
  const series = KINDS.map((_, kind) => samples.map(each => sum(each.rates, kind)));
  chart.setData([samples.map(each => each.seconds), ...series]);
  series.forEach((values, kind) => { $('totals').children[kind].firstChild.textContent = number(values.at(-1) ?? 0); });
  $('charted').textContent = `this node, ${chartedRoute === null ? 'all routes' : `route ${chartedRoute}`}`;
}

function showRoutes(rates) {
  const busy = own => own.reduce((total, rate) => total + rate);
  const shown = [...rates].sort((a, b) => busy(b[1]) - busy(a[1])).slice(0, MAX_ROWS).sort((a, b) => a[0].localeCompare(b[0]));
  fill('routes', shown.map(([route, own]) => [
    cell(button(route, () => { chartedRoute = chartedRoute === route ? null : route; showChart(); }, { className: 'link', ariaPressed: route === chartedRoute })),
    ...own.map((rate, kind) => cell(number(rate), `n ${rate > 0 ? KINDS[kind] : 'quiet'}`)),
  ]));
}

function showBreakers(breakers) {
  const force = (name, mode, label) => button(label, () => act(`Set breaker "${name}" to ${mode} on this node?`,
    async () => `Breaker ${name} is now ${(await call('PUT', 'breakers', name, mode)).state}.`), { title: `${label} ${name}` });
  const troubledFirst = [...breakers].sort((a, b) => (a.state === 'closed') - (b.state === 'closed'));
  fill('breakers', troubledFirst.map(({ name, state, failureRate, calls }) => [
    cell(name),
    cell(element('span', { className: `badge ${state}` }, state.replace('forced-', 'forced '))),
    cell(failureRate == null ? 'too few calls' : `${number(failureRate)} % of ${calls}`, failureRate ? 'n' : 'n quiet'),
    element('td', { className: 'n' }, ...(state.startsWith('forced')
      ? [force(name, 'auto', 'Release')]
      : [force(name, 'open', 'Open'), force(name, 'closed', 'Close')])),
  ]));
}

const describe = usage => usage.remaining == null
  ? 'This key is unlimited.'
  : `${number(usage.remaining)} left of ${usage.allows}${usage.resetSeconds ? `; more in ${number(usage.resetSeconds)} s` : ''}.`;

function showCallers(callers) {
  fill('callers', callers.map(({ route, limit, key, id, refused }) => [
    cell(key),
    cell(`${route} / ${limit}`, 'quiet'),
    cell(number(refused), 'n refused'),
    cell(button('Reset', () => act(`Reset ${key} under ${limit}?`,
      async () => `Reset ${key}: ${describe(await call('DELETE', 'limits', route, limit, new URLSearchParams({ id })))}`), { title: `${route} ${limit} ${id}` }), 'n'),
  ]));
}

function showQueues({ depth, bytes, oldestSeconds, deadLetterCount, routes, deadLetters, notAcceptingBecause }) {
  const exhume = (id, label, ...request) => button(label, () => act(`${label} dead letter ${id}?`,
    async () => `Dead letter ${id} is now ${(await call(...request)).state}.`), { title: `${label} ${id}` });
  $('queue').hidden = false;
  $('queue-problem').hidden = !notAcceptingBecause;
  $('queue-problem').textContent = `Requests cannot be queued, and get 503 instead: ${notAcceptingBecause}`;
  $('queue-totals').textContent = `all nodes: ${number(depth)} waiting, the oldest for ${number(oldestSeconds)} s; `
    + `${number(deadLetterCount)} dead; ${number(bytes / 2 ** 20)} MB`;
  fill('queues', routes.map(queue => [cell(queue.route), cell(number(queue.depth), 'queued'), cell(queue.stalledBecause ?? '', 'refused')]));
  fill('letters', deadLetters.map(({ id, time, route, reason }) => [
    cell(new Date(time).toLocaleString('en-GB')),
    cell(route),
    cell(reason),
    element('td', { className: 'n' }, exhume(id, 'Retry', 'PUT', 'queues', 'dead-letters', id, 'retry'), exhume(id, 'Discard', 'DELETE', 'queues', 'dead-letters', id)),
  ]));
}

function showStore({ node, store }) {
  const redis = store.type === 'redis';
  $('store').textContent = !redis ? 'Limits in memory' : store.available ? `Redis, ${store.nodes} node${store.nodes === 1 ? '' : 's'}` : 'Redis unavailable';
  $('store').className = `badge ${store.available ? 'closed' : 'open'}`;
  $('scope').textContent = `Figures are for ${node} alone unless they say otherwise.`;
  $('shared').textContent = redis ? 'all nodes' : 'this node';
  alarm(store.available ? '' : `Limits follow on-store-failure until Redis returns. Cause: ${store.cause}`);
}

function alarm(text) {
  $('alarm').textContent = text;
  $('alarm').hidden = !text;
}

function showParts() {
  const parts = limits[$('limit').selectedIndex]?.key.split('+').filter(part => part !== 'route') ?? [];
  $('parts').replaceChildren(...parts.map(part => element('label', {}, part, element('input', { name: 'key', required: true, autocomplete: 'off' }))));
}

async function loadLimits() {
  const current = (await call('GET', 'limits')).filter(limit => limit.type !== 'bandwidth').map(({ route, name, key, allows }) => ({ route, name, key, allows }));
  if (JSON.stringify(current) === JSON.stringify(limits)) return;
  limits = current;
  $('limit').replaceChildren(...limits.map(limit => new Option(`${limit.route} / ${limit.name} (${limit.allows})`)));
  showParts();
}

function lookUp(method, question) {
  const limit = limits[$('limit').selectedIndex];
  if (limit && $('lookup').reportValidity()) {
    act(question, async () => describe(await call(method, 'limits', limit.route, limit.name, new URLSearchParams(new FormData($('lookup'))))));
  }
}

async function refresh(count) {
  try {
    const overview = await call('GET', 'overview');
    showStore(overview);
    showRoutes(sample(overview.routes));
    showChart();
    showBreakers(overview.breakers);
    showCallers(overview.callers);
    if (overview.hasQueue && overview.store.available) showQueues(await call('GET', 'queues'));
    if (count % 10 === 0) await loadLimits();
  } catch (error) {
    alarm(`This node does not answer, so the figures below are old. ${error.message}`);
  }
  setTimeout(refresh, POLL_MILLIS, count + 1);
}

$('limit').onchange = showParts;
$('lookup').onsubmit = event => { event.preventDefault(); lookUp('GET'); };
$('reset').onclick = () => lookUp('DELETE', 'Reset this key?');
refresh(0);
