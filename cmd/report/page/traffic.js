// The traffic matrix, and the load on links.
'use strict';

const MATRIX_MARGIN = 48, SCALE_HEIGHT = 40, MOST_MATRIX_PIXELS = 400;
const matrix = {...report.traffic.matrix, rows: Math.ceil(RANKS / report.traffic.matrix.group)};

// Maps values to 0..1: by logarithm where they differ a hundredfold, and otherwise in proportion.
function scaleOf(values) {
  const most = greatest(values), least = values.reduce((low, value) => value > 0 && value < low ? value : low, most);
  const logarithmic = most > 100 * least;
  return {least: logarithmic ? least : 0, most, logarithmic,
          of: value => logarithmic ? Math.log(value / least) / Math.log(most / least) : value / most};
}

function shader() {
  const least = channels('least'), most = channels('most');
  return along => `rgb(${least.map((low, i) => Math.round(low + along * (most[i] - low)))})`;
}

function drawMatrixCells(pen, side, values, scale) {
  const shade = shader(), gap = side / matrix.rows >= 10 ? 1 : 0;
  const edge = row => MATRIX_MARGIN + Math.round(side * Math.min(row * matrix.group / RANKS, 1));
  const size = row => Math.max(edge(row + 1) - edge(row) - gap, 1);
  fill(pen, 'page', MATRIX_MARGIN, MATRIX_MARGIN, side, side);
  values.forEach((value, i) => {
    const from = Math.floor(i / matrix.rows), to = i % matrix.rows;
    if (!value) return;
    pen.fillStyle = shade(scale.of(value));
    pen.fillRect(edge(to), edge(from), size(to), size(from));
  });
}

function drawMatrixAxes(pen, side) {
  for (const rank of roundSteps(0, RANKS - 1, side / (16 + 8 * String(RANKS).length), 1).values) {
    const at = MATRIX_MARGIN + side * (rank + 0.5) / RANKS;
    write(pen, String(rank), at, MATRIX_MARGIN - 10, 'center');
    write(pen, String(rank), MATRIX_MARGIN - 6, at, 'right');
  }
  write(pen, 'from rank ↓   to rank →', MATRIX_MARGIN, 14);
}

function drawMatrixScale(pen, side, scale, show) {
  const shade = shader(), y = MATRIX_MARGIN + side + 12;
  const gradient = pen.createLinearGradient(MATRIX_MARGIN, 0, MATRIX_MARGIN + side, 0);
  for (const along of [0, 1]) gradient.addColorStop(along, shade(along));
  pen.fillStyle = gradient;
  pen.fillRect(MATRIX_MARGIN, y, side, 8);
  write(pen, show(scale.least), MATRIX_MARGIN, y + 19);
  if (scale.logarithmic) write(pen, 'logarithmic', MATRIX_MARGIN + side / 2, y + 19, 'center');
  write(pen, show(scale.most), MATRIX_MARGIN + side, y + 19, 'right');
}

function describePair(side, x, y) {
  const [to, from] = [x, y].map(at => Math.floor((at - MATRIX_MARGIN) / side * RANKS / matrix.group));
  if ([x, y].some(at => at < MATRIX_MARGIN || at >= MATRIX_MARGIN + side)) return null;
  const count = matrix.messages[from * matrix.rows + to], bytes = matrix.bytes[from * matrix.rows + to];
  return [`From ${showRanks(from, matrix.group)} to ${showRanks(to, matrix.group)}`,
          count ? `${showBytes(bytes)} in ${counted(count, 'message')}` : 'nothing'];
}

function showMatrix() {
  const canvas = byId('matrix'), count = sum(matrix.messages);
  const sideFor = width => Math.min(width - MATRIX_MARGIN - 14, MOST_MATRIX_PIXELS, Math.max(RANKS * 48, 200));
  const changed = keepDrawn(canvas, width => MATRIX_MARGIN + sideFor(width) + SCALE_HEIGHT, (pen, width) => {
    const kind = document.querySelector('[name=matrix]:checked').value, scale = scaleOf(matrix[kind]);
    drawMatrixCells(pen, sideFor(width), matrix[kind], scale);
    drawMatrixAxes(pen, sideFor(width));
    drawMatrixScale(pen, sideFor(width), scale, kind === 'bytes' ? showBytes : showCount);
  });
  byId('matrix-controls').addEventListener('change', changed);
  explainOnHover(canvas, (x, y) => describePair(sideFor(canvas.clientWidth), x, y));
  setNote('matrix-note', count ? `${showBytes(sum(matrix.bytes))} in ${counted(count, 'message')}, counting those ` +
                                 'that collectives are made of.' : 'No rank sends anything.');
  if (matrix.group > 1)
    setNote('matrix-aggregation', element('b', {}, 'Aggregated. '), `A row or column sums ${matrix.group} ranks.`);
}

function loadChart(percents) {
  const [chart, area] = ['svg', 'path'].map(name => document.createElementNS('http://www.w3.org/2000/svg', name));
  const attributes = {class: 'load', viewBox: `0 0 ${percents.length} 100`, preserveAspectRatio: 'none'};
  for (const [name, value] of Object.entries(attributes)) chart.setAttribute(name, value);
  area.setAttribute('d', `M0 100${percents.map(percent => `V${100 - percent}h1`).join('')}V100z`);
  chart.append(area);
  return chart;
}

function showLinks() {
  const {links, used_links: used} = report.traffic;
  if (!used) return setNote('links-note', 'No link carries anything: no message leaves its host.');
  links.sort((a, b) => b.utilization - a.utilization);
  fillTable(byId('links'), ['Link', 'Bandwidth', 'Carries', 'Load', 'Over the run, 0 to 100%'], links.map(link => [
    element('span', {title: link.name}, link.name), `${showBytes(link.bandwidth)}/s`, showBytes(link.bytes),
    showShare(link.utilization), loadChart(link.load)]));
  const choice = links.length < used ? `These are the busiest ${links.length} of ${showCount(used)} in use. ` : '';
  setNote('links-note', choice, 'Load is the share of the bandwidth that the link uses.');
}
