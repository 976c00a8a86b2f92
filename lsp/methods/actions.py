"""The list of code actions."""

from lsprotocol import types

from ..server import Server
from . import edits, next_edit

KIND = types.CodeActionKind.RefactorRewrite


async def code_actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    only = params.context.only or [KIND]
    if not any(KIND.value.startswith(str(getattr(one, "value", one))) for one in only):
        return []
    # Warmline's own plug-ins, which ask for the state, draw the next edit themselves.
    proposed = [] if ls.reports_state else await next_edit.code_actions(ls, params)
    return [*proposed, *edits.code_actions(ls, params)]
