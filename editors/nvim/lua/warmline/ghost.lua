-- Ghost text. Neovim's own inline completion waits 200 ms before it asks, and lets a late reply
-- replace a newer one; this asks at once, and shows only what is current.
local client = require('warmline.client')

local M = { enabled = true, latency = nil }

local INVOKED, AUTOMATIC = 1, 2
local namespace = vim.api.nvim_create_namespace('warmline')
local shown -- the suggestion on show, and where
local pending -- the request in flight
local asked -- the place of the last request; one key fires several events

local function here()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local buffer = vim.api.nvim_get_current_buf()
  return { buffer = buffer, row = row - 1, column = column, tick = vim.b[buffer].changedtick }
end

local function hide()
  if shown and vim.api.nvim_buf_is_valid(shown.place.buffer) then
    vim.api.nvim_buf_clear_namespace(shown.place.buffer, namespace, 0, -1)
  end
  shown = nil
end

function M.dismiss()
  if pending then
    pending.server:cancel_request(pending.id)
  end
  pending, asked = nil, vim.fn.mode() == 'i' and asked or nil
  hide()
end

local function show(server, text, command)
  local place = here()
  local ghosts = vim.tbl_map(function(line)
    return { { (line:gsub('\t', (' '):rep(vim.bo.tabstop))), 'WarmlineSuggestion' } }
  end, vim.split(text, '\n'))
  vim.api.nvim_set_hl(0, 'WarmlineSuggestion', { link = 'ComplHint', default = true })
  vim.api.nvim_buf_set_extmark(place.buffer, namespace, place.row, place.column, {
    virt_text = ghosts[1],
    virt_text_pos = 'inline',
    virt_lines = vim.list_slice(ghosts, 2),
    hl_mode = 'combine',
  })
  local line = vim.api.nvim_get_current_line()
  shown = { server = server, place = place, line = line, text = text, command = command }
end

--- What is left of `old`, if the user has only typed its start since.
local function untyped(old, place)
  local from, count = old.place.column, place.column - old.place.column
  local expected = old.line:sub(1, from) .. old.text:sub(1, count) .. old.line:sub(from + 1)
  local is_same_line = old.place.buffer == place.buffer and old.place.row == place.row
  if is_same_line and count > 0 and vim.api.nvim_get_current_line() == expected then
    return old.text:sub(count + 1)
  end
  return ''
end

local function request(trigger)
  local server, place, old = client.current(), here(), shown
  M.dismiss()
  if not server then
    return
  end
  asked = place
  local rest = old and untyped(old, place) or ''
  if rest ~= '' then -- so that it does not flicker
    show(server, rest, old.command)
  end
  local params = client.place(server)
  params.context = { triggerKind = trigger }
  local start = vim.uv.hrtime()
  local _, id = server:request('textDocument/inlineCompletion', params, function(_, result, context)
    if not pending or pending.id ~= context.request_id then
      return
    end
    pending = nil
    hide()
    if result and trigger == AUTOMATIC then
      M.latency = (vim.uv.hrtime() - start) / 1e6
    end
    local item = result and result.items[1]
    if item and vim.fn.mode() == 'i' and vim.deep_equal(here(), place) then
      show(server, (item.insertText:gsub('\r\n?', '\n')), item.command)
    end
  end)
  pending = id and { server = server, id = id }
end

--- Follows the cursor and the text.
function M.update()
  if not M.enabled or vim.fn.mode() ~= 'i' then
    M.dismiss()
  elseif not vim.deep_equal(asked, here()) then
    request(AUTOMATIC)
  end
end

--- Tells the daemon where the cursor rests, so that it is warm before the first key.
function M.focus()
  local server = M.enabled and client.current()
  if server then
    server:notify('warmline/didFocus', client.place(server))
  end
end

--- The text on show, or nil.
function M.suggestion()
  return shown and vim.deep_equal(shown.place, here()) and shown.text or nil
end

local function take(pattern)
  if not M.suggestion() then
    return false
  end
  local taken, text = shown, shown.text:match(pattern)
  local place, lines = taken.place, vim.split(text, '\n')
  local function edit()
    if not vim.deep_equal(place, here()) then
      return
    end
    vim.api.nvim_buf_set_text(place.buffer, place.row, place.column, place.row, place.column, lines)
    local column = (#lines == 1 and place.column or 0) + #lines[#lines]
    vim.api.nvim_win_set_cursor(0, { place.row + #lines, column })
    M.dismiss()
    if text == taken.text then
      taken.server:exec_cmd(taken.command, { bufnr = place.buffer })
    else -- the rest stays, though a new request might offer less
      show(taken.server, taken.text:sub(#text + 1), taken.command)
      asked = here()
    end
  end
  -- An expression mapping may not change the buffer until it has returned.
  if not pcall(edit) then
    vim.schedule(edit)
  end
  return true
end

--- Takes the suggestion on show. Returns whether there was one.
function M.accept()
  return take('.*')
end

--- Takes its next word.
function M.accept_word()
  return take('^[^%w_\128-\255]*[%w_\128-\255]*')
end

--- Takes it up to the end of a line.
function M.accept_line()
  return take('^\n*[^\n]*')
end

--- Asks for a longer suggestion, which may take two seconds and span lines.
function M.suggest()
  request(INVOKED)
end

return M
