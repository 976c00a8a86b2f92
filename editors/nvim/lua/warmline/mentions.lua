-- Completes @mentions on the command line, and at the prompt for a question.
local client = require('warmline.client')

local M = {}

local WAIT_MS = 500
local WILD = { wildmode = 'noselect:full', wildoptions = 'pum' } -- a menu that inserts nothing
local saved -- the user's own values of those, while the menu is ours
local is_prompting, offered = false, {}

local function split(text)
  local before, prefix = (' ' .. text):match('^(.*[%s(])@(%S*)$')
  return before and before:sub(2), prefix
end

--- The ways to finish the mention at the end of `text`, each with all that precedes it.
function M.complete(text)
  local before, prefix = split(text)
  local server = client.current() or vim.lsp.get_clients({ name = 'warmline' })[1]
  local reply = before and server and server:request_sync('warmline/mentions', { prefix = prefix }, WAIT_MS)
  return vim.tbl_map(function(mention)
    return before .. mention.text
  end, vim.tbl_get(reply or {}, 'result', 'mentions') or {})
end

function M.typed()
  local line = vim.fn.getcmdline()
  local is_ours = is_prompting or line:match('Warmline!? +chat!? ') or line:match('Warmline +context ')
  if is_ours and split(line) then
    saved = saved or { wildmode = vim.o.wildmode, wildoptions = vim.o.wildoptions }
    for name, value in pairs(WILD) do
      vim.o[name] = value
    end
    if vim.fn.getcmdtype() == ':' then
      vim.fn.wildtrigger()
    elseif vim.fn.getchar(1) == 0 and not vim.list_contains(offered, line) then
      -- A prompt ignores that function, so the key is pressed, unless the menu made this change.
      offered = vim.list_extend({ line }, M.complete(line))
      vim.api.nvim_feedkeys(#offered > 1 and vim.fn.nr2char(vim.o.wildchar) or '', 'nt', false)
    end
  end
end

function M.left()
  for name, value in pairs(saved or {}) do
    vim.o[name] = value
  end
  saved, offered = nil, {}
end

--- Prompts for a question, and calls `done` if there is one.
function M.prompt(done)
  is_prompting = true
  local completion = "customlist,v:lua.require'warmline.mentions'.complete"
  vim.ui.input({ prompt = 'Ask: ', completion = completion }, function(typed)
    is_prompting = false
    return typed and vim.trim(typed) ~= '' and done(typed)
  end)
end

return M
