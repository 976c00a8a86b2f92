"""A renamed name at its other uses, and in its other spellings."""

from collections import defaultdict

from ..candidates import Candidate, Context, Kind
from ..history import Example
from ..source_file import SourceFile, occurrences
from ..spelling import Respelling, respelling
from ..symbols import Relation, Symbol, renamed_symbol
from ..tokens import is_renaming, replaced_names

MAX_RENAMES = 4


def propose(context: Context) -> None:
    """Also withdraws what other sources proposed for an unrelated name that is spelled alike."""
    taught: dict[tuple[str, str], list[Example]] = defaultdict(list)
    for example in context.examples:
        if example.is_change:
            for pair in replaced_names(example.before[0], example.after[0]).items():
                taught[pair].append(example)
    for (old, new), examples in [*taught.items()][:MAX_RENAMES]:
        found = (renamed_symbol(one, old, new, len(examples)) for one in examples)
        symbols = [*{(s.file, s.row): s for s in found if s}.values()]
        _Rename(context, old, new, examples, symbols).propose()


class _Rename:
    def __init__(
        self, context: Context, old: str, new: str, examples: list[Example], symbols: list[Symbol]
    ) -> None:
        self._context, self._old, self._new = context, old, new
        self._examples, self._symbols = examples, symbols
        self._has_namesake = False
        # If more has changed than the name, its uses may need more too.
        self._is_plain = all(is_renaming(one.before[0], one.after[0]) for one in examples)
        self._renamed: dict[tuple[SourceFile, int], str] = {}

    def propose(self) -> None:
        context, old = self._context, self._old
        for file in self._files() if self._symbols else ():
            rows = dict.fromkeys(map(file.row_at, occurrences(old, file.text)))
            for row in self._worth_reading(file, [*rows]):
                self._rename(file, row)
        # Whoever renames a second namesake may mean them all.
        if len({symbol.identity for symbol in self._symbols}) == 1:
            for key in [key for key, one in context.candidates.items() if self._is_foreign(one)]:
                del context.candidates[key]
        whole, part = respelling(old, self._new), respelling(old, self._new, only_difference=True)
        if whole:
            self._respell("spelling", whole)
        if part and part != whole:
            self._respell("subword", part)

    def _files(self) -> list[SourceFile]:
        """A parameter's name may be common, so its callers are sought by its function's too."""
        project, functions = (
            self._context.project,
            [s.function for s in self._symbols if s.function],
        )
        callers = {path for one in functions if one.name for path in project.holders(one.name)}
        paths = [path for path in project.holders(self._old) if path in callers]
        closed = filter(None, map(project.file, paths[: self._context.reach.files]))
        own = (symbol.file for symbol in self._symbols)
        return [*dict.fromkeys((*own, *closed, *self._context.files(self._old)))]

    def _worth_reading(self, file: SourceFile, rows: list[int]) -> list[int]:
        """The nearest rows, and those that may pass the name as a keyword."""
        labelled = [row for row in rows if f"{self._old}=" in file.lines[row]]
        return sorted(
            {*self._context.nearest(file, rows), *labelled[: 8 * self._context.reach.rows]}
        )

    def _relations(self, file: SourceFile, row: int) -> dict[int, Relation]:
        """By column."""
        found: dict[int, Relation] = {}
        for column in occurrences(self._old, file.lines[row]):
            each = {symbol.relation(file, file.starts[row] + column) for symbol in self._symbols}
            found[column] = next(one for one in ("own", "unsure", "foreign") if one in each)
        return found

    def _rename(self, file: SourceFile, row: int) -> None:
        relations, line = self._relations(file, row), file.lines[row]
        self._has_namesake |= "foreign" in relations.values()
        wanted = "own" if "own" in relations.values() else "unsure"
        for column in reversed([at for at, relation in relations.items() if relation == wanted]):
            line = line[:column] + self._new + line[column + len(self._old) :]
        self._renamed[file, row] = line
        place = file, range(row, row + 1), (line,)
        entailed = wanted == "own" and self._is_plain
        self._context.add("rename", self._examples, *place, entailed, sought=self._old)

    def _is_foreign(self, candidate: Candidate) -> bool:
        if len(candidate.old) != 1 or candidate.examples.isdisjoint(self._examples):
            return False
        left = len(occurrences(self._old, "\n".join(candidate.new)))
        return left < [*self._relations(candidate.file, candidate.row).values()].count("foreign")

    def _respell(self, kind: Kind, respell: Respelling) -> None:
        context, is_compound = self._context, len(respell.old) > 1
        words = [w for text in respell.spellings for w in context.project.words_with(text)]
        sought = [w for w in (*respell.spellings, *words) if is_compound and w != self._old]
        # Once no other symbol has the name, its other spellings can only mean the renamed one.
        is_stale = (
            kind == "spelling"
            and is_compound
            and self._symbols
            and self._is_plain
            and not self._has_namesake
        )
        is_stale = is_stale and not {*respell.old} <= {*respell.new}  # or it may be a new thing
        for file in context.files(*sought[: 3 * context.reach.files]):
            rows = {row for text in respell.spellings for row in file.rows_with(text)}
            for row in context.nearest(file, sorted(rows)):
                line = self._renamed.get((file, row), file.lines[row])
                if (new := respell.apply(line, sparing=self._old)) != line:
                    place = file, range(row, row + 1), (new,)
                    context.add(kind, self._examples, *place, bool(is_stale), sought=self._old)
