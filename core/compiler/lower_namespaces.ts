// Sucrase erases every TypeScript namespace, which is correct only for one that holds nothing but types. This pass
// first rewrites the others as immediately invoked functions. Its output is TypeScript with the same line numbers.
import { IdentifierRole, ParseError, type Token, tokenizeTypeScript, TokenType } from "./parser.ts";

/** The indices of a namespace's `namespace` or `module` keyword and of its braces, in the list of tokens. */
interface NamespaceRange {
  keywordIndex: number;
  openIndex: number;
  closeIndex: number;
}

export function lowerNamespaces(source: string): string {
  return /\b(namespace|module)\b/.test(source) ? lowerBlock(source, 1) : source;
}

/** Lowers the namespaces of a file or of a namespace's body, whose first line has the number `firstLine`. */
function lowerBlock(source: string, firstLine: number): string {
  const tokens = tokenizeTypeScript(source);
  const getText = ({ start, end }: Token): string => source.slice(start, end);
  const declaredNames = new Set(tokens.filter(isTopLevelValueDeclaration).map(getText));
  const loweredNames = new Set<string>();
  let output = "";
  let copiedOffset = 0;
  let [line, countedOffset] = [firstLine, 0];

  for (const { keywordIndex, openIndex, closeIndex } of findNamespaces(source, tokens)) {
    const isExported = tokens[keywordIndex - 1]?.type === TokenType._export;
    const { start } = tokens[isExported ? keywordIndex - 1 : keywordIndex];
    line += countNewlines(source.slice(countedOffset, start));
    countedOffset = start;

    // `namespace A.B {}` means `namespace A { export namespace B {} }`.
    const isDotted = openIndex > keywordIndex + 2;
    const bodyStart = isDotted ? tokens[keywordIndex + 3].start : tokens[openIndex].end;
    const headerLineCount = countNewlines(source.slice(start, bodyStart));
    const rawBody = isDotted
      ? `export namespace ${source.slice(bodyStart, tokens[closeIndex].end)}`
      : source.slice(bodyStart, tokens[closeIndex].start);
    const body = convertExports(lowerBlock(rawBody, line + headerLineCount), line + headerLineCount);
    if (body === undefined) continue;

    const name = getText(tokens[keywordIndex + 1]);
    if (tokens[keywordIndex + 1].type === TokenType.string) {
      throw new ParseError(`The module ${name} holds values, so its name must be an identifier`, line);
    }
    // Each block could use the other's exports unqualified, which only a type checker can resolve.
    if (loweredNames.has(name)) {
      throw new ParseError(`The namespace ${name} has two blocks that hold values: merge them into one`, line);
    }
    loweredNames.add(name);
    // A namespace with the name of a class, a function or an enum adds properties to it.
    const declaration = declaredNames.has(name) ? "" : `${isExported ? "export " : ""}var ${name} = {}`;
    output += `${source.slice(copiedOffset, start)};${declaration};((__namespace) => {${"\n".repeat(headerLineCount)}` +
      `${body}})(${name} || (${name} = {}));`;
    copiedOffset = tokens[closeIndex].end;
  }
  return output + source.slice(copiedOffset);
}

/** Yields the outermost namespaces that are not ambient. The parser marks all of their tokens as types. */
function* findNamespaces(source: string, tokens: Token[]): Generator<NamespaceRange> {
  const getText = (index: number): string => source.slice(tokens[index]?.start ?? 0, tokens[index]?.end ?? 0);
  for (let openIndex = 0; openIndex < tokens.length; openIndex++) {
    if (!tokens[openIndex].isType || tokens[openIndex].type !== TokenType.braceL) continue;
    let closeIndex = openIndex;
    for (let depth = 1; depth > 0;) {
      const { type } = tokens[++closeIndex];
      if (type === TokenType.braceL || type === TokenType.dollarBraceL) depth++;
      else if (type === TokenType.braceR) depth--;
    }
    let keywordIndex = openIndex - 2;
    while (getText(keywordIndex) === ".") keywordIndex -= 2;
    const hasHeader = /^(namespace|module)$/.test(getText(keywordIndex)) && tokens[keywordIndex].isType &&
      [TokenType.name, TokenType.string].includes(tokens[keywordIndex + 1].type);
    // The type predicate `module is { … }` has the shape of a header.
    const isAmbientOrPredicate = tokens[keywordIndex - 1]?.isType &&
      /^(declare|:|=>|asserts)$/.test(getText(keywordIndex - 1));
    if (hasHeader && !isAmbientOrPredicate) yield { keywordIndex, openIndex, closeIndex };
    openIndex = closeIndex;
  }
}

/**
 * Replaces the `export` keywords of a namespace's body by accessors on `__namespace`, which keep the bindings live.
 * Returns undefined if the body holds only types.
 */
function convertExports(body: string, firstLine: number): string | undefined {
  const tokens = tokenizeTypeScript(body).filter(({ isType, type }) => !isType && type !== TokenType.eof);
  if (tokens.every(({ type }) => type === TokenType.semi)) return undefined;
  const names: string[] = [];
  let output = "";
  let copiedOffset = 0;
  for (const [index, { type, start, end }] of tokens.entries()) {
    if (type !== TokenType._export) continue;
    const nameTokens = findExportedNames(tokens, index);
    if (nameTokens.length === 0) {
      const line = firstLine + countNewlines(body.slice(0, start));
      throw new ParseError("In a namespace, `export` must precede a declaration", line);
    }
    names.push(...nameTokens.map((token) => body.slice(token.start, token.end)));
    output += body.slice(copiedOffset, start);
    copiedOffset = end;
  }
  const accessors = names.map((name) =>
    `get ${name}() { return ${name}; }, set ${name}(__value) { ${name} = __value; }`
  );
  const descriptors = `globalThis.Object.getOwnPropertyDescriptors({ ${accessors.join(", ")} })`;
  return `globalThis.Object.defineProperties(__namespace, ${descriptors});${output}${body.slice(copiedOffset)}`;
}

/** Returns the identifiers that the statement at `tokens[exportIndex]` declares. `tokens` holds no types. */
function findExportedNames(tokens: Token[], exportIndex: number): Token[] {
  const variableKeywords = [TokenType._var, TokenType._let, TokenType._const];
  const namedKeywords = [TokenType._function, TokenType.star, TokenType._class, TokenType._enum, TokenType._import];
  const modifiers = [TokenType._abstract, TokenType._const];
  // The parser reports `async` as a name.
  let index = exportIndex + (tokens[exportIndex + 1].type === TokenType.name ? 2 : 1);
  while ([...modifiers, ...namedKeywords].includes(tokens[index]?.type)) index++;
  if (namedKeywords.includes(tokens[index - 1].type)) {
    return tokens[index].type === TokenType.name ? [tokens[index]] : [];
  }
  if (!variableKeywords.includes(tokens[exportIndex + 1].type)) return [];

  // Until the next variable statement, every top-level binding that is not a function, class or enum is a declarator.
  const names: Token[] = [];
  for (index = exportIndex + 2; index < tokens.length; index++) {
    const { type, scopeDepth } = tokens[index];
    if (scopeDepth === 0 && variableKeywords.includes(type)) break;
    if (isTopLevelValueDeclaration(tokens[index]) && !namedKeywords.includes(tokens[index - 1].type)) {
      names.push(tokens[index]);
    }
  }
  return names;
}

function isTopLevelValueDeclaration({ isType, identifierRole }: Token): boolean {
  return !isType && (identifierRole === IdentifierRole.TopLevelDeclaration ||
    identifierRole === IdentifierRole.ObjectShorthandTopLevelDeclaration);
}

function countNewlines(text: string): number {
  return text.split("\n").length - 1;
}
