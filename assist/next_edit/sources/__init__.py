"""Each module proposes one kind of edit, by a function `propose(context)`."""
