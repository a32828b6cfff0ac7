import assert from "node:assert/strict";
import { test } from "node:test";
import { Selection } from "../src/selection";

/** The name `@tile` stands from 10 to 15. */
function after(rangeOffset: number, rangeLength: number, text: string): [string | undefined, number] {
  const selection = new Selection(0);
  selection.settle("tile", 10, 15);
  selection.follow({ rangeOffset, rangeLength, text });
  return [selection.name, selection.start];
}

test("the name holds through edits around it, and through a rewrite", () => {
  assert.deepEqual(after(0, 2, "lines\n"), ["tile", 14]);
  assert.deepEqual(after(16, 4, ""), ["tile", 10]);
  assert.deepEqual(after(0, 99, "short"), ["tile", 5]);
});

test("an edit of the name itself leaves only the place", () => {
  assert.deepEqual(after(15, 0, "s"), [undefined, 10]);
  assert.deepEqual(after(11, 4, "block"), [undefined, 10]);
});
