// The timeline: the predicted run, and under it the measured one, on one axis.
'use strict';

const SETTLING_MS = 200;

function describeView(time, ranks, overlay) {
  const first = Math.floor(ranks.low), last = Math.ceil(ranks.high) - 1, fine = time.size / 100;
  const parts = [`Showing ${showInstant(time.low, fine)} to ${showInstant(time.high, fine)}, ` +
                 `${first === last ? `rank ${first}` : `ranks ${first} to ${last}`}.`];
  if (overlay.inView) {
    const count = counted(overlay.inView.length, messages.sampled ? 'sampled message' : 'message');
    parts.push(`The view holds ${count}${overlay.drawn ? '' : ': zoom in to see them'}.`);
  }
  if (overlay.dotted)
    parts.push(`Dots mark the rank that the critical path is on${hops.sampled ? '' : ': zoom in to follow it'}.`);
  if (report.windowed) parts.push('The timeline is kept to the window that was asked for.');
  return parts.join(' ');
}

function describeAggregation(time) {
  const parts = SIDES.filter(side => side.cells).map(({name, seen, track}) =>
    `The ${name} timeline has ${counted(seen, 'span')}, shown as shares of cells of ${showTime(track.cellSeconds)} ` +
    `by ${counted(track.group, 'rank')}. `);
  const sample = (what, {arrows, seen}) => `${showCount(arrows.length)} of ${showCount(seen)} ${what} are kept. `;
  if (messages.sampled) parts.push(sample('messages', messages));
  if (hops.sampled) parts.push(sample('hops of the critical path', hops));
  if (!parts.length) return [];
  const [from, to] = [time.low, time.high].map(instant => showInstant(instant, time.size / 100).replace(' ', ''));
  const advice = time.isWhole ? ['Zoom in to learn the option that gives a stretch in more detail.']
    : ['For more detail of this stretch, make the report again with ',
       element('code', {}, `--window ${from}:${to}`.replaceAll('µ', 'u')), '.'];
  return [element('b', {}, 'Aggregated. '), ...parts, 'Totals are exact. ', ...advice];
}

function describePoint(panes, overlay, x, y) {
  const pane = panes.find(candidate => candidate.holds(x, y));
  if (!pane) return null;
  const {track} = pane, row = pane.rowAt(y), isPredicted = track.side === predicted;
  const message = isPredicted && overlay.drawn && describeMessageNear(pane, overlay.inView, x, y);
  if (message) return message;
  const lines = track.describe(row, pane.timeAt(x), pane.step);
  if (!lines) return null;
  const critical = isPredicted && !hops.sampled && track.group === 1 && pathRankAt(pane.timeAt(x)) === row;
  return [...lines, showPlacedRanksOf(track, row), track.side.name + (critical ? ', on the critical path' : '')];
}

function drawOverlay(pen, panes) {
  const overlay = {};
  for (const pane of panes) pane.clipped(pen, () => nameSpans(pen, pane));
  if (panes[0].track.side !== predicted) return overlay;
  panes[0].clipped(pen, () => {
    if (byId('show-messages').checked) Object.assign(overlay, drawMessages(pen, panes[0]));
    if (byId('show-path').checked) overlay.dotted = !drawPath(pen, panes[0]);
  });
  return overlay;
}

function showTimeline() {
  const canvas = byId('timeline'), buttons = document.querySelectorAll('[data-move]');
  const sides = () => SIDES.filter(side => side.name.startsWith(byId('sides').value)), {start} = predicted.window;
  const end = () => start + (greatest(sides().map(side => side.window.end - start)) || 1e-9);
  const time = new Extent(start, end(), Math.max((end() - start) * 1e-8, start * 1e-11));
  const ranks = new Extent(0, RANKS, Math.min(RANKS, 2)), moves = movesOf(time, ranks);
  let panes = [], overlay = {}, settling = null;

  const invalidate = keepDrawn(canvas, () => lanesHeight(sides().length, 48, 520), (pen, width, height) => {
    const view = {start: time.low, end: time.high, top: ranks.low, bottom: ranks.high, hasty: settling !== null};
    panes = drawLanes(pen, width, height, sides().map(side => side.track), view);
    overlay = drawOverlay(pen, panes);
    Object.assign(canvas.dataset, view);
    setNote('timeline-view', describeView(time, ranks, overlay));
    setNote('timeline-aggregation', ...describeAggregation(time));
    for (const button of buttons) button.ariaDisabled = !moves[button.dataset.move].can();
  });

  // While the view moves it is drawn in haste, and once it rests in full.
  const changed = () => {
    clearTimeout(settling);
    settling = setTimeout(() => {
      settling = null;
      invalidate();
    }, SETTLING_MS);
    invalidate();
  };
  const paneAt = y => panes.findLast(pane => y >= pane.top - HEADING_HEIGHT) ?? panes[0];
  steerByKeys(canvas, buttons, moves, changed);
  steerByWheel(canvas, time, ranks, paneAt, changed);
  steerByPointers(canvas, time, ranks, paneAt, changed);
  byId('sides').hidden = !measured;
  byId('timeline-controls').addEventListener('change', () => {
    time.endAt(end());
    changed();
  });
  explainOnHover(canvas, (x, y) => describePoint(panes, overlay, x, y));
}
