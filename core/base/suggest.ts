import { closest, distance } from "fastest-levenshtein";

const MAX_LISTED_CHOICES = 24;

/** Lists `choices`, after suggesting the nearest one if its edit distance from `input` is at most half its length. */
export function formatSuggestion(input: string, choices: readonly string[]): string {
  if (choices.length === 0) return "There are none";
  const list = choices.slice(0, MAX_LISTED_CHOICES).join(", ") + (choices.length > MAX_LISTED_CHOICES ? ", …" : "");
  const lowercaseChoices = choices.map((choice) => choice.toLowerCase());
  const lowercaseInput = input.slice(0, 100).toLowerCase();
  const nearest = closest(lowercaseInput, lowercaseChoices);
  const isSimilar = 2 * distance(lowercaseInput, nearest) <= Math.max(lowercaseInput.length, nearest.length);
  return `${isSimilar ? `Did you mean "${choices[lowercaseChoices.indexOf(nearest)]}"? ` : ""}The choices are ${list}`;
}
