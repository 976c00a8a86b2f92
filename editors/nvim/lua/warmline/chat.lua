-- The chat window.
local client = require('warmline.client')
local panes = require('warmline.panes')

local M = {}

local HELP = ' i ask  <CR> open source  <C-c> stop  gn new  q close'
local chat -- its buffer, conversation, sources by line, and the request in flight

local function write(text)
  local window, last = vim.fn.bufwinid(chat.buffer), vim.api.nvim_buf_line_count(chat.buffer)
  local follows = window ~= -1 and vim.api.nvim_win_get_cursor(window)[1] == last
  panes.append(chat.buffer, text)
  if follows then
    vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(chat.buffer), 0 })
  end
end

local function is_open()
  return chat and vim.api.nvim_buf_is_loaded(chat.buffer)
end

function M.stop()
  if chat and chat.request then
    chat.server:cancel_request(chat.request)
    chat.request = nil
    return is_open() and write('\n\n(stopped)\n\n')
  end
end

local function code_window()
  return vim.api.nvim_win_is_valid(chat.origin) and chat.origin or vim.fn.win_getid(1)
end

local function follow_source()
  local source = chat.sources[vim.fn.line('.')]
  if source then
    vim.api.nvim_set_current_win(code_window())
    local at = { line = source.startLine, character = 0 }
    vim.lsp.util.show_document({ uri = source.uri, range = { start = at, ['end'] = at } }, 'utf-8')
  end
end

local function begin(origin)
  M.stop()
  local keys = { ['<CR>'] = follow_source, ['<C-c>'] = M.stop }
  function keys.i()
    M.ask('')
  end
  function keys.gn()
    M.ask('', nil, true)
  end
  chat = {
    buffer = panes.buffer('chat', 'markdown', keys),
    conversation = vim.text.hexencode(assert(vim.uv.random(4))):lower(),
    sources = {},
    origin = origin,
  }
end

local function finish(answer)
  write(answer.complete and '\n' or ' …\n')
  for label, names in pairs({
    ['Not in the code, so perhaps invented'] = answer.unknownNames,
    ['Your rules forbid'] = answer.forbidden,
  }) do
    write(#names > 0 and ('\n%s: %s\n'):format(label, table.concat(names, ', ')) or '')
  end
  write(#answer.sources > 0 and '\nSources:\n' or '')
  for _, source in ipairs(answer.sources) do
    chat.sources[vim.api.nvim_buf_line_count(chat.buffer)] = source
    write(('- `%s:%d`\n'):format(source.path, source.startLine + 1))
  end
  write('\n')
end

local function send(server, question, place)
  M.stop()
  local own = chat
  local function ended(with)
    return function(result)
      if chat == own and chat.request and is_open() then
        chat.request = nil
        with(result)
      end
    end
  end
  write(('## %s\n\n'):format(question))
  place.message, place.conversation, chat.server = question, chat.conversation, server
  chat.request = client.request(server, 'chat', place, ended(finish), ended(function(message)
    write(('\n\n(failed: %s)\n\n'):format(message))
  end))
end

--- Asks `question`, or prompts for one, about the code at the cursor or in `rows`.
function M.ask(question, rows, afresh)
  local is_inside = is_open() and vim.api.nvim_get_current_buf() == chat.buffer
  local origin, server, place = is_inside and code_window() or vim.fn.win_getid(), nil, nil
  vim.api.nvim_win_call(origin, function()
    server = client.for_command()
    place = server and client.place(server, not is_inside and rows or nil)
  end)
  if not server then
    return
  elseif afresh or not is_open() then
    begin(origin)
  end
  chat.origin = origin
  vim.api.nvim_set_current_win(panes.open(chat.buffer, 'right', HELP))
  vim.cmd('normal! G')
  if question ~= '' then
    return send(server, question, place)
  end
  vim.cmd.redraw()
  vim.ui.input({ prompt = 'Ask: ' }, function(typed)
    return typed and vim.trim(typed) ~= '' and send(server, typed, place)
  end)
end

function M.hear(delta)
  if not is_open() then
    M.stop()
  elseif chat.request and delta.conversation == chat.conversation then
    write(delta.text)
  end
end

return M
