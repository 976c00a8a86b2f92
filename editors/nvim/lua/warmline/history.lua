-- The stored conversations: opening one, and deleting some.
local chat = require('warmline.chat')
local client = require('warmline.client')
local notice = require('warmline.notice')

local M = {}

local DAY_SECONDS = 86400

local function amount(some)
  local bytes = vim.iter(some):fold(0, function(sum, one)
    return sum + one.bytes
  end)
  return ('%d conversation%s (%d kB)'):format(#some, #some == 1 and '' or 's', math.ceil(bytes / 1000))
end

local function label(one)
  local question = vim.fn.strcharpart((one.turns[1].message:gsub('%s+', ' ')), 0, 60)
  return ('%s  %s'):format(os.date('%Y-%m-%d', one.updated), question)
end

local function delete(server, some, what, method, params)
  vim.ui.select({ 'Keep', 'Delete' }, { prompt = ('Delete %s?'):format(what) }, function(choice)
    if choice == 'Delete' then
      chat.forget(vim.tbl_map(function(one)
        return one.conversation
      end, some))
      client.request(server, 'conversation/' .. method, params, function()
        notice.tell('Deleted.')
      end)
    end
  end)
end

--- Opens the conversation that the user picks, or with `to_delete`, deletes it.
function M.pick(server, to_delete)
  client.request(server, 'conversation/list', nil, function(result)
    if #result.conversations == 0 then
      return notice.tell('There are no conversations yet.')
    end
    local prompt = ('%s one of %s:'):format(to_delete and 'Delete' or 'Open', amount(result.conversations))
    vim.ui.select(result.conversations, { prompt = prompt, format_item = label }, function(one)
      if one and to_delete then
        delete(server, { one }, label(one), 'remove', { conversation = one.conversation })
      elseif one then
        chat.reopen(one)
      end
    end)
  end)
end

function M.prune(server, days)
  if not days:match('^%d+$') then
    return client.warn('Give a number of days.')
  end
  local before = os.time() + 1 - tonumber(days) * DAY_SECONDS
  client.request(server, 'conversation/list', nil, function(result)
    local old = vim.tbl_filter(function(one)
      return one.updated < before
    end, result.conversations)
    if #old == 0 then
      return notice.tell('No conversation is that old.')
    end
    delete(server, old, amount(old), 'prune', { before = before })
  end)
end

return M
