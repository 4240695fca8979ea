// Shortens the names of functions so that they still differ: template and call arguments go first, then the
// start of the scope. The function's own name stays for as long as any of it fits.
/* exported splitName, fitName */
"use strict";

const LONGEST_WHOLE_NAME = 40;
const ELLIPSIS = "\u2026";

// The brackets in an operator's name or an arrow open and close nothing. Those of () and <int> are as short as
// what would replace them.
const OPERATOR = /operator ?(?:<=>|<<=?|>>=?|->\*?|\(\)|\[\]|[<>]=?|[-+*/%^&|~!=,]+) ?/;
const NAME_TOKEN = new RegExp(`${OPERATOR.source}|\\(anonymous namespace\\)|->|\\(\\)|<\\w+>|<impl |::|\\w+|[^]`, "g");

// A bracket that follows no name holds a part of the scope, as in Rust's <Vec<T> as Drop>::drop.
function opensArguments(token, before = " ") {
  return token !== "<impl " && ![" ", ".", "<", "(", "&"].includes(before);
}

// Returns the scope and the function's own name with what follows it. A long name has its arguments collapsed.
function splitName(name) {
  const tokens = name.match(NAME_TOKEN) || [], isLong = name.length > LONGEST_WHOLE_NAME;
  let shown = "", scopeLength = 0, openInShown = 0, openInHidden = 0;
  tokens.forEach((token, i) => {
    const step = ["<", "(", "<impl "].includes(token) - [">", ")"].includes(token);
    if (openInHidden || (step > 0 && isLong && opensArguments(token, tokens[i - 1]))) {
      shown += !openInHidden ? token + ELLIPSIS : openInHidden + step ? "" : token;
      openInHidden += step;
      return;
    }
    shown += token;
    openInShown += step;
    if (token === "::" && !openInShown)
      scopeLength = shown.length;
  });
  return openInHidden ? ["", name] : [shown.slice(0, scopeLength), shown.slice(scopeLength)];
}

// Returns about as much of the name as fits the width on a canvas; fillText squeezes what is left over.
function fitName(context, name, width) {
  const NARROWEST_LETTER_PX = 4, mostLetters = width / NARROWEST_LETTER_PX;
  if (name.length <= mostLetters && context.measureText(name).width <= width)
    return name;
  const [scope, own] = splitName(name), short = scope + own, sample = short.slice(-mostLetters);
  const room = Math.floor(width / context.measureText(sample).width * sample.length);
  if (short.length <= room)
    return short;
  if (own.length <= room)
    return own.length + 4 <= room ? ELLIPSIS + short.slice(2 - room) : own;
  return own.slice(0, Math.max(1, room - 2)) + ELLIPSIS;
}
