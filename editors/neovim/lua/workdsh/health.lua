--- :checkhealth workdsh
local M = {}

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
  local doctor = vim.system({ program, "doctor" }, { text = true }):wait(30000)
  local report = vim.trim(doctor.stdout .. doctor.stderr);
  (doctor.code == 0 and health.ok or health.error)(report)
end

return M
