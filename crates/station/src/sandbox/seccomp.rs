//! The system calls that a sandboxed command may not make, as a classic BPF program.
//!
//! A Unix socket can be anywhere in the file system, and a read-only mount does not stop a connection
//! to it. So a command can open no Unix socket, other than a connected pair.

use crewline_protocol::{Code, Error, Result};

/// The kernel's numbers for one processor architecture.
struct Numbers {
    architecture: u32,
    socket: u32,
    socketpair: u32,
    /// The kernel's keyring can hold credentials.
    keyctl: u32,
}

const X86_64: Numbers =
    Numbers { architecture: 0xc000_003e, socket: 41, socketpair: 53, keyctl: 250 };
const AARCH64: Numbers =
    Numbers { architecture: 0xc000_00b7, socket: 198, socketpair: 199, keyctl: 219 };
/// io_uring can open a socket without the `socket` call.
const IO_URING_SETUP: u32 = 425;
/// The first call of x32, which has its own numbers for the same calls.
const X32_CALLS: u32 = 0x4000_0000;

/// Offsets in the kernel's `seccomp_data`.
const CALL: u32 = 0;
const ARCHITECTURE: u32 = 4;
const FIRST_ARGUMENT: u32 = 16;
const SECOND_ARGUMENT: u32 = 24;

/// `AF_INET`, `AF_INET6` and `AF_NETLINK`, which the sandbox's network namespace contains.
const ALLOWED_FAMILIES: [u32; 3] = [2, 10, 16];
/// `SOCK_STREAM` and `SOCK_SEQPACKET`. One of a pair of datagram sockets could be connected anew.
const ALLOWED_PAIR_TYPES: [u32; 2] = [1, 5];
const TYPE_MASK: u32 = 0xf;

/// An operation, how many instructions to skip if its test is true and if it is false, and a value.
type Instruction = (u16, u8, u8, u32);

const LOAD: u16 = 0x20;
const AND: u16 = 0x54;
const IF_EQUAL: u16 = 0x15;
const IF_AT_LEAST: u16 = 0x35;
const ALLOW: Instruction = (0x06, 0, 0, 0x7fff_0000);
/// Fails the call with `EPERM`.
const DENY: Instruction = (0x06, 0, 0, 0x0005_0001);

pub fn filter() -> Result<Vec<u8>> {
    let numbers = match std::env::consts::ARCH {
        "x86_64" => X86_64,
        "aarch64" => AARCH64,
        other => {
            return Err(Error::new(Code::NoSandbox, format!("there is no sandbox for {other}")));
        }
    };
    let program = [
        vec![(LOAD, 0, 0, ARCHITECTURE), (IF_EQUAL, 1, 0, numbers.architecture), DENY],
        vec![(LOAD, 0, 0, CALL), (IF_AT_LEAST, 0, 1, X32_CALLS), DENY],
        for_call(IO_URING_SETUP, vec![DENY]),
        for_call(numbers.keyctl, vec![DENY]),
        for_call(numbers.socket, allow_only(FIRST_ARGUMENT, u32::MAX, &ALLOWED_FAMILIES)),
        for_call(numbers.socketpair, allow_only(SECOND_ARGUMENT, TYPE_MASK, &ALLOWED_PAIR_TYPES)),
        vec![ALLOW],
    ];
    let encode = |(operation, if_true, if_false, value): Instruction| {
        [&operation.to_ne_bytes()[..], &[if_true, if_false], &value.to_ne_bytes()].concat()
    };
    Ok(program.into_iter().flatten().flat_map(encode).collect())
}

/// Runs `decision`, which must allow or deny, if the call has this number.
fn for_call(number: u32, decision: Vec<Instruction>) -> Vec<Instruction> {
    [vec![(IF_EQUAL, 0, decision.len() as u8, number)], decision].concat()
}

fn allow_only(argument: u32, mask: u32, values: &[u32]) -> Vec<Instruction> {
    let tests = values.iter().flat_map(|value| [(IF_EQUAL, 0, 1, *value), ALLOW]);
    [(LOAD, 0, 0, argument), (AND, 0, 0, mask)].into_iter().chain(tests).chain([DENY]).collect()
}
