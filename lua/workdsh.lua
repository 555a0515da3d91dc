-- Lets a configuration call require("workdsh") before Neovim has run plugin/workdsh.lua.
local root = debug.getinfo(1, "S").source:sub(2, -#"/lua/workdsh.lua" - 1)
dofile(root .. "/plugin/workdsh.lua")
return dofile(root .. "/editors/neovim/lua/workdsh/init.lua")
