-- Messages that come unasked. None may take the keyboard, as a "Press ENTER" prompt would.
local M = {}

local SHOWN_MS, WIDTH = 10000, 60
local window, lines -- the floating notice on show

local function close()
  if window and vim.api.nvim_win_is_valid(window) then
    vim.api.nvim_win_close(window, true)
  end
  window, lines = nil, nil
end

local function float(message)
  local all = vim.list_extend(lines or {}, vim.split(message, '\n'))
  close()
  local buffer, width = vim.api.nvim_create_buf(false, true), math.min(WIDTH, vim.o.columns - 2)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, all)
  vim.bo[buffer].bufhidden = 'wipe'
  local own = vim.api.nvim_open_win(buffer, false, {
    relative = 'editor',
    anchor = 'SE',
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = width,
    height = 1,
    style = 'minimal',
    border = 'rounded',
    focusable = false,
    noautocmd = true,
  })
  window, lines = own, all
  vim.wo[own].wrap, vim.wo[own].linebreak = true, true
  vim.api.nvim_win_set_height(own, vim.api.nvim_win_text_height(own, {}).all)
  vim.defer_fn(function()
    return window == own and pcall(close)
  end, SHOWN_MS)
end

--- A notification plug-in gets every message. Without one, a long message floats for a while.
function M.tell(message, level)
  message = 'Warmline: ' .. message
  local is_builtin = debug.getinfo(vim.notify, 'S').source:find('vim/_')
  local fits = not message:find('\n') and vim.fn.strdisplaywidth(message) < vim.v.echospace
  if not is_builtin then
    return vim.notify(message, level)
  elseif not fits and pcall(float, message) then
    return
  end
  vim.cmd.redraw() -- A second message before a redraw would prompt too.
  vim.notify(message, level)
end

--- Shows what is going on, until the function that it returns is called.
function M.busy(message)
  vim.api.nvim_echo({ { 'Warmline: ' .. message } }, false, {})
  return function()
    vim.api.nvim_echo({ { '' } }, false, {})
  end
end

return M
