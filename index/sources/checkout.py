"""What git says of one repository, as far as that decides which files are read."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from . import git
from .files import stamp


@dataclass
class Checkout:
    """The repository of the workspace, or one that lies inside it."""

    root: Path
    prefix: str = ""  # of `root`, in its repository
    index: Path | None = None  # None outside any repository
    index_stamp: tuple[int, ...] = ()
    ignores_case: bool = False
    excludes: list[Path] = field(default_factory=list)
    tracked: list[str] = field(default_factory=list)  # in spite of the rules
    nested: dict[str, git.Tracking] = field(default_factory=dict)  # the repositories inside it
    failure: str = ""

    @classmethod
    def read(cls, root: Path) -> Self:
        try:
            prefix, index = git.place(root)
            checkout = cls(root, prefix, index, excludes=git.exclude_files(root))
            if index:
                checkout.index_stamp, checkout.ignores_case = stamp(index), git.ignores_case(root)
                checkout.tracked = git.tracked_but_ignored(root)
            elif not checkout.excludes[-1].is_relative_to(root / ".git"):
                checkout.excludes.pop()  # it belongs to a repository that ignores this folder
            return checkout
        except git.GitError as error:
            return cls(root, excludes=[root / ".git/info/exclude"], failure=str(error))

    def holds(self, folder: str) -> git.Tracking:
        """A folder that is in no repository holds each one inside it as it would a submodule."""
        with suppress(git.GitError):
            if self.index:
                return git.tracked_as(self.root, folder)
        return "submodule"

    def is_outdated(self) -> bool:
        if self.failure:
            return not self.read(self.root).failure
        if self.index and self.index_stamp != (now := stamp(self.index)):
            with suppress(git.GitError):
                same = git.tracked_but_ignored(self.root) == self.tracked
                if same and all(self.holds(f) == kind for f, kind in [*self.nested.items()]):
                    self.index_stamp = now
            return self.index_stamp != now
        return False
