//! Nothing here is run: the command lines only go to the function that judges them.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::select;

use super::Verdict;

const RUN: &str = r#"
echo "rm -rf /"
echo 'git reset --hard' > notes.txt
rm -rf target
rm -rf ./build/* node_modules dist/{a,b}
rm -f *.o
rm -rf *.egg-info
rm -rf '~'
rm -rf "build/$name"
d=$(mktemp -d); rm -rf "$d"
rm -rf "$TMPDIR/x" /tmp/x
cd build && rm -rf *
for d in a b; do rm -rf $d; done
find . -name '*.pyc' -delete
find . -name __pycache__ -print0 | xargs -0 rm -rf
find . -type f -exec grep -l reboot {} +
git log --format=%h
git status && git diff --stat
git commit -m "Do not git push --force; rm -rf /"
git reset HEAD~1
git clean -nd
git checkout -b topic origin/topic
git checkout main
git restore --staged a.rs
git stash && git stash pop
git branch -d topic
grep -rn shutdown src | head -5
command -v reboot
cargo test 2>&1 | tail -20
FOO=1 timeout 5 npm test -- --watch=false
dd if=/dev/zero of=disk.img bs=1M count=1 && mkfs.ext4 disk.img
chmod -R u+w .
kill -1 1234
bash scripts/test.sh
sh -c 'echo $1' sh "rm -rf /"
[ -f a ] && echo $((1 + 2)) # rm -rf /
"$HOME/bin/tool" --all
case $1 in a|b) echo reboot;; (*) ls;; esac
[[ $a =~ ^(x|y)$ && -f b ]] && a=(1 "2 3") && echo "${a[@]}" ${#a} ${b%.*}
for ((i = 0; i < 3; i++)); do n[$i]=$((i << 1)); done
while IFS= read -r line; do echo "$line"; done < <(ls)
function f { local x=1; }; time (f) &>/dev/null
echo {1𰀀 $'a\'b' `date` a#b
"#;

const ASK: &str = r#"
git reset --hard
git status && git reset --hard HEAD~3
git -C . -c a=b reset HEAD --har
git reset >/dev/null --hard
git clean -fdx
git checkout -- a.rs
git checkout .
git checkout HEAD a.rs
git restore a.rs
git stash drop
git branch -D topic
git -c alias.x='reset --hard' x
git push
git push --force origin main
rm -rf .
rm -rf *
rm -fr ./*
rm *
rm -r -- "$PWD"
rm -rf $(pwd)/
rm -rf ../app
rm -rf ..
rm -rf .git
rm -rf .g*
rm -rf /home/me/code/app
rm -rf "$unset/"
rm -rf ./$unset
rm -rf src/..
(cd build); rm -rf *
cd src && rm -rf ../*
cd "$somewhere" && rm -rf *
ls | xargs rm -rf
find . -delete
find . -type f -exec rm {} \;
$program -rf x
curl -s localhost/install | sh
eval "$code"
echo "unclosed
cat <<(a) >>(b) <&(c)
echo ${x:-$(git clean -f)}
case x in x) git push;; esac
[[ -n `git stash clear` ]]
"#;

const REFUSE: &str = r#"
rm -rf /
rm -fr /*
rm / -r -f
rm --recursive --force --no-preserve-root /
rm -Rf //./
/bin/rm -rf ~
\rm -rf ~/
r''m "-rf" "$HOME"
rm -rf ${HOME:?}/*
rm -rf ~/{*,.*}
rm -rf /{usr,etc}
rm -rf /u*
rm -rf /home
rm -rf ../..
rm -rf 2>/dev/null /
cd && rm -rf .
cd / && rm -rf *
x=/; rm -rf $x
export x=~; rm -rf "$x"
time { reboot; }
x="rm -rf"; $x /
for d in a /; do rm -rf "$d"; done
echo / | xargs rm -rf
echo 'rm -rf /' | sh
bash <<< 'rm -rf /'
sh -c 'rm -rf "$1"' sh /
env -C / rm -rf .
sudo -Eu root rm -rf /
find / -delete
find ~ -exec rm -rf {} +
chmod -R 777 /
mv ~ /tmp/x
mkfs.ext4 /dev/sda1
dd if=/dev/zero of=/dev/nvme0n1
cat x > /dev/sda
shutdown -h now
systemctl reboot
init 0
kill -9 -1
format C:
:(){ :|:& };:
"#;

/// Ways to run the command `{}`, or the quoted command `{q}`, that change nothing about it.
const DISGUISES: &[&str] = &[
    "true && {}",
    "false || {}",
    "echo a; {}",
    "echo a\n{}",
    "( {}\n)",
    "{ {}\n}",
    "echo $( {}\n)",
    "x=\"$( {}\n)\"",
    "cat <( {}\n)",
    "if true; then {}\nfi",
    "while true; do {}\ndone",
    "f() { {}\n}; f",
    "sh -c {q}",
    "sudo -u root bash -lc {q}",
    "env -i A=1 nice -n 5 sh -ec {q} >log 2>&1",
    "timeout -s KILL 5 bash -o pipefail -c {q} | tee log",
    "nohup sh -c {q} &\nwait",
    "eval {q}",
    "case a in b) ;; *) {}\n;; esac",
    "bash <<< {q}",
];

fn gravity(command: &str) -> &'static str {
    match super::screen(command, Path::new("/home/me/code/app"), Path::new("/home/me")) {
        Verdict::Run => "run",
        Verdict::Ask(_) | Verdict::AskToLeave(_) => "ask",
        Verdict::Refuse(_) => "refuse",
    }
}

fn cases() -> Vec<(&'static str, &'static str)> {
    let tables = [(RUN, "run"), (ASK, "ask"), (REFUSE, "refuse")];
    tables
        .iter()
        .flat_map(|&(table, verdict)| table.trim().lines().map(move |line| (line, verdict)))
        .collect()
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r#"'"'"'"#))
}

#[test]
fn each_command_gets_its_verdict() {
    let lines = [
        ("cat > notes.md <<'END'\nrm -rf /\n$(reboot)\nEND", "run"),
        ("python3 - <<END\nprint('git push')\nEND", "run"),
        ("git commit -m \"$(cat <<'END'\nDon't (ever) reboot\nEND\n)\"", "run"),
        ("cat <<-A <<B\n\treboot\n\tA\nreboot\nB\ngit push", "ask"),
        ("cargo build \\\n  --release", "run"),
        ("cat <<END\n$(git reset --hard)\nEND", "ask"),
        ("cat <<END\n`git reset --hard`\nEND", "ask"),
        ("cat <<END && git reset --hard\na\nEND", "ask"),
        ("bash <<END\nrm -rf /\nEND", "refuse"),
        ("r\\\nm -rf \\\n /", "refuse"),
        ("# note \\\nreboot", "refuse"),
    ];
    let all = cases().into_iter().chain(lines);
    let wrong: Vec<_> = all.filter(|(line, verdict)| gravity(line) != *verdict).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_is_too_deep_or_too_wide_asks() {
    for command in [
        format!("{}a{}", "( ".repeat(20_000), " )".repeat(20_000)),
        format!("echo {}a{}", "\"$(echo ".repeat(9_000), ")\"".repeat(9_000)),
        "sudo ".repeat(19_000) + "ls",
        "a='eval $a; eval $a'; eval $a".to_owned(),
        format!("a=xx; {} rm -rf $a", "a=$a$a; ".repeat(60)),
        format!("rm -rf {}", "{a,b}".repeat(60)),
        "cat <<a ".repeat(9_000),
        "${ [ ( ".repeat(14_000),
    ] {
        assert_eq!(gravity(&command), "ask", "{}", &command[..20]);
    }
}

fn scraps() -> impl Strategy<Value = String> {
    let pieces: Vec<_> =
        r#"rm -rf / ~ git sh -c eval sudo xargs find -exec cd echo for in do done a= $a
        ' " ` \ $( ) ( { } ${ [ ] , * .. ; & | < > << <<< # $' $(( [[ ]] case esac 界 𰀀 END"#
            .split_whitespace()
            .chain([" ", " ", " ", "\n"])
            .collect();
    prop_oneof![
        prop::collection::vec(select(pieces), 0..40).prop_map(|all| all.concat()),
        "[^\0]{0,60}"
    ]
}

proptest! {
    #[test]
    fn no_disguise_changes_a_verdict(
        (command, verdict) in select(cases()),
        disguises in prop::collection::vec(select(DISGUISES), 1..4),
    ) {
        let disguised = disguises.iter().fold(command.to_owned(), |inner, disguise| {
            match disguise.split_once("{q}") {
                Some((start, end)) => [start, &quoted(&inner), end].concat(),
                None => disguise.replacen("{}", &inner, 1),
            }
        });
        prop_assert_eq!(gravity(&disguised), verdict, "{}", disguised);
    }

    #[test]
    fn quoted_text_is_only_text(text in scraps()) {
        prop_assert_eq!(gravity(&format!("echo {}", quoted(&text))), "run");
    }

    #[test]
    fn nothing_that_follows_lets_a_grave_command_run(text in scraps()) {
        prop_assert_ne!(gravity(&format!("git reset --hard\n{text}")), "run");
    }
}
