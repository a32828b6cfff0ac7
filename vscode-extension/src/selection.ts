/** Which kernel a view shows. It goes by the name, and by the place only while there is no name or that is edited. */

export interface Edit {
  rangeOffset: number;
  rangeLength: number;
  text: string;
}

export class Selection {
  /** The offsets of the kernel's name; at first, of the cursor. They move with the text around them. */
  start: number;
  private end: number;

  constructor(
    offset: number,
    public name?: string,
  ) {
    this.start = this.end = offset;
  }

  settle(name: string, start: number, end: number): void {
    Object.assign(this, { name, start, end });
  }

  follow({ rangeOffset, rangeLength, text }: Edit): void {
    const [editEnd, growth] = [rangeOffset + rangeLength, text.length - rangeLength];
    if (this.start <= rangeOffset && editEnd <= this.end && this.start < this.end && !text.includes("\n")) {
      this.name = undefined;
      this.end += growth;
    } else if (editEnd <= this.start) {
      this.start += growth;
      this.end += growth;
    } else if (rangeOffset < this.end) {
      this.start = this.end = Math.min(this.start, rangeOffset + text.length);
    }
  }
}
