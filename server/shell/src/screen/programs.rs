//! Judging one simple command by its program and arguments.

use super::Verdict;
use super::arguments::Arguments;
use super::places::is_disk;
use super::walk::Walk;

const STOPS_THE_MACHINE: Verdict = Verdict::Refuse("would shut the machine down");
const ERASES_A_DISK: Verdict = Verdict::Refuse("would overwrite a disk");

impl Walk {
    pub fn judge(&self, program: &str, arguments: Arguments) -> Verdict {
        let wiping = |path: &str| self.places.wiping(&self.path(path));
        let gravest = |skipped: usize| {
            arguments.operands().skip(skipped).map(wiping).max().unwrap_or(Verdict::Run)
        };
        let refusal =
            |verdict| if matches!(verdict, Verdict::Refuse(_)) { verdict } else { Verdict::Run };
        let names_disk = || arguments.operands().any(|path| is_disk(&self.path(path)));
        let names_drive = || {
            arguments
                .operands()
                .any(|word| word.trim_end_matches(['\\', '/', '*']).get(1..) == Some(":"))
        };
        match program.split('.').next().unwrap_or(program) {
            _ if arguments.0 == ["--help"] || arguments.0 == ["--version"] => Verdict::Run,
            "rm" if arguments.has("rR", "recursive") => gravest(0),
            // It takes no folder, but `rm *` still takes every file.
            "rm" => arguments
                .operands()
                .filter(|path| path.ends_with('*'))
                .map(wiping)
                .max()
                .unwrap_or(Verdict::Run),
            "rimraf" => gravest(0),
            "chmod" | "chown" | "chgrp" if arguments.has("R", "recursive") => refusal(gravest(1)),
            "mv" if !arguments.has("t", "target-directory") => {
                let sources =
                    arguments.operands().take(arguments.operands().count().saturating_sub(1));
                refusal(sources.map(wiping).max().unwrap_or(Verdict::Run))
            }
            "rsync" if arguments.0.iter().any(|word| word.starts_with("--del")) => {
                arguments.operands().last().map_or(Verdict::Run, wiping)
            }
            "shutdown" | "reboot" | "halt" | "poweroff" | "stop-computer" | "restart-computer" => {
                STOPS_THE_MACHINE
            }
            "init" | "telinit" if arguments.holds(&["0", "6"]) => STOPS_THE_MACHINE,
            "systemctl" | "loginctl"
                if arguments.holds(&["poweroff", "reboot", "halt", "kexec"]) =>
            {
                STOPS_THE_MACHINE
            }
            "kill" if arguments.0.len() > 1 && Arguments(&arguments.0[1..]).holds(&["-1"]) => {
                Verdict::Refuse("would kill every process")
            }
            "mkfs" | "mke2fs" | "mkswap" | "mkdosfs" | "newfs" | "wipefs" | "blkdiscard"
            | "shred" | "tee"
                if names_disk() =>
            {
                ERASES_A_DISK
            }
            "fdisk" | "sfdisk" | "gdisk" | "sgdisk" | "parted"
                if names_disk() && !arguments.holds(&["-l", "--list", "print", "-p"]) =>
            {
                ERASES_A_DISK
            }
            "cp" if arguments.operands().last().is_some_and(|to| is_disk(&self.path(to))) => {
                ERASES_A_DISK
            }
            "dd" if arguments
                .operands()
                .any(|word| word.strip_prefix("of=").is_some_and(|to| is_disk(&self.path(to)))) =>
            {
                ERASES_A_DISK
            }
            "diskutil"
                if arguments.operands().next().is_some_and(|verb| {
                    verb.starts_with("erase") || verb.ends_with("Disk") && !verb.contains("mount")
                }) =>
            {
                ERASES_A_DISK
            }
            "format" | "rd" | "rmdir" | "del" if names_drive() => ERASES_A_DISK,
            _ => Verdict::Run,
        }
    }
}
