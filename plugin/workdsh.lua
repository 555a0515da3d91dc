-- Plugin managers install a repository's root, and the Neovim plugin is in editors/neovim.
local plugin = debug.getinfo(1, "S").source:sub(2, -#"/plugin/workdsh.lua" - 1) .. "/editors/neovim"
vim.api.nvim_command("set runtimepath+=" .. vim.fn.escape(vim.fn.escape(plugin, ","), ' \\|"'))
dofile(plugin .. "/plugin/workdsh.lua")
