//! Lists the Neovim plugin's files for setup/neovim.rs.

use std::path::Path;
use std::{env, fs};

const PLUGIN: &str = "editors/neovim";

fn main() {
    println!("cargo::rerun-if-changed={PLUGIN}");
    let entries: String = ["plugin", "lua", "doc"].map(entries).concat();
    fs::write(
        Path::new(&env::var_os("OUT_DIR").unwrap()).join("neovim.rs"),
        format!("&[{entries}]"),
    )
    .unwrap();
}

fn entries(path: &str) -> String {
    let file = Path::new(PLUGIN).join(path);
    match file.read_dir() {
        Ok(folder) => folder
            .map(|entry| entries(&format!("{path}/{}", entry.unwrap().file_name().display())))
            .collect(),
        Err(_) if path.ends_with(".lua") || path.ends_with(".txt") => {
            format!("({path:?}, {:?}),", fs::read_to_string(file).unwrap())
        }
        Err(_) => String::new(),
    }
}
