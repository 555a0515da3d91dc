std = "luajit"
globals = { "vim" }
max_line_length = 100
include_files = { "plugin/*.lua", "lua/*.lua", "editors/neovim/**/*.lua", "tests/**/*.lua" }
exclude_files = { "**/node_modules" }
