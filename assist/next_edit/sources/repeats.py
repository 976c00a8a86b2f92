"""The same change again, perhaps with other operands."""

from bisect import bisect_left
from collections import defaultdict

from ..candidates import Context, Standing
from ..generalization import Width, generalize
from ..history import Example
from ..patterns import WHICH, Pattern, Which, rewrite
from ..source_file import SourceFile

MAX_CHANGES = 24
FAR_REACHING = 3  # Only so many of the latest changes are sought in other files.
MAX_COMBINED = 6
BESIDE = 8  # A pattern with no text to seek is tried on so many lines from the cursor.
TRIED = 4  # times as many lines as may match


def propose(context: Context) -> None:
    changes = [example for example in context.examples if example.is_change][:MAX_CHANGES]
    taught: dict[Pattern, list[Example]] = defaultdict(list)
    widths: dict[Pattern, set[Width]] = defaultdict(set)
    for example in changes:
        for pattern, its_widths in generalize(example.before[0], example.after[0]).items():
            taught[pattern].append(example)
            widths[pattern].update(its_widths)
    matched: dict[tuple[SourceFile, int], list[Pattern]] = defaultdict(list)
    for pattern, examples in taught.items():
        names = [one.anchor for one in pattern if one.has_name]
        is_far_reaching = names and examples[0] in changes[:FAR_REACHING]
        if not names and examples[0] not in changes[:FAR_REACHING]:
            continue
        sought, which = "".join(names[:1]), _which(pattern, examples[0])
        if is_far_reaching:
            narrow = [line for one in examples[:2] if len(line := one.before[0].strip()) > 8]
            files = context.files(*narrow, *names[:2])
        else:
            files = [context.file]
        for file in files:
            rows, last = _matches(context, file, pattern), _last_row(examples, file)
            ordered = sorted(rows)
            passed = bisect_left(ordered, last)
            for row in rows[: context.quota(file) // (1 if names else 3)]:
                matched[file, row].append(pattern)
                new, share = rewrite(pattern, file.lines[row], which)
                between = abs(bisect_left(ordered, row) - passed)
                standing = Standing(len(examples), passed, between, len(rows))
                place = file, range(row, row + 1), (new,)
                for width in widths[pattern] if new.strip() else ():
                    context.add(width, examples, *place, False, share, sought, standing)
    for (file, row), patterns in matched.items():
        _combine(context, file, row, {pattern: taught[pattern] for pattern in patterns})


def _matches(context: Context, file: SourceFile, pattern: Pattern) -> list[int]:
    anchors = [one.anchor for one in pattern if one.anchor]
    if anchors:
        rows = sorted({row for anchor in anchors for row in file.rows_with(anchor)})
    else:
        rows = [*range(max(0, context.row - 2), min(context.row + BESIDE, len(file.lines)))]
    near = context.nearest(file, rows, TRIED)
    return [row for row in near if file.lines[row] and rewrite(pattern, file.lines[row])[1]]


def _last_row(examples: list[Example], file: SourceFile) -> int:
    return next((example.row for example in examples if example.file is file), 0)


def _which(pattern: Pattern, example: Example) -> Which:
    """Which matches of a line to rewrite, going by what the user did."""
    before, after = example.before[0], example.after[0].split()
    return next(which for which in WHICH if rewrite(pattern, before, which)[0].split() == after)


def _combine(
    context: Context, file: SourceFile, row: int, taught: dict[Pattern, list[Example]]
) -> None:
    """A line may need the changes of several examples at once."""
    line, used, steps = file.lines[row], set[Example](), 0
    for pattern, examples in taught.items():
        if used.isdisjoint(examples) and (new := rewrite(pattern, line)[0]) != line:
            line, steps = new, steps + 1
            used.update(examples)
            if 1 < steps <= MAX_COMBINED:
                context.add("combined", used, file, range(row, row + 1), (line,))
