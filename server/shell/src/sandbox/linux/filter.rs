//! The seccomp filter: it closes the ways out that Landlock and the namespaces leave open.

use std::collections::BTreeMap;
use std::io;

use anyhow::Result;
use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::vfork::check;

/// io_uring opens sockets unseen by seccomp, and the kernel's keyring holds credentials.
const BARRED: [libc::c_long; 4] =
    [libc::SYS_io_uring_setup, libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];

/// On x86-64, each call has a second number with this bit set.
const X32: i64 = 0x4000_0000;

/// `unix`: Landlock keeps outside daemons' sockets out of reach, so Unix sockets need no ban.
/// `internet`: the command has a network of its own, or leave to use the machine's.
pub(super) fn compile(unix: bool, internet: bool) -> Result<BpfProgram> {
    let argument = |index, test, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let families = [
        (libc::AF_NETLINK, true),
        (libc::AF_UNIX, unix),
        (libc::AF_INET, internet),
        (libc::AF_INET6, internet),
    ];
    let others = families.iter().filter(|(_, allowed)| *allowed);
    let others = others.map(|&(family, _)| argument(0, Ne, family)).collect::<Result<_, _>>()?;
    let mut rules = BTreeMap::from(BARRED.map(|call| (call, Vec::new())));
    rules.insert(libc::SYS_socket, vec![SeccompRule::new(others)?]);
    if !unix {
        // One of a pair of datagram sockets can still send to any path. A raw one is the same.
        let of_type = |kind| SeccompRule::new(vec![argument(1, MaskedEq(0xf), kind)?]);
        let datagrams = vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?];
        rules.insert(libc::SYS_socketpair, datagrams);
    }
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_iter().map(|(call, rule)| (call | X32, rule)));
    }
    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    let processor = std::env::consts::ARCH.try_into()?;
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, refuse, processor)?.try_into()?)
}

/// Runs in the child.
pub(super) fn enforce(filter: &BpfProgram) -> io::Result<()> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr() as *mut _ };
    // Older kernels would otherwise slow every build down, with a defence meant for browsers.
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // SAFETY: the library's instructions have the kernel's layout, and the kernel only reads them.
    check(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    })
    .map(drop)
}

#[cfg(test)]
mod tests {
    use std::net::UdpSocket;
    use std::os::unix::net::{UnixDatagram, UnixStream};

    /// The kernels that need the ban on Unix sockets are older than the one that runs the tests.
    #[test]
    fn sockets_are_barred_by_family() {
        for (unix, internet) in [(false, false), (false, true), (true, false)] {
            let filter = super::compile(unix, internet).unwrap();
            let confined = std::thread::spawn(move || {
                rustix::thread::set_no_new_privs(true).unwrap();
                super::enforce(&filter).unwrap();
                assert_eq!(UnixDatagram::unbound().is_ok(), unix);
                assert_eq!(UnixDatagram::pair().is_ok(), unix);
                assert_eq!(UdpSocket::bind("127.0.0.1:0").is_ok(), internet);
                assert!(UnixStream::pair().is_ok());
            });
            confined.join().unwrap();
        }
    }
}
