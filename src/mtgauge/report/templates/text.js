// Rendering of one segment: its text direction, its words, and its diff against another text.

const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}\p{Script=Adlam}]/gu;
const MAX_DIFF_CELLS = 4e6;
// ICU's dictionaries find the word boundaries of Chinese, Thai and other scripts without spaces.
const segmenter = new Intl.Segmenter("en", { granularity: "word" });

// Use the majority of the letters. dir="auto" uses the first, which is wrong for Arabic that starts with a Latin name.
function detectDirection(text) {
  return 2 * (text.match(RIGHT_TO_LEFT) ?? []).length > (text.match(/\p{L}/gu) ?? []).length ? "rtl" : "ltr";
}

function splitTokens(text) {
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

// Return the indices of `tokens` outside a longest common subsequence with `otherTokens`. Whitespace is ignored.
function findUnmatchedIndices(tokens, otherTokens) {
  const indices = [...tokens.keys()].filter((index) => tokens[index].trim());
  const a = indices.map((index) => tokens[index].normalize());
  const b = otherTokens.filter((token) => token.trim()).map((token) => token.normalize());
  if (a.length * b.length > MAX_DIFF_CELLS) return new Set();
  const lengths = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      lengths[i][j] = a[i] === b[j] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  const unmatched = new Set(indices);
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) {
      unmatched.delete(indices[i++]);
      j++;
    } else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return unmatched;
}

// Unless `otherText` is null or undefined, the words that differ from it are highlighted.
function createParagraph(text, lang, otherText) {
  const paragraph = createElement("p", { dir: detectDirection(text), lang: lang ?? "" });
  if (otherText == null) {
    if (text) paragraph.append(text);
    return paragraph;
  }
  const tokens = splitTokens(text);
  const unmatched = findUnmatchedIndices(tokens, splitTokens(otherText));
  tokens.forEach((token, index) => {
    const extendsMark = unmatched.has(index) || (!token.trim() && unmatched.has(index + 1));
    if (paragraph.lastChild?.nodeName === "MARK" && extendsMark) paragraph.lastChild.append(token);
    else paragraph.append(unmatched.has(index) ? createElement("mark", {}, token) : token);
  });
  paragraph.normalize();
  return paragraph;
}
