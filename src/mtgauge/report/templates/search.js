// Text search. It ignores case, compatibility variants, and the optional vowel marks of Arabic and Hebrew.

const OPTIONAL_MARKS = /(?=\p{Mn})[\u0591-\u05c7\u0610-\u06ed\u0730-\u074a\u08ca-\u08ff]|\u0640|(?<=i)\u0307/gu;
const CHARACTER_CLUSTER = /.[\p{M}\u1160-\u11ff]*/gsu;
const WORD_CHARACTERS = /^[\p{L}\p{M}\p{N}]{2}$/u;

// Final sigma and the Turkish dotless i are folded, since their upper case is that of another letter.
function foldText(text) {
  return text.normalize("NFKC").toLowerCase().replace(OPTIONAL_MARKS, "").replaceAll("ς", "σ").replaceAll("ı", "i");
}

// Parse the search box. Quotation marks ask for whole words, and `#17` or `17` also finds that segment id.
function parseQuery(input) {
  const trimmed = input.trim();
  const quoted = trimmed.match(/^["“„](.+)["”“]$/su);
  return { text: foldText(quoted?.[1] ?? trimmed), isWholeWord: Boolean(quoted), ids: [trimmed, trimmed.replace(/^#/, "")] };
}

function isWordBoundary(text, index) {
  const neighbors = text.slice(Math.max(index - 1, 0), index + 1);
  return !WORD_CHARACTERS.test(neighbors) || segmenter.segment(text).containing(index).index === index;
}

// Return the [start, end] offsets in `text` of the matches of `query`.
function findMatches(text, query) {
  if (!query.text || !foldText(text).includes(query.text)) return [];
  let folded = "";
  const clusters = []; // For each code unit of `folded`, the offsets of its cluster in `text`.
  for (const { 0: cluster, index } of text.matchAll(CHARACTER_CLUSTER)) {
    folded += foldText(cluster);
    while (clusters.length < folded.length) clusters.push([index, index + cluster.length]);
  }
  const ranges = [];
  for (let index = folded.indexOf(query.text); index >= 0; index = folded.indexOf(query.text, index + query.text.length)) {
    ranges.push([clusters[index][0], clusters[index + query.text.length - 1][1]]);
  }
  return query.isWholeWord ? ranges.filter((range) => range.every((index) => isWordBoundary(text, index))) : ranges;
}

function containsMatch(text, query) {
  return query.isWholeWord ? findMatches(text, query).length > 0 : foldText(text).includes(query.text);
}

// Wrap the matches of `query` in `element`, whose text may be divided among several nodes.
function highlightMatches(element, query) {
  const ranges = findMatches(element.textContent, query);
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  let offset = 0;
  for (const node of nodes) {
    const parts = [];
    let position = 0;
    for (const range of ranges) {
      const [start, end] = [Math.max(range[0] - offset, position), Math.min(range[1] - offset, node.length)];
      if (start >= end) continue;
      parts.push(node.data.slice(position, start), createElement("mark", { className: "match" }, node.data.slice(start, end)));
      position = end;
    }
    offset += node.length;
    if (parts.length) node.replaceWith(...parts, node.data.slice(position));
  }
}
