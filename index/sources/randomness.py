"""Tells a string that was generated at random from one that is made of words."""

import re
from itertools import pairwise

# The 230 commonest pairs of letters in the words of source code, which are 94% of all its pairs.
# Each entry is a letter, and then those that follow it. A third of random pairs are among them.
_FOLLOWERS = (
    "abcdgiklmnprstuvy baeilorsu cacehiklortu dadeilosu eacdefglmnpqrstvwx faefiloru gaehinrsu "
    "haeiort iabcdefglmnoprstvz keis ladeilostuy mabeimopsu nacdefgiknostuv oabcdgiklmnoprstuvw "
    "paeiloprstu qu racdegiklmnorstuy sacehilopstuy tacehilorstuy uabcegilmnprst vaei waehior "
    "xpt yp ze"
)
_COMMON_PAIRS = frozenset(entry[0] + other for entry in _FOLLOWERS.split() for other in entry[1:])
WORDLIKE_SHARE = 0.5
FEWEST_CHARACTERS = 5  # different ones; a placeholder such as 0000-0000 has fewer


def looks_random(text: str) -> bool:
    pairs = wordlike = 0
    for piece in re.findall(r"[A-Za-z0-9]+", text):
        # A word is in capitals throughout, or has at most its first letter as one.
        spelled = piece.lower() if piece.isupper() else piece
        pairs += len(piece) - 1
        wordlike += sum(a.lower() + b in _COMMON_PAIRS for a, b in pairwise(spelled))
    return wordlike < WORDLIKE_SHARE * pairs and len(set(text)) >= FEWEST_CHARACTERS
