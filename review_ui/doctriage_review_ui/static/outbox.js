// Answers wait here, in localStorage, until the server has them. A reload or a lost connection loses none.

const RETRY_AFTER = 3000;

/** True of a failure that may pass by itself, or with a new sign-in. */
export const isPassing = (error) => [0, 400, 401, 429].includes(error.status) || error.status >= 500;

export class Outbox {
  #sending = null;

  constructor(key, { send, onStalled, onRefused }) {
    Object.assign(this, { key, send, onStalled, onRefused });
    setInterval(() => this.flush(), RETRY_AFTER);
  }

  get entries() {
    return JSON.parse(localStorage.getItem(this.key) ?? "[]");
  }

  add(entry) {
    localStorage.setItem(this.key, JSON.stringify([...this.entries, entry]));
    this.flush();
  }

  /** Resolves once everything is sent, or sending has stalled. */
  flush() {
    return (this.#sending ??= this.#sendAll().finally(() => (this.#sending = null)));
  }

  async #sendAll() {
    for (let entry; (entry = this.entries[0]); ) {
      try {
        await this.send(entry);
      } catch (error) {
        if (isPassing(error)) return this.onStalled(error, this.entries.length);
        this.onRefused(error, entry);
      }
      localStorage.setItem(this.key, JSON.stringify(this.entries.filter(({ id }) => id !== entry.id)));
      this.onStalled(null);
    }
  }
}
