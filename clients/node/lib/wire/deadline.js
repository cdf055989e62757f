'use strict';

const STEP_COUNT = 16;

/**
 * A timeout that leaves out the time for which the event loop was blocked. After a long computation
 * a plain timer fires before the answer is read, or even asked for, and a healthy server looks dead.
 * So time is counted in steps, and a step that comes late counts for two at most.
 */
class Deadline {
  hasPassed = false;
  /** @type {(() => void)[]} */
  #listeners = [];
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  #isBackground;

  /**
   * @param {number} timeoutMs
   * @param {boolean} isBackground Then it lets the process exit.
   */
  constructor(timeoutMs, isBackground = false) {
    this.#isBackground = isBackground;
    this.#step(timeoutMs, timeoutMs / STEP_COUNT);
  }

  /** @param {() => void} listener */
  whenPassed(listener) {
    this.#listeners.push(listener);
  }

  cancel() {
    clearTimeout(this.#timer);
    this.#listeners = [];
  }

  /**
   * @param {number} leftMs
   * @param {number} stepMs
   */
  #step(leftMs, stepMs) {
    const startMs = performance.now();
    this.#timer = setTimeout(() => {
      const restMs = leftMs - Math.min(performance.now() - startMs, 2 * stepMs);
      if (restMs >= 1) this.#step(restMs, stepMs);
      else setImmediate(() => this.#pass()); // The sockets are read once more before that.
    }, Math.min(leftMs, stepMs));
    if (this.#isBackground) this.#timer.unref();
  }

  #pass() {
    this.hasPassed = true;
    for (const listener of this.#listeners) listener();
  }
}

module.exports = { Deadline };
