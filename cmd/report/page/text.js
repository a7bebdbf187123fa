// Numbers as words, and words into the page. All text goes in as text nodes, never as markup, so names stay names.
'use strict';

const byId = id => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const sum = values => values.reduce((total, value) => total + value, 0);
const greatest = values => values.reduce((most, value) => Math.max(most, value), 0);

// Children are nodes or strings.
function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

function fillTable(table, headings, rows) {
  const row = (name, cells) => element('tr', {}, ...cells.map(cell => element(name, {}, ...[cell].flat())));
  table.replaceChildren(element('thead', {}, row('th', headings)),
                        element('tbody', {}, ...rows.map(cells => row('td', cells))));
}

// An empty note is hidden.
function setNote(id, ...parts) {
  byId(id).replaceChildren(...parts);
  byId(id).hidden = parts.length === 0;
}

const swatch = colour => element('i', {className: 'swatch', style: `background: var(--${colour})`});

// Parts are [colour, value].
function bar(whole, ...parts) {
  const piece = ([colour, value]) =>
    element('i', {style: `width: ${100 * value / (whole || 1)}%; background: var(--${colour})`});
  return element('div', {className: 'bar'}, ...parts.map(piece));
}

const TIME_UNITS = [[1, 's'], [1e-3, 'ms'], [1e-6, 'µs'], [1e-9, 'ns']];
const timeUnit = seconds => TIME_UNITS.find(([size]) => seconds >= 0.99995 * size) ?? TIME_UNITS.at(-1);

function showTime(seconds) {
  const [size, unit] = timeUnit(seconds);
  return seconds > 0 ? `${Number((seconds / size).toPrecision(4))} ${unit}` : '0';
}

// With as many decimals as tell two instants `step` apart.
function showInstant(seconds, step, scale = seconds) {
  const [size, unit] = timeUnit(scale);
  const decimals = clamp(Math.ceil(-Math.log10(step / size) - 1e-9), 0, 12);
  return seconds > 0 ? `${(seconds / size).toFixed(decimals)} ${unit}` : '0';
}

function showBytes(bytes) {
  const power = clamp(Math.floor(Math.log10(bytes / 0.9995) / 3), 0, 6);
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${['', 'k', 'M', 'G', 'T', 'P', 'E'][power]}B`;
}

const showCount = count => count.toLocaleString('en-US');
const counted = (count, noun) => `${showCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const showShare = share => `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
const capitalized = text => text[0].toUpperCase() + text.slice(1);

function showChange(value, base) {
  if (!(base > 0)) return '';
  const percent = 100 * (value / base - 1);
  if (percent >= 100) return `${showCount(Number((value / base).toPrecision(3)))}×`;
  return Math.abs(percent) < 0.05 ? '0%' : `${percent < 0 ? '−' : '+'}${Math.abs(percent).toFixed(1)}%`;
}
