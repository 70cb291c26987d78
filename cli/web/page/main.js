import {Address} from './address.js';
import {loadProfile} from './data.js';
import {byId, onKeys} from './dom.js';
import {Served} from './served.js';
import {Viewer} from './viewer.js';

/**
 * The theme is the system's until the user chooses the other.
 * @param {() => void} changed
 */
function bindTheme(changed) {
  const system = matchMedia('(prefers-color-scheme: dark)');
  const {dataset} = document.documentElement;
  const apply = (/** @type {boolean} */ dark) => {
    dataset.theme = dark ? 'dark' : 'light';
    changed();
  };
  system.addEventListener('change', () => apply(system.matches));
  byId('theme').addEventListener('click', () => apply(dataset.theme !== 'dark'));
  dataset.theme = system.matches ? 'dark' : 'light';
}

function bindHelp() {
  const help = /** @type {HTMLDialogElement} */ (byId('help'));
  byId('show-help').addEventListener('click', () => help.open || help.showModal());
  help.addEventListener('keydown', (event) => event.stopPropagation());
  onKeys(document.body, {'?': () => byId('show-help').click(), 'd': () => byId('theme').click()});
}

async function main() {
  const address = new Address();
  const viewer = new Viewer(address);
  const embedded = byId('profile').textContent;
  const served = embedded ? null : new Served(address, viewer);
  bindHelp();
  bindTheme(() => {
    viewer.timeline?.draw();
    served?.overview.draw();
  });
  if (!embedded) return;
  viewer.show(await loadProfile(embedded));
  document.body.ariaBusy = 'false';
}

main().catch((error) => {
  byId('viewer').textContent = `This page cannot be shown: ${error}`;
  throw error;
});
