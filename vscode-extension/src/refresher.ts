/** Runs a job once its triggers pause, and never twice at a time, so that slow answers cannot pile up or cross. */
export class Refresher {
  private timer?: NodeJS.Timeout;
  private running = false;
  private wanted = false;

  /** The job must handle its own failures. */
  constructor(
    private readonly job: () => Promise<void>,
    private readonly pauseMs: number,
  ) {}

  soon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.now(), this.pauseMs);
  }

  async now(): Promise<void> {
    clearTimeout(this.timer);
    this.wanted = true;
    if (this.running) return;
    this.running = true;
    try {
      while (this.wanted) {
        this.wanted = false;
        await this.job();
      }
    } finally {
      this.running = false;
    }
  }

  dispose(): void {
    clearTimeout(this.timer);
    this.wanted = false;
  }
}
