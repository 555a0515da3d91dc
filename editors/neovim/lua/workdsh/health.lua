--- :checkhealth workdsh
local M = {}

--- The doctor asks the model a question, and a local one may have to load first.
local DOCTOR_MS = 60000
--- Its advice on wiring editors is of no use in one that is wired.
local EDITORS = { "Helix", "Neovim", "VS Code" }

function M.check()
  local health, program = vim.health, require("workdsh").options.cmd[1]
  health.start("WorkDSH")
  if vim.fn.executable(program) == 0 then
    return health.error(("`%s` is not an executable on the PATH."):format(program), {
      "Install it: run `cargo install --locked --path .` in WorkDSH's repository.",
      'Or name it: require("workdsh").setup({ cmd = { "/path/to/workdsh", "lsp" } })',
    })
  end
  health.ok("The executable is " .. vim.fn.exepath(program))

  local client = require("workdsh.server").client()
  if client then
    health.ok(("The server has %d open files."):format(vim.tbl_count(client.attached_buffers)))
    for _, folder in ipairs(client.workspace_folders or {}) do
      health.info("Project: " .. folder.name)
    end
  else
    health.info("The server starts with the first file. Its log: " .. vim.lsp.log.get_filename())
  end

  health.start("workdsh doctor")
  local doctor = vim.system({ program, "doctor", "--json" }, { text = true }):wait(DOCTOR_MS)
  local finished, checks = pcall(vim.json.decode, doctor.stdout)
  if not finished then
    return health.error("It did not finish. Run it in a terminal. " .. (doctor.stderr or ""))
  end
  local reports = { ok = health.ok, warning = health.warn, failed = health.error }
  for _, check in ipairs(checks) do
    if not vim.list_contains(EDITORS, check.name) then
      reports[check.health](("%s: %s"):format(check.name, check.detail))
    end
  end
end

return M
