'use strict';

/**
 * A mistyped option would otherwise leave a limit off without a word.
 * @param {unknown} options
 * @param {readonly string[]} names
 * @param {string} owner
 */
function expectOptions(options, names, owner) {
  if (typeof options !== 'object' || options === null) {
    throw new TypeError(`the options of ${owner} must be an object, with: ${names.join(', ')}`);
  }
  for (const name of Object.keys(options)) {
    if (!names.includes(name)) {
      throw new TypeError(`${owner} has no option "${name}"; use one of: ${names.join(', ')}`);
    }
  }
}

module.exports = { expectOptions };
