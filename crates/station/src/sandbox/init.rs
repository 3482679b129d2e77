//! The first program in a sandbox that has the network.
//!
//! It listens on the sandbox's own loopback, passes that listener out to the [proxy](super::proxy),
//! and becomes the command. It is Crewline's binary, started under another name.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};

/// Where the binary is within the sandbox.
pub const PATH: &str = "/run/crewline-sandbox-init";

/// Replaces this process with the command `words`. It returns only if that fails.
pub fn run(mut words: impl Iterator<Item = OsString>) -> io::Error {
    let url = match send_listener() {
        Ok(url) => url,
        Err(error) => return error,
    };
    let mut command = Command::new(words.next().unwrap_or_default());
    for (name, value) in
        [("http_proxy", &*url), ("https_proxy", &url), ("no_proxy", "localhost,127.0.0.1,::1")]
    {
        command.env(name, value).env(name.to_uppercase(), value);
    }
    command.env("NODE_USE_ENV_PROXY", "1").args(words).stdin(Stdio::null()).exec()
}

/// Sends a new listener over standard input, which is a socket, and returns the listener's URL.
fn send_listener() -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let (descriptors, mut space) =
        ([listener.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(io::stdin(), &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(format!("http://{}", listener.local_addr()?))
}

/// Blocks until the listener arrives. Returns `None` if the sandbox ends first.
pub(super) fn receive_listener(socket: &UnixStream) -> Option<TcpListener> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(
        socket,
        &mut [IoSliceMut::new(&mut [0])],
        &mut control,
        RecvFlags::empty(),
    )
    .ok()?;
    let RecvAncillaryMessage::ScmRights(mut descriptors) = control.drain().next()? else {
        return None;
    };
    let descriptor = descriptors.next()?;
    rustix::io::fcntl_setfd(&descriptor, rustix::io::FdFlags::CLOEXEC).ok()?;
    Some(descriptor.into())
}
