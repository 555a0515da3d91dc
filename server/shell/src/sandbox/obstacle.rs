//! Guessing from a command's words whether the sandbox stopped it. The kernel does not say.

use super::policy::Policy;

const NETWORK_SIGNS: &[&str] = &[
    "network is unreachable",
    "could not resolve",
    "couldn't resolve",
    "failed to connect",
    "couldn't connect",
    "name resolution",
    "name or service not known",
    "nodename nor servname",
    "failed to lookup address",
    "unable to resolve host",
    "connection refused",
    "unknownhostexception",
    "dial tcp",
    "eai_again",
    "econnrefused",
    "enetunreach",
    "enotfound",
];

const REFUSAL_SIGNS: &[&str] = &[
    "read-only file system",
    "permission denied",
    "operation not permitted",
    "resource busy",
    "no new privileges",
    "eacces",
    "eperm",
    "erofs",
];

const NO_NETWORK: &str = "The sandbox has no network, and its loopback is not the machine's. \
    If the command needs either, run it again with access=\"network\".";

const NO_LOOPBACK: &str = "The sandbox may have stopped this: it has no network, not even loopback, \
    and only the workspace and $TMPDIR are writable. Run it again with access=\"network\" for \
    sockets, or access=\"full\" for other files.";

const NO_FILES: &str = "The sandbox may have stopped this: only the workspace and $TMPDIR are \
    writable, git's hooks and config are fixed, and credentials and the machine's own /tmp are out \
    of reach. If the command needs more, run it again with access=\"full\".";

pub(super) fn find(
    command: &str,
    output: &str,
    policy: &Policy,
    namespaces: bool,
    online: bool,
) -> Option<&'static str> {
    let output = output.to_ascii_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
    // To root, and in the private /tmp, what is out of reach looks as if it were not there.
    let out_of_sight = || {
        let mut names = policy.hidden.iter().filter_map(|path| path.file_name()?.to_str());
        namespaces && command.contains("/tmp/")
            || names.any(|name| name.starts_with('.') && command.contains(&format!("/{name}")))
    };
    match (!online && shows(NETWORK_SIGNS), shows(REFUSAL_SIGNS)) {
        (true, _) if namespaces => Some(NO_NETWORK),
        (true, _) | (_, true) if !namespaces && !online => Some(NO_LOOPBACK),
        (_, true) => Some(NO_FILES),
        _ => (output.contains("no such file") && out_of_sight()).then_some(NO_FILES),
    }
}
