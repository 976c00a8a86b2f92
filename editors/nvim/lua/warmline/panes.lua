-- Read-only buffers for text from a model or a file, which stays text in them.
local M = {}

--- `keys` maps keys to functions, in that buffer alone.
function M.buffer(name, filetype, keys)
  local full = 'warmline://' .. name
  if vim.fn.bufexists(full) == 1 then
    vim.api.nvim_buf_delete(vim.fn.bufadd(full), { force = true })
  end
  local buffer = vim.api.nvim_create_buf(false, true) -- which also turns modelines off
  vim.api.nvim_buf_set_name(buffer, full)
  vim.bo[buffer].filetype, vim.bo[buffer].modifiable = filetype, false
  for key, action in pairs(vim.tbl_extend('keep', keys or {}, { q = '<Cmd>close<CR>' })) do
    vim.keymap.set('n', key, action, { buffer = buffer, nowait = true })
  end
  return buffer
end

function M.append(buffer, text)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_text(buffer, -1, -1, -1, -1, vim.split(text, '\r?\n'))
  vim.bo[buffer].modifiable = false
end

--- Shows `buffer` at the `side` of the screen, under a line of help. Returns its window.
function M.open(buffer, side, help)
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    window = vim.api.nvim_open_win(buffer, false, { split = side, win = -1 })
    local options = vim.wo[window][0]
    options.winbar, options.wrap, options.linebreak = help, true, true
    options.number, options.relativenumber, options.signcolumn = false, false, 'no'
  end
  return window
end

return M
