-- Ghost text from Warmline. Neovim's own inline completion waits 200 ms before it asks, and
-- lets a late reply replace a newer one; this asks at once, and shows only current replies.
local M = {}

local FOCUS_MS = 300 -- how long the cursor must rest before its context is warmed
local namespace = vim.api.nvim_create_namespace('warmline')
local shown -- the suggestion on show, and where
local pending -- the request in flight
local focus_timer

local function current_client()
  return vim.lsp.get_clients({ name = 'warmline', bufnr = 0 })[1]
end

local function here()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local buffer = vim.api.nvim_get_current_buf()
  return { buffer = buffer, row = row - 1, column = column, tick = vim.b[buffer].changedtick }
end

function M.dismiss()
  if pending then
    pending.client:cancel_request(pending.id)
  end
  if shown and vim.api.nvim_buf_is_valid(shown.place.buffer) then
    vim.api.nvim_buf_clear_namespace(shown.place.buffer, namespace, 0, -1)
  end
  pending, shown = nil, nil
end

local function show(client, place, item)
  local lines = vim.split(item.insertText, '\r?\n')
  local ghosts = vim.tbl_map(function(line)
    return { { line, 'ComplHint' } }
  end, lines)
  vim.api.nvim_buf_set_extmark(place.buffer, namespace, place.row, place.column, {
    virt_text = ghosts[1],
    virt_text_pos = 'inline',
    virt_lines = vim.list_slice(ghosts, 2),
    hl_mode = 'combine',
  })
  shown = { client = client, place = place, lines = lines, command = item.command }
end

local function request(trigger)
  local client, place = current_client(), here()
  local asked = pending or shown
  if trigger == 2 and asked and vim.deep_equal(asked.place, place) then
    return -- one key fires several events
  end
  M.dismiss()
  if not client then
    return
  end
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  params.context = { triggerKind = trigger }
  local _, id = client:request('textDocument/inlineCompletion', params, function(_, result, context)
    if not pending or pending.id ~= context.request_id then
      return
    end
    pending = nil
    local item = result and result.items[1]
    if item and vim.fn.mode() == 'i' and vim.deep_equal(here(), place) then
      show(client, place, item)
    end
  end)
  pending = id and { client = client, id = id, place = place }
end

local function focus()
  local client = current_client()
  if client then
    client:notify('warmline/didFocus', vim.lsp.util.make_position_params(0, client.offset_encoding))
  end
end

local function insert(pick)
  local taken = shown
  if not taken or not vim.deep_equal(taken.place, here()) then
    return false
  end
  M.dismiss()
  local place, lines = taken.place, pick(taken.lines)
  local function edit()
    vim.api.nvim_buf_set_text(place.buffer, place.row, place.column, place.row, place.column, lines)
    local column = (#lines == 1 and place.column or 0) + #lines[#lines]
    vim.api.nvim_win_set_cursor(0, { place.row + #lines, column })
  end
  -- An expression mapping may not change the buffer until it has returned.
  if not pcall(edit) then
    vim.schedule(edit)
  end
  if vim.deep_equal(lines, taken.lines) then
    taken.client:exec_cmd(taken.command, { bufnr = place.buffer })
  end
  return true
end

--- Takes the suggestion on show. Returns whether there was one.
function M.accept()
  return insert(function(lines)
    return lines
  end)
end

--- Takes the next word of the suggestion on show. Returns whether there was one.
function M.accept_word()
  return insert(function(lines)
    return { lines[1]:match('^[^%w_\128-\255]*[%w_\128-\255]*') }
  end)
end

--- Asks for a longer suggestion, which may take two seconds and span lines.
function M.suggest()
  request(1)
end

--- @param options? { cmd?: string[], settings?: table }
function M.setup(options)
  options = options or {}
  vim.lsp.config('warmline', {
    cmd = options.cmd or { 'warmline', 'lsp' },
    root_markers = { '.git', { '.warmline', '.warmlineignore', 'pyproject.toml', 'package.json' } },
    settings = { warmline = options.settings },
  })
  vim.lsp.enable('warmline')

  local group = vim.api.nvim_create_augroup('warmline', {})
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, callback = callback })
  end
  on({ 'InsertEnter', 'TextChangedI', 'CursorMovedI' }, function()
    vim.schedule(function()
      if vim.fn.mode() == 'i' then
        request(2)
      end
    end)
  end)
  on({ 'InsertLeave', 'BufLeave' }, M.dismiss)
  focus_timer = focus_timer or assert(vim.uv.new_timer())
  on({ 'LspAttach', 'BufEnter', 'CursorMoved' }, function()
    focus_timer:start(FOCUS_MS, 0, vim.schedule_wrap(focus))
  end)
end

return M
