//! The first program in a sandbox that has the network.
//!
//! It listens on the sandbox's own loopback, passes those listeners out to the [proxy](super::proxy),
//! and becomes the command. It is Crewline's binary, started under another name.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use tokio::io::Interest;
use tokio::net::UnixStream;

/// Where the binary is within the sandbox.
pub const PATH: &str = "/run/crewline-sandbox-init";

/// Replaces this process with a command, and returns only if that fails. The first of `words` lists
/// the ports to pass out, with commas, and the rest are the command.
pub fn run(mut words: impl Iterator<Item = OsString>) -> io::Error {
    let ports = words.next().unwrap_or_default().to_string_lossy().into_owned();
    // The proxy's listener comes last, so that it cannot take one of the other ports.
    let sent =
        ports.split(',').flat_map(str::parse).try_for_each(|port| send_listener(port).map(drop));
    let url = match sent.and_then(|()| send_listener(0)) {
        Ok(url) => url,
        Err(error) => return error,
    };
    let mut command = Command::new(words.next().unwrap_or_default());
    for (name, value) in
        [("http_proxy", &*url), ("https_proxy", &url), ("no_proxy", "localhost,127.0.0.1,::1")]
    {
        command.env(name, value).env(name.to_uppercase(), value);
    }
    command.env_remove("all_proxy").env_remove("ALL_PROXY");
    command.env("NODE_USE_ENV_PROXY", "1").args(words).exec()
}

/// Sends a new listener over standard input, which is a socket, and returns the listener's URL.
fn send_listener(port: u16) -> io::Result<String> {
    let listener = TcpListener::bind(("127.0.0.1", port))?;
    let (descriptors, mut space) =
        ([listener.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    rustix::net::sendmsg(io::stdin(), &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(format!("http://{}", listener.local_addr()?))
}

/// Waits for the next listener. Returns `None` if the sandbox ends first.
pub(super) async fn receive_listener(socket: &UnixStream) -> Option<tokio::net::TcpListener> {
    let receive = || {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(
            socket,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::empty(),
        )?;
        Ok(match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(mut descriptors)) => descriptors.next(),
            _ => None,
        })
    };
    let descriptor = socket.async_io(Interest::READABLE, receive).await.ok()??;
    rustix::io::fcntl_setfd(&descriptor, rustix::io::FdFlags::CLOEXEC).ok()?;
    let listener = TcpListener::from(descriptor);
    listener.set_nonblocking(true).ok()?;
    tokio::net::TcpListener::from_std(listener).ok()
}
