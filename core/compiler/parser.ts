// Access to sucrase's parser below its public interface. deno.json pins the version whose internals this file uses.
// @ts-types="sucrase/dist/types/parser/index.d.ts"
import { parse } from "sucrase/dist/parser/index.js";
// @ts-types="sucrase/dist/types/parser/tokenizer/index.d.ts"
import { IdentifierRole, type Token } from "sucrase/dist/parser/tokenizer/index.js";
// @ts-types="sucrase/dist/types/parser/tokenizer/state.d.ts"
import stateModule from "sucrase/dist/parser/tokenizer/state.js";
// @ts-types="sucrase/dist/types/parser/tokenizer/types.d.ts"
import { TokenType } from "sucrase/dist/parser/tokenizer/types.js";

export { IdentifierRole, type Token, TokenType };

/** A syntax error in the format of sucrase's own. */
export class ParseError extends Error {
  readonly loc: { line: number };

  constructor(message: string, line: number) {
    super(message);
    this.loc = { line };
  }
}

/** The number of tokens that the parser may still discard by backtracking. */
let remainingTokenCount = Infinity;

// Backtracking takes exponential time on some nested expressions. Counting it gives the same verdict on every machine.
const statePrototype = stateModule.default.prototype;
const { restoreFromSnapshot } = statePrototype;
statePrototype.restoreFromSnapshot = function (snapshot) {
  remainingTokenCount -= 1 + this.tokens.length - snapshot.tokensLength;
  if (remainingTokenCount < 0) {
    throw new Error("The parser backtracks too much: move deeply nested expressions into variables");
  }
  restoreFromSnapshot.call(this, snapshot);
};

/** Starts the backtracking budget that the files of one program share. */
export function resetBacktrackingBudget(): void {
  remainingTokenCount = 1e6;
}

/** Adds enough to the budget for ordinary code of the length of `source`, even if an earlier file exhausted it. */
export function extendBacktrackingBudget(source: string): void {
  remainingTokenCount = Math.max(remainingTokenCount, 0) + 4 * source.length;
}

/** Returns the tokens of a TypeScript module. The last one marks the end of the input. */
export function tokenizeTypeScript(source: string): Token[] {
  return parse(source, false, true, false).tokens;
}
