-- The statusline's text, and `:Warmline status`.
local client = require('warmline.client')
local ghost = require('warmline.ghost')

local M = {}

local states, tasks = {}, {} -- by client; by progress token
local reasons = {} -- by URI, why a buffer gets no suggestions

function M.changed(id, state)
  states[id] = state.state
  vim.cmd.redrawstatus({ bang = true })
end

function M.document_changed(state)
  reasons[state.textDocument.uri] = state.off ~= '' and state.off or nil
  vim.cmd.redrawstatus({ bang = true })
end

function M.progressed(event)
  local id, params = event.data.client_id, event.data.params
  if states[id] then
    local value = params.value
    local word = (value.title or ''):match('%S*'):lower()
    local text = value.message == '' and word or ('%s %d%%'):format(word, value.percentage or 0)
    tasks[params.token] = value.kind ~= 'end' and { id = id, text = text } or nil
    vim.cmd.redrawstatus({ bang = true })
  end
end

--- Such as `Warmline 4 ms` or `Warmline indexing 40%`; empty where it is not attached.
function M.line()
  local server = client.current()
  if not server then
    return ''
  elseif not ghost.enabled then
    return 'Warmline off'
  elseif reasons[vim.uri_from_bufnr(0)] then
    return 'Warmline off for this file'
  end
  for _, task in pairs(tasks) do
    if task.id == server.id then
      return 'Warmline ' .. task.text
    end
  end
  local state = states[server.id] or 'starting'
  local latency = state == 'ready' and ghost.latency and ('%.0f ms'):format(ghost.latency)
  return 'Warmline ' .. (latency or state)
end

--- The lines that describe a `warmline/status` result.
function M.describe(status)
  local lines = { ('Warmline %s is %s. %s'):format(status.version, status.state, status.detail) }
  local reason = reasons[vim.uri_from_bufnr(0)]
  vim.list_extend(lines, { reason and 'No suggestions here. ' .. reason })
  for _, root in ipairs(status.roots) do
    local counts = ('%d files, %d of %d chunks embedded'):format(root.files, root.embedded, root.chunks)
    table.insert(lines, vim.fn.fnamemodify(vim.uri_to_fname(root.uri), ':~') .. ': ' .. counts)
  end
  local done = status.completions
  local speed = done.ms.p50 and (', median %g ms, p95 %g ms'):format(done.ms.p50, done.ms.p95) or ''
  table.insert(lines, ('%d suggestions shown, %d accepted%s'):format(done.shown, done.accepted, speed))
  return lines
end

return M
