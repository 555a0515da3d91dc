//! `workdsh setup`, against the real editors.

use crate::support::*;

const LANGUAGES: &str = r#"# My languages.
[language-server.mine]
command = "my-server"  # built by hand

[[language]]
name = "python"  # at work
language-servers = [
  "mine",  # first
  { name = "ruff", only-features = ["format"] },
]

[[language]]
name = "c"
file-types = ["c", "h"]

[language.indent]
tab-width = 8
unit = "\t"
"#;

const CONFIG: &str = r#"theme = "onedark"  # easy on the eyes

[editor]
line-number = "relative"

# Keys.
[keys.normal]
C-s = ":w"
"#;

fn with_helix(languages: &str, config: &str) -> World {
    World::new()
        .file("../home/.config/helix/languages.toml", languages)
        .file("../home/.config/helix/config.toml", config)
}

fn helix_files(world: &World) -> [String; 2] {
    ["languages", "config"].map(|name| world.read(format!("../home/.config/helix/{name}.toml")))
}

/// The servers that Helix says it would start.
fn servers(world: &World, language: &str) -> Vec<String> {
    let report =
        console::strip_ansi_codes(&world.sh(&format!("hx --health {language}"))).into_owned();
    let lines = report.lines().skip(1).take_while(|line| line.starts_with(' '));
    lines.map(|line| line.split_whitespace().nth(1).unwrap().trim_end_matches(':').into()).collect()
}

#[test]
fn helix_gains_the_server_everywhere_and_loses_nothing() {
    let world = with_helix(LANGUAGES, CONFIG)
        .file(".helix/languages.toml", "[[language]]\nname = 'go'\nlanguage-servers = []");
    let shown = world.run(&["setup", "helix", "--yes", "--keys", "--auto-save"]).ok().stdout;
    assert_has(shown, "+display-progress-messages = true");
    world.sh("rm -r .helix");
    assert_eq!(servers(&world, "python"), ["mine", "ruff", "workdsh"]);
    assert_eq!(servers(&world, "c"), ["clangd", "workdsh"]);
    assert_eq!(servers(&world, "go"), ["gopls", "golangci-lint-lsp", "workdsh"]);
    assert_eq!(servers(&world, "git-attributes"), ["workdsh"]);
    assert_eq!(servers(&world, "text"), ["workdsh"]);
    let table = world.sh("hx --health languages");
    let languages =
        table.lines().skip(1).filter(|line| !line.starts_with(' ') && !line.is_empty()).count();
    assert_eq!(table.lines().filter(|line| line.contains(" work")).count(), languages);
    let installed = helix_files(&world);
    assert_has(
        &installed[0],
        r#"{ name = "bash-language-server", except-features = ["diagnostics"] }"#,
    );

    // Extensions that two languages share go where they went before.
    let terminal = Terminal::open(&world, "hx a.pl a.h");
    assert_lacks(terminal.shows("a.pl"), "Bad config");
    terminal.enter(":echo is %{language} here");
    terminal.shows("is perl here");
    terminal.write("gn");
    terminal.enter(":echo is %{language} here");
    terminal.shows("is c here");
    terminal.write(" it");
    terminal.shows("%{selection_line_end}]} \"\"");

    assert_eq!(world.run(&["setup", "helix"]).ok().stdout, "Helix is already set up.\n");
    assert_eq!(helix_files(&world), installed);
    world.run(&["setup", "helix", "--remove", "--yes"]).ok();
    assert_eq!(helix_files(&world), [LANGUAGES, CONFIG]);
}

#[test]
fn helix_files_in_other_styles_are_set_up_and_given_back_to_the_byte() {
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (languages, config) in [
        (windows(LANGUAGES), windows(CONFIG)),
        (
            "language = [{ name = 'c', auto-format = true }]".into(),
            "editor.lsp.snippets = false".into(),
        ),
    ] {
        let world = with_helix(&languages, &config);
        world.run(&["setup", "helix", "--yes", "--auto-save"]).ok();
        assert_eq!(servers(&world, "c"), ["clangd", "workdsh"]);
        assert_has(&helix_files(&world)[1], "display-progress-messages = true");
        assert_lacks(Terminal::open(&world, "hx a.md").shows("a.md"), "Bad config");
        world.run(&["setup", "helix", "--remove", "--yes"]).ok();
        assert_eq!(helix_files(&world), [languages, config]);
    }
}

#[test]
fn helix_is_changed_only_after_a_yes_and_a_second_run_follows_an_upgrade() {
    let world = World::new();
    assert_has(world.run(&["setup", "helix"]).exits(2).stderr, "--yes makes the change");
    assert!(!world.home.join(".config/helix").exists());

    let terminal = Terminal::open(&world, "workdsh setup helix; sleep 600");
    for question in [":wa? [y/N]", "search? [y/N]", "change? [y/N]"] {
        terminal.shows(question);
        terminal.enter("y");
    }
    terminal.shows("Done.");
    let [languages, config] = helix_files(&world);
    let settings = |text: &str| -> Vec<String> {
        text.lines()
            .map(|line| line.split('#').next().unwrap().trim().to_owned())
            .filter(|line| !line.is_empty())
            .collect()
    };
    assert_eq!(
        settings(&config),
        settings(&world.read(format!("{REPOSITORY}/editors/helix/config.toml")))
    );
    for line in settings(&world.read(format!("{REPOSITORY}/editors/helix/languages.toml"))) {
        assert_has(&languages, &line);
    }

    let older = languages
        .replace("[[language]]\nname = \"zig\"\nlanguage-servers = [\"zls\", \"workdsh\"]\n", "");
    world.write("../home/.config/helix/languages.toml", older);
    world.model.rounds.otherwise(|_| text("OK"));
    assert_has(world.run(&["doctor"]).stdout, "lacks the server for 1 language");
    world.run(&["setup", "helix", "--yes"]).ok();
    assert_eq!(helix_files(&world), [languages, config]);

    world.run(&["setup", "helix", "--remove", "--yes"]).ok();
    assert_eq!(world.sh("ls -A ~/.config/helix"), "");
}

#[test]
fn a_helix_file_that_is_broken_is_named_and_left_alone() {
    let world = with_helix("[[language]\n", CONFIG);
    assert_has(
        world.run(&["setup", "helix", "--yes"]).exits(2).stderr,
        "languages.toml is not valid",
    );
    assert_eq!(helix_files(&world), ["[[language]\n", CONFIG]);
}

#[test]
fn neovim_gets_the_plugin_and_its_help_and_a_users_own_copy_is_left_alone() {
    let world = World::new();
    let plugin = world.home.join(".local/share/nvim/site/pack/workdsh/start/workdsh");
    world.run(&["setup", "neovim"]).exits(2);
    world.run(&["setup", "neovim", "--yes"]).ok();
    let probe = "io.write(vim.fn.exists(':WorkDSH'), ' ', vim.bo.filetype, ' ', type(require('workdsh.health').check))";
    assert_eq!(
        world.sh(&format!("nvim --headless '+help workdsh' \"+lua {probe}\" +qa")),
        "2 help function"
    );
    assert_has(world.run(&["setup", "neovim"]).ok().stdout, "already");
    world.run(&["setup", "neovim", "--remove", "--yes"]).ok();
    assert!(!plugin.exists());

    world.write(plugin.join("mine.lua"), "");
    assert_has(world.run(&["setup", "neovim", "--yes"]).exits(2).stderr, "so it stays");
}

#[test]
fn vscode_is_told_where_to_get_the_package() {
    let world = World::new();
    assert_has(world.run(&["setup", "vscode", "--yes"]).exits(2).stderr, "--vsix");
    assert_has(world.run(&["setup", "vscode", "--vsix", "gone.vsix"]).exits(2).stderr, "no file");
}
