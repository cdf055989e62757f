'use strict';

/*
 * Reads the answers to a batch, as JSON.parse would but for one thing: in the usual answer, which is a
 * plain yes, `rules` and `headers` stay JSON. They are most of the text, and few callers read both.
 */

/* Quotes inside a string are escaped, so this can only be the start of an answer. */
const YES = '{"allowed":true,';
const PLAIN_YES = new RegExp([
  '\\{"allowed":true', '"remaining":(\\d+)', '"retry_after":0', '"reset_after":([\\d.]+)', '"delay":0',
  '"degraded":false', '"denied_by":\\[\\]', '"shadow_denied_by":\\[\\]',
  '"rules":(\\[[^\\]]*\\])', '"headers":(\\{[^}]*\\})\\}[,\\]]',
].join(), 'y');

/** @param {RegExpExecArray} parts */
function plainYes(parts) {
  return {
    allowed: true,
    remaining: Number(parts[1]),
    retry_after: 0,
    reset_after: Number(parts[2]),
    delay: 0,
    degraded: false,
    denied_by: [],
    shadow_denied_by: [],
    rules: parts[3],
    headers: parts[4],
  };
}

/**
 * @param {string} text
 * @returns {any}
 */
function parseAnswers(text) {
  if (text[0] !== '[') return JSON.parse(text);
  const answers = [];
  const end = text.trimEnd().length;
  for (let place = 1; place < end;) {
    PLAIN_YES.lastIndex = place;
    const parts = PLAIN_YES.exec(text);
    if (parts) {
      answers.push(plainYes(parts));
      place = PLAIN_YES.lastIndex;
    } else {
      const next = text.indexOf(`,${YES}`, place) + 1 || end;
      answers.push(...JSON.parse(`[${text.slice(place, next - 1)}]`));
      place = next;
    }
  }
  return answers;
}

module.exports = { parseAnswers };
