"""Which of a window's folders a request means."""

from pathlib import Path

from ...assist.interfaces import InvalidParams, Refused
from ...assist.state.workspace import Workspace
from ..positions import to_path
from ..server import Server
from .params import Rooted


def workspace_of(ls: Server, params: Rooted) -> Workspace | None:
    """Returns the workspace that `root` names, by URI or by path, or else the first."""
    workspaces = ls.session.usable_workspaces()
    if (root := params.root) is None:
        return next(iter(workspaces), None)
    workspace, path = ls.session.buffers.locate(to_path(root) or Path(root.replace("\0", "")))
    if not workspace or path != ".":
        raise InvalidParams(f"{root} is not one of this window's folders.")
    return workspace


def folder_of(ls: Server, params: Rooted) -> Workspace:
    if not (workspace := workspace_of(ls, params)):
        raise Refused("This needs a workspace folder.")
    return workspace


def root_of(ls: Server, params: Rooted) -> Path | None:
    workspace = workspace_of(ls, params)
    return workspace and workspace.root
