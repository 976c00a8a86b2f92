"""What the editors have open: workspaces, buffers and cursors."""
