import {byId, clamp, make} from './dom.js';

const MARGIN = 14;

/**
 * @param {string} name
 * @param {string} note
 */
export function heading(name, note) {
  return make('div', 'heading', make('div', 'name', name), make('div', 'muted', note));
}

/**
 * @param {HTMLElement} element
 * @param {(event: PointerEvent) => Node[]} describe What is under the pointer, if anything.
 */
export function attachTooltip(element, describe) {
  const tooltip = byId('tooltip');
  element.addEventListener('pointermove', (event) => {
    const content = event.buttons === 0 ? describe(event) : [];
    tooltip.hidden = content.length === 0;
    tooltip.replaceChildren(...content);
    const {offsetWidth, offsetHeight} = tooltip;
    const below = event.clientY + MARGIN + offsetHeight < innerHeight;
    const x = clamp(event.clientX + MARGIN, 0, innerWidth - offsetWidth - MARGIN);
    const y = below ? event.clientY + MARGIN : event.clientY - MARGIN - offsetHeight;
    tooltip.style.translate = `${x}px ${y}px`;
  });
  for (const type of ['pointerleave', 'pointerdown', 'keydown']) {
    element.addEventListener(type, () => tooltip.hidden = true);
  }
}
