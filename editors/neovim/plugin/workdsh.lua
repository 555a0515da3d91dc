-- All that runs at start-up. The modules load at the first file or command.
if vim.g.loaded_workdsh then
  return
end
vim.g.loaded_workdsh = true

if vim.fn.has("nvim-0.11") == 0 then
  vim.notify("WorkDSH needs Neovim 0.11 or later.", vim.log.levels.WARN)
  return
end

vim.api.nvim_create_user_command("WorkDSH", function(call)
  require("workdsh.commands").run(call)
end, {
  desc = "Give WorkDSH a task, or run one of its subcommands",
  nargs = "*",
  range = true,
  bang = true,
  complete = function(word, line, column)
    return require("workdsh.commands").complete(word, line:sub(1, column))
  end,
})

-- With ":" a visual selection becomes the command's range.
vim.api.nvim_set_keymap("n", "<Plug>(workdsh-task)", ":WorkDSH ", { noremap = true })
vim.api.nvim_set_keymap("x", "<Plug>(workdsh-task)", ":WorkDSH ", { noremap = true })
for _, name in ipairs({ "chat", "send", "allow", "deny", "cancel", "review", "undo", "search" }) do
  local keys, command = ("<Plug>(workdsh-%s)"):format(name), ("<Cmd>WorkDSH %s<CR>"):format(name)
  vim.api.nvim_set_keymap("n", keys, command, { noremap = true })
end

---@param buffers integer[]
local function attach_soon(buffers)
  vim.schedule(function()
    for _, buffer in ipairs(buffers) do
      if vim.api.nvim_buf_is_loaded(buffer) and vim.api.nvim_buf_get_name(buffer) ~= "" then
        require("workdsh.server").attach(buffer)
      end
    end
  end)
end

-- vim.lsp.enable would leave out the files that have no filetype.
vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufWritePost" }, {
  group = vim.api.nvim_create_augroup("workdsh", {}),
  desc = "Attach WorkDSH",
  callback = function(event)
    if package.loaded["workdsh.buffers"] then
      require("workdsh.buffers").stamp(event.buf)
    end
    attach_soon({ event.buf })
  end,
})
if vim.v.vim_did_enter == 1 then
  attach_soon(vim.api.nvim_list_bufs())
end
