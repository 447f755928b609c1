/**
 * Shortens each name that is longer than `maxLength` by omitting its middle. Names that would become equal keep the
 * text around their first difference instead, or stay whole, so distinct names remain distinct.
 */
export function abbreviateNames(names: string[], maxLength: number): string[] {
  const headLength = Math.floor(maxLength / 3);
  const tailLength = maxLength - headLength - 1;
  const abbreviateName = (name: string, tailStart: number): string => {
    if (name.length <= maxLength) return name;
    const start = Math.max(headLength, Math.min(tailStart, name.length - tailLength));
    const end = start + tailLength;
    const text = `${name.slice(0, headLength)}${start > headLength ? "…" : ""}${name.slice(start, end)}`;
    return (end < name.length ? `${text}…` : text).toWellFormed();
  };
  const namesByAbbreviation = Map.groupBy(names, (name) => abbreviateName(name, Infinity));
  const tailStarts = new Map<string, number>();
  for (const group of namesByAbbreviation.values()) {
    const differenceIndex = group[0].split("").findIndex((unit, i) => group.some((name) => name[i] !== unit));
    for (const name of group) tailStarts.set(name, differenceIndex < 0 ? Infinity : differenceIndex - 4);
  }
  const candidates = names.map((name) => abbreviateName(name, tailStarts.get(name)!));
  const duplicates = Map.groupBy(candidates, (candidate) => candidate);
  return candidates.map((candidate, i) => duplicates.get(candidate)!.length > 1 ? names[i] : candidate);
}
