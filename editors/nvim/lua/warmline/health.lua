-- :checkhealth warmline, which shows what `warmline doctor` finds.
local M = {}

local DOCTOR_MS = 120000

function M.check()
  if vim.fn.has('nvim-0.12') == 0 then
    return vim.notify('Warmline needs Neovim 0.12 or later.', vim.log.levels.ERROR)
  end
  local client = require('warmline.client')
  vim.health.start('Warmline')
  local command = client.command()
  if not command then
    return vim.health.error('It is not set up.', "Add require('warmline').setup() to init.lua.")
  elseif vim.fn.executable(command[1]) == 0 then
    return vim.health.error(('Cannot find `%s`.'):format(command[1]), client.INSTALL)
  end
  local doctor = vim.list_slice(command, 1, vim.fn.index(command, 'lsp'))
  local done = vim.system(vim.list_extend(doctor, { 'doctor', '--json' })):wait(DOCTOR_MS)
  local is_read, report = pcall(vim.json.decode, done.stdout)
  if not is_read then
    return vim.health.error('`warmline doctor` failed: ' .. done.stderr, client.INSTALL)
  end
  local levels = { ok = vim.health.ok, note = vim.health.warn, fault = vim.health.error }
  for _, found in ipairs(report.checks) do
    levels[found.level](found.check .. ': ' .. found.detail, found.remedy)
  end
end

return M
